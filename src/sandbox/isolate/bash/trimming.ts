// What `${name#pattern}` and `${name/pattern/text}` do to one value.
import type { Meter } from "../system/meter.ts";
import { fromGlob, matchesGlob } from "../system/patterns.ts";
import type { Regexes } from "../system/regex.ts";

export function removeMatch(value: string, operator: string, pattern: string, regexes: Regexes, meter: Meter): string {
  const [atStart, longest] = [operator.startsWith("#"), operator.length === 2];
  if (/[?*+@!]\(/.test(pattern)) {
    // With alternatives, no one search finds the shortest match.
    for (let tried = 0; tried <= value.length; tried++) {
      meter.charge(value.length / 4);
      const cut = atStart === longest ? value.length - tried : tried;
      const [head, tail] = [value.slice(0, cut), value.slice(cut)];
      if (matchesGlob(regexes, pattern, atStart ? head : tail)) return atStart ? tail : head;
    }
    return value;
  }
  const translate = (glob: string): string =>
    atStart ? `^${fromGlob(glob, longest ? ".*" : ".*?")}` : `^(?s:.*${longest ? "?" : ""})(${fromGlob(glob)})$`;
  const match = regexes.get(operator, pattern, translate, { firstWins: true }).find(value);
  return !match ? value : atStart ? value.slice(match.end) : value.slice(0, match.groupStart(1));
}

export function replaceMatch(
  value: string,
  operator: string,
  pattern: string,
  by: (found: string) => string,
  regexes: Regexes,
  ignoreCase: boolean,
): string {
  const [start, end] = [operator === "/#" ? "^" : "", operator === "/%" ? "$" : ""];
  if (pattern + start + end === "") return value;
  const regex = regexes.get(operator, pattern, (glob) => start + fromGlob(glob) + end, { ignoreCase });
  return regex.replace(value, (match) => by(match.group(0) ?? ""), 1, operator === "//" ? Infinity : 1).text;
}
