import { Failure, unsupported } from "../system/errors.ts";
import { CHAR_BYTES, ITEM_BYTES } from "../system/meter.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { chomp, compareText, trimEnd, upperCaseAscii } from "../system/text.ts";
import { monthNumber } from "../system/time.ts";

const OPTIONS = `n|numeric-sort g|general-numeric-sort h|human-numeric-sort V|version-sort M|month-sort d|dictionary-order f|ignore-case b|ignore-leading-blanks
  r|reverse u|unique s|stable c|check z|zero-terminated k|key= t|field-separator= o|output=
  C S|buffer-size= T|temporary-directory= parallel=`;

interface Key {
  of(line: string): string | number;
  flags: string;
}

/** Where field number `field` starts and ends. Without a separator, it has the blanks in front of it. */
function fieldSpan(line: string, field: number, separator: string | undefined): [start: number, end: number] {
  let [start, end] = [0, separator ? -1 : 0];
  const run = /[ \t]*[^ \t]*/y;
  for (; field > 0; field--) {
    if (end >= line.length) return [line.length, line.length];
    start = run.lastIndex = separator ? end + 1 : end;
    end = separator ? line.indexOf(separator, start) : start + (run.exec(line)?.[0].length ?? 0);
    if (end < 0) end = line.length;
  }
  return [start, end];
}

/** Text that sorts as the version does: `~` first, then the end, letters, and the rest. */
function versionText(text: string): string {
  const rank = (char: string): string => (char === "~" ? "\x01" : /[a-z]/i.test(char) ? char : `\x7f${char}`);
  const convert = (part: string): string =>
    part.replace(
      /(\D*)0*(\d*)/g,
      (_, word: string, digits: string) =>
        `${Array.from(word, rank).join("")}\x02${String.fromCharCode(digits.length)}${digits}`,
    );
  // Hidden names come before all others.
  const group = text === "" ? 0 : /^\.\.?$/.test(text) ? text.length : text.startsWith(".") ? 3 : 4;
  return `${group}${convert(text.replace(/(?<=.)(\.[A-Za-z~][A-Za-z\d~]*)+$/, ""))}\0${convert(text)}`;
}

/** What is no number sorts first. */
function generalNumber(text: string): number {
  if (/^\s*[-+]?0x[\da-f]/i.test(text)) throw unsupported("sort -g of a hexadecimal number");
  const number = parseFloat(text.replace(/inf/i, "Infinity"));
  return Number.isNaN(number) ? -Infinity : Math.max(number, -Number.MAX_VALUE);
}

function valueOf(text: string, flags: string): string | number {
  if (flags.includes("M")) return monthNumber(text.trimStart());
  if (flags.includes("d")) text = text.replace(/[^A-Za-z\d \t]/g, "");
  if (flags.includes("g")) return generalNumber(text);
  if (flags.includes("V")) return versionText(text);
  if (!/[nh]/.test(flags)) return flags.includes("f") ? upperCaseAscii(text) : text;
  const [, digits = "", unit = ""] = /^[ \t]*(-?\d*\.?\d*)([kKMGTPE]?)/.exec(text) ?? [];
  const number = Number(digits) || 0;
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER) throw unsupported(`sort -n of ${digits}, which has over 15 digits,`);
  // A larger unit wins, whatever the number.
  return flags.includes("h") && unit ? number * 1e20 ** ("KMGTPE".indexOf(unit.toUpperCase()) + 1) : number;
}

function parseKey(spec: string, globalFlags: string, separator: string | undefined): Key {
  const [, first, firstChar = "1", startFlags = "", last, lastChar = "0", endFlags = ""] =
    /^([1-9]\d*)(?:\.(\d+))?([nghVMdfbr]*)(?:,([1-9]\d*)(?:\.(\d+))?([nghVMdfbr]*))?$/.exec(spec) ?? [];
  if (!first) throw unsupported(`sort -k ${spec}`);
  const flags = startFlags + endFlags || globalFlags;
  const offset = (line: string, field: string, chars: number, own: string): number => {
    let [at] = fieldSpan(line, Number(field), separator);
    while ((startFlags + endFlags ? own : flags).includes("b") && (line[at] === " " || line[at] === "\t")) at++;
    return at + chars;
  };
  const endOf = (line: string): number =>
    !last
      ? line.length
      : lastChar === "0"
        ? fieldSpan(line, Number(last), separator)[1]
        : offset(line, last, Number(lastChar), endFlags);
  return {
    flags,
    of: (line) => valueOf(line.slice(offset(line, first, Number(firstChar) - 1, startFlags), endOf(line)), flags),
  };
}

export async function sort(process: Process): Promise<number | void> {
  process.failureStatus = 2;
  const { meter } = process;
  const options = new Options(process, OPTIONS);
  const separator = options.get("t")?.replace("\\0", "\0");
  if (separator !== undefined && separator.length !== 1) throw new Failure(`multi-character tab '${separator}'`);
  const flags = Array.from("nghVMdfbr")
    .filter((flag) => options.has(flag))
    .join("");
  const keys = (options.has("k") ? options.all("k") : trimEnd(flags, "r") ? ["1"] : []).map((spec) =>
    parseKey(spec, flags, separator),
  );
  const hasVersions = keys.some((key) => key.flags.includes("V"));
  const end = options.has("z") ? "\0" : "\n";

  const lines: string[] = [];
  const columns = keys.map((): (string | number)[] => []);
  for (const path of options.operandsOr("-")) {
    for await (const read of process.lines(await process.open(path), end)) {
      const line = chomp(read, end);
      meter.hold(CHAR_BYTES * line.length + ITEM_BYTES / 2 + (keys.length * ITEM_BYTES) / 2);
      meter.charge(keys.length * (50 + line.length) + (hasVersions ? line.length ** 2 / 8 : 0));
      lines.push(line);
      for (const [at, key] of keys.entries()) columns[at]?.push(key.of(line));
    }
  }
  const direction = (letters: string): number => (letters.includes("r") ? -1 : 1);
  const comparesLines = keys.length === 0 || !options.has("s", "u");
  const compare = (a: number, b: number): number => {
    meter.charge(10 + keys.length + (lines[a]?.length ?? 0) / 16);
    for (const [at, column] of columns.entries()) {
      const [x = 0, y = 0] = [column[a], column[b]];
      const order = x === y ? 0 : typeof x === "string" ? compareText(x, String(y)) : x < Number(y) ? -1 : 1;
      if (order !== 0) return order * direction(keys[at]?.flags ?? "");
    }
    return comparesLines ? compareText(lines[a] ?? "", lines[b] ?? "") * direction(flags) : 0;
  };
  if (options.has("c", "C")) {
    const at = lines.findIndex((_, index) => index > 0 && compare(index - 1, index) >= (options.has("u") ? 0 : 1));
    return at < 0 || options.has("C")
      ? Number(at >= 0)
      : process.fail(`${options.operands[0] ?? "-"}:${at + 1}: disorder: ${lines[at]}`, 1);
  }
  const order = [...lines.keys()].sort(compare);
  const file = options.get("o");
  if (file !== undefined) await process.printTo(file);
  for (const [at, index] of order.entries()) {
    if (!options.has("u") || at === 0 || compare(order[at - 1] ?? 0, index) !== 0)
      await process.print(lines[index] + end);
  }
}
