import type { Word, WordPart } from "unbash";
import type { Meter } from "../system/meter.ts";
import { tokens } from "../system/text.ts";

/** Single characters, and whole quotes and expansions, in which braces and commas mean nothing. */
function atomsOf(parts: readonly WordPart[], meter: Meter): string[] {
  return parts.flatMap((part) => {
    if (part.type === "BraceExpansion" && part.parts) return ["{", ...atomsOf(part.parts, meter), "}"];
    const isPlain = part.type === "Literal" || part.type === "BraceExpansion";
    return isPlain ? tokens(part.text, /\\?./gs, meter) : [part.text];
  });
}

function rangeOf(text: string): Iterable<string> | undefined {
  const [, from = "", to = "", by = "1"] =
    /^([-+]?\d{1,18}|[a-zA-Z])\.\.([-+]?\d{1,18}|[a-zA-Z])(?:\.\.[-+]?(\d{1,18}))?$/.exec(text) ?? [];
  const isLetters = !/\d/.test(from);
  if (from === "" || isLetters === /\d/.test(to)) return undefined;
  const [first, last] = isLetters ? [BigInt(from.charCodeAt(0)), BigInt(to.charCodeAt(0))] : [BigInt(from), BigInt(to)];
  const step = (BigInt(by) || 1n) * (first <= last ? 1n : -1n);
  const width = [from, to].some((end) => /^-?0\d/.test(end)) ? Math.max(from.length, to.length) : 0;
  return (function* () {
    for (let at = first; step > 0n ? at <= last : at >= last; at += step) {
      if (isLetters) yield String.fromCharCode(Number(at)).replace("\\", "''").replace("`", "\\`");
      else yield at < 0n ? `-${String(-at).padStart(width - 1, "0")}` : String(at).padStart(width, "0");
    }
  })();
}

function* expand(atoms: string[], meter: Meter): Generator<string> {
  for (let open = atoms.indexOf("{"); open >= 0; open = atoms.indexOf("{", open + 1)) {
    meter.charge(5 * atoms.length);
    const cuts = [open];
    let close = open;
    for (let depth = 1; depth > 0 && ++close < atoms.length;) {
      depth += atoms[close] === "{" ? 1 : atoms[close] === "}" ? -1 : 0;
      if (depth === 1 && atoms[close] === ",") cuts.push(close);
    }
    if (close === atoms.length) continue;
    const choices =
      cuts.length === 1
        ? rangeOf(atoms.slice(open + 1, close).join(""))
        : cuts.values().flatMap((cut, index) => expand(atoms.slice(cut + 1, cuts[index + 1] ?? close), meter));
    if (!choices) continue;
    const [before, after] = [atoms.slice(0, open).join(""), atoms.slice(close + 1)];
    for (const choice of choices) for (const rest of expand(after, meter)) yield before + choice + rest;
    return;
  }
  meter.charge(20 + 5 * atoms.length);
  yield atoms.join("");
}

/** The source text of each word that the braces in `word` make. Undefined if it has none. */
export function expandBraces({ parts }: Word, meter: Meter): Iterable<string> | undefined {
  return parts?.some(({ type }) => type === "BraceExpansion") ? expand(atomsOf(parts, meter), meter) : undefined;
}
