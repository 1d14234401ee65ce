import { posix } from "node:path";
import { diffArrays } from "diff";
import { Failure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import type { Meter } from "../system/meter.ts";
import { Options } from "../system/options.ts";
import { matchesGlob } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import { Stream } from "../system/streams.ts";
import { compareText, trimEnd, upperCaseAscii } from "../system/text.ts";
import { formatTime } from "../system/time.ts";

/** Lines `from` to `to` of the old file become lines `newFrom` to `newTo`. All count from 0, and leave out their end. */
interface Change {
  from: number;
  to: number;
  newFrom: number;
  newTo: number;
}

const OPTIONS =
  "u U|unified= q|brief s|report-identical-files r|recursive i|ignore-case w|ignore-all-space b|ignore-space-change normal N|new-file x|exclude= label= strip-trailing-cr color?";

function changesBetween(old: string[], fresh: string[], { meter }: Process): Change[] {
  // A line that only one side has is changed for certain. Leaving those out keeps unrelated files from taking quadratic time.
  const shared = (lines: string[], others: Set<string>): number[] =>
    [...lines.keys()].filter((at) => others.has(lines[at] ?? ""));
  const [left, right] = [shared(old, new Set(fresh)), shared(fresh, new Set(old))];
  const comparator = (a: number, b: number): boolean => (meter.charge(40), old[a] === fresh[b]);
  const changes: Change[] = [];
  let [leftAt, rightAt, from, newFrom] = [0, 0, 0, 0];
  const match = (to: number, newTo: number): void => {
    if (to > from || newTo > newFrom) changes.push({ from, to, newFrom, newTo });
    [from, newFrom] = [to + 1, newTo + 1];
  };
  for (const { added, removed, count } of diffArrays(left, right, { comparator })) {
    if (added) rightAt += count;
    else if (removed) leftAt += count;
    else for (let at = 0; at < count; at++) match(left[leftAt++] ?? 0, right[rightAt++] ?? 0);
  }
  match(old.length, fresh.length);
  return changes;
}

function* marked(mark: string, lines: string[], from: number, to: number): Generator<string> {
  for (const line of lines.slice(from, to))
    yield mark + line + (line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n");
}

function* normal(changes: Change[], old: string[], fresh: string[]): Generator<string> {
  const range = (from: number, to: number): string => (to - from > 1 ? `${from + 1},${to}` : String(to));
  for (const { from, to, newFrom, newTo } of changes) {
    const letter = from === to ? "a" : newFrom === newTo ? "d" : "c";
    yield `${range(from, to)}${letter}${range(newFrom, newTo)}\n`;
    yield* marked("< ", old, from, to);
    if (letter === "c") yield "---\n";
    yield* marked("> ", fresh, newFrom, newTo);
  }
}

function* unified(changes: Change[], old: string[], fresh: string[], context: number): Generator<string> {
  const range = (from: number, to: number): string =>
    to - from === 1 ? String(to) : `${to > from ? from + 1 : from},${to - from}`;
  let hunk: Change[] = [];
  for (const [index, last] of changes.entries()) {
    hunk.push(last);
    if ((changes[index + 1]?.from ?? Infinity) - last.to <= 2 * context) continue;
    const [first = last] = hunk;
    const [before, after] = [Math.min(context, first.from), Math.min(context, old.length - last.to)];
    yield `@@ -${range(first.from - before, last.to + after)} +${range(first.newFrom - before, last.newTo + after)} @@\n`;
    let at = first.from - before;
    for (const { from, to, newFrom, newTo } of hunk) {
      yield* marked(" ", old, at, from);
      yield* marked("-", old, from, (at = to));
      yield* marked("+", fresh, newFrom, newTo);
    }
    yield* marked(" ", old, at, at + after);
    hunk = [];
  }
}

export async function diff(process: Process): Promise<void> {
  process.failureStatus = 2;
  const { files, meter } = process;
  const options = new Options(process, OPTIONS);
  if (options.get("color") === "always") throw unsupported("diff --color=always");

  const isAbsent = async (path: string): Promise<boolean> =>
    options.has("N") && path !== "-" && !files.isDevice(path) && !(await files.stat(path));
  const read = async (path: string): Promise<string> => {
    const text = (await isAbsent(path)) ? "" : await process.read(path);
    return options.has("strip-trailing-cr") ? text.replaceAll("\r\n", "\n") : text;
  };
  const list = async (path: string): Promise<Set<string>> => {
    const names = (await isAbsent(path)) ? [] : await files.list(path);
    return new Set(names.filter((name) => !options.all("x").some((glob) => matchesGlob(process.regexes, glob, name))));
  };
  const report = (text: string): Promise<void> => ((process.status ||= 1), process.print(text));
  const keyOf = (line: string): string => {
    const spaced = options.has("w", "b") ? line.replace(/[\t-\r ]+/g, options.has("w") ? "" : " ") : line;
    const key = options.has("b") ? trimEnd(spaced, " ") : spaced;
    return options.has("i") ? upperCaseAscii(key) : key;
  };

  const compareFiles = (a: string, b: string, heading = ""): Promise<void> =>
    meter.during((held) => compareTexts(a, b, heading, held));

  async function compareTexts(a: string, b: string, heading: string, held: Meter): Promise<void> {
    const [oldText, freshText] = [await read(a), await read(b)];
    const [old = [], fresh = []] =
      oldText === freshText
        ? []
        : [await process.allLines(Stream.of(oldText), held), await process.allLines(Stream.of(freshText), held)];
    const changes = changesBetween(old.map(keyOf), fresh.map(keyOf), process);
    if (changes.length === 0) return process.print(options.has("s") ? `Files ${a} and ${b} are identical\n` : "");
    if (options.has("q") || oldText.includes("\0") || freshText.includes("\0"))
      return report(`${options.has("q") ? "Files" : "Binary files"} ${a} and ${b} differ\n`);
    const label = async (path: string, side: number): Promise<string> => {
      const time = new Date((await isAbsent(path)) ? 0 : ((await files.stat(path))?.modifiedMs ?? Date.now()));
      return options.all("label")[side] ?? `${path}\t${formatTime("%F %T.%N %z", time)}`;
    };
    const isUnified = options.has("u", "U");
    await report(heading + (isUnified ? `--- ${await label(a, 0)}\n+++ ${await label(b, 1)}\n` : ""));
    for (const line of isUnified ? unified(changes, old, fresh, options.count("U") ?? 3) : normal(changes, old, fresh))
      await process.print(line);
  }

  async function compareFolders(a: string, b: string): Promise<void> {
    const [left, right] = [await list(a), await list(b)];
    for (const name of [...left.union(right)].sort(compareText)) {
      const [x, y] = [childPath(a, name), childPath(b, name)];
      const command = ["diff", ...process.args.filter((arg) => !options.operands.includes(arg)), x, y].join(" ");
      if (!options.has("N") && !(left.has(name) && right.has(name)))
        await report(`Only in ${left.has(name) ? a : b}: ${name}\n`);
      else if ((await files.stat(x))?.isFile || (await files.stat(y))?.isFile)
        await process.attempt(() => compareFiles(x, y, `${command}\n`));
      else await (options.has("r") ? compareFolders(x, y) : process.print(`Common subdirectories: ${x} and ${y}\n`));
    }
  }

  const [a, b, extra] = options.operands;
  if (a === undefined || b === undefined || extra !== undefined) throw new Failure("two files are required");
  if ((await isAbsent(a)) && (await isAbsent(b))) await files.existing(a);
  const [isFolderA, isFolderB] = [await files.isFolder(a), await files.isFolder(b)];
  if (isFolderA && isFolderB) return compareFolders(a, b);
  await compareFiles(isFolderA ? childPath(a, posix.basename(b)) : a, isFolderB ? childPath(b, posix.basename(a)) : b);
}
