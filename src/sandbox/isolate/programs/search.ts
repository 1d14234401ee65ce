// What grep and rg share: finding and printing the lines of one input.
import { unsupported } from "../system/errors.ts";
import { CHAR_BYTES, ITEM_BYTES } from "../system/meter.ts";
import type { Options } from "../system/options.ts";
import { fromPosix, withAllLetters } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import { checkPatternSize, escapeRegex, Regex } from "../system/regex.ts";
import type { Stream } from "../system/streams.ts";
import { chomp, concat, hasRawBytes, nextChar, split } from "../system/text.ts";

export type Syntax = "basic" | "extended" | "fixed" | "perl" | "rust";

interface Span {
  start: number;
  end: number;
  group(index: number): string | undefined;
}

/** The first match at or after `from`. */
export type Finder = (line: string, from: number) => Span | undefined;

/** Both programs have these options, under these names. */
export const SEARCH_OPTIONS = `e|regexp= f|file= F|fixed-strings i|ignore-case v|invert-match w|word-regexp x|line-regexp c|count
  l|files-with-matches o|only-matching q|quiet|silent n|line-number H|with-filename m|max-count= a|text
  A|after-context= B|before-context= C|context= line-buffered`;

const WORD_CHAR = /[\p{L}\d_]/u;
const LOOKAROUND = /^(?:\(\?<=((?:\\.|[^()\\])*)\)|(.*)\\K)?(.*?)(?:\(\?=((?:\\.|[^()\\])*)\))?$/s;

/** RE2 has no `\K` and no look-around. At the ends of a pattern, a group around the rest does the same. */
function perlFinder(source: string, compile: (source: string) => Regex): Finder {
  const [, behind, dropped, body = "", ahead] = (/\\K|\(\?<?=/.test(source) && LOOKAROUND.exec(source)) || [];
  const before = behind ?? dropped;
  if (before === undefined && ahead === undefined) {
    const regex = compile(source);
    return (line, from) => regex.find(line, from);
  }
  if (`${dropped ?? ""}${body}`.replace(/\\.|\[[^\]]*\]|\([^()]*\)/g, "").includes("|"))
    throw unsupported("look-around beside an alternative");
  const regex = compile(`(?:${before ?? ""})(?P<kept>${body})(?:${ahead ?? ""})`);
  const index = regex.groupNames.kept ?? 1;
  return (line, from) => {
    // What is looked back at may be part of the last match.
    let at = behind ? Math.max(0, from - behind.length) : from;
    for (let match; at <= line.length && (match = regex.find(line, at)); at = match.start + 1) {
      const [start, text = ""] = [match.groupStart(index), match.group(index)];
      if (start >= from)
        return { start, end: start + text.length, group: (wanted) => (wanted === 0 ? text : match?.group(wanted + 1)) };
    }
    return undefined;
  };
}

export async function patternsOf(process: Process, options: Options): Promise<string[]> {
  const texts = options.has("e", "f") ? options.all("e") : options.operands.splice(0, 1);
  for (const file of options.all("f")) {
    const text = await process.read(file);
    if (text !== "") texts.push(process.meter.keep(chomp(text)));
  }
  return texts.flatMap((text) => split(process.inLocale(text), "\n", process.meter));
}

export function finderOf(
  { meter }: Process,
  options: Options,
  patterns: string[],
  syntax: Syntax,
  ignoreCase: boolean,
): Finder {
  const firstWins = syntax === "perl" || syntax === "rust";
  const compile = (source: string): Regex => {
    const regex = new Regex(options.has("x") ? `^(?:${source})$` : source, { ignoreCase, firstWins }, meter);
    meter.hold(regex.bytes);
    return regex;
  };
  const finders = patterns.map((pattern): Finder => {
    checkPatternSize(pattern.length);
    if (firstWins) return perlFinder(syntax === "rust" ? withAllLetters(pattern) : pattern, compile);
    const regex = compile(
      syntax === "fixed" ? escapeRegex(pattern) : fromPosix(pattern, syntax === "extended", "grep"),
    );
    return (line, from) => regex.find(line, from);
  });
  const asWord =
    (find: Finder): Finder =>
    (line, from) => {
      for (let match; from <= line.length && (match = find(line, from)); from = nextChar(line, match.start)) {
        if (WORD_CHAR.test(line.charAt(match.start - 1))) continue;
        // A shorter match may be a whole word.
        for (let shorter: Span | undefined = match; shorter?.start === match.start;) {
          if (!WORD_CHAR.test(line.charAt(shorter.end))) return shorter;
          shorter = shorter.end > match.start ? find(line.slice(0, shorter.end - 1), match.start) : undefined;
        }
      }
      return undefined;
    };
  const all = options.has("w") ? finders.map(asWord) : finders;
  return (line, from) =>
    all.reduce<Span | undefined>((best, find) => {
      const match = find(line, from);
      if (!match || !best) return match ?? best;
      return match.start < best.start || (match.start === best.start && match.end > best.end && !firstWins)
        ? match
        : best;
    }, undefined);
}

export interface Layout {
  showsNames: boolean;
  /** rg prints no count of 0, counts matches if it prints only them, and succeeds if it lists a file without any. */
  isRipgrep: boolean;
  replace?: ((match: Span) => string) | undefined;
}

export class Search {
  hasMatched = false;
  readonly #process: Process;
  readonly #options: Options;
  readonly #find: Finder;
  readonly #layout: Layout;
  #hasPrinted = false;

  constructor(process: Process, options: Options, find: Finder, layout: Layout) {
    [this.#process, this.#options, this.#find, this.#layout] = [process, options, find, layout];
  }

  get isDone(): boolean {
    return this.hasMatched && this.#options.has("q");
  }

  get status(): number {
    return this.isDone ? 0 : this.#process.status || (this.hasMatched ? 0 : 1);
  }

  async search(input: Stream, name: string, skipsBinary: boolean): Promise<void> {
    const [process, options] = [this.#process, this.#options];
    const start = (await input.read(process.meter)) ?? "";
    input.unread(start);
    const isBinary = !options.has("a", "z") && start.includes("\0");
    const onlyCounts = options.has("q", "l", "L", "c");
    const most = options.has("q", "l", "L") || (isBinary && !onlyCounts) ? 1 : Infinity;
    const count =
      isBinary && skipsBinary
        ? 0
        : await this.#scan(input, name, Math.min(most, options.count("m") ?? most), !onlyCounts && !isBinary);
    this.hasMatched ||= count > 0 !== (this.#layout.isRipgrep && options.has("L"));
    const end = options.has("Z") ? "\0" : "";
    if (options.has("q")) return;
    if (options.has("l", "L")) await process.print(count > 0 === options.has("l") ? name + (end || "\n") : "");
    else if (options.has("c"))
      await process.print(
        count === 0 && this.#layout.isRipgrep ? "" : `${this.#layout.showsNames ? name + (end || ":") : ""}${count}\n`,
      );
    else if (isBinary && count > 0) await process.fail(`${name}: binary file matches`, process.status);
  }

  *#matches(line: string): Generator<Span> {
    for (let from = 0, match; from <= line.length && (match = this.#find(line, from));) {
      if (match.end > match.start) yield match;
      from = match.end > match.start ? match.end : nextChar(line, match.end);
    }
  }

  /** What is printed for a selected line. */
  *#shown(line: string): Generator<string> {
    const { replace } = this.#layout;
    if (this.#options.has("o"))
      return yield* this.#matches(line).map((match) => replace?.(match) ?? line.slice(match.start, match.end));
    let [shown, end] = ["", 0];
    for (const match of replace ? this.#matches(line) : []) {
      shown = concat(shown, line.slice(end, match.start) + replace?.(match), this.#process.meter);
      end = match.end;
    }
    yield shown + line.slice(end);
  }

  async #scan(input: Stream, name: string, most: number, prints: boolean): Promise<number> {
    const [process, options] = [this.#process, this.#options];
    const [before = 0, after = 0] = ["B", "A"].map((option) =>
      prints ? (options.count(option) ?? options.count("C")) : 0,
    );
    const [isInverted, isNumbered, hasContext] = [options.has("v"), options.has("n"), options.has("A", "B", "C")];
    const [end, hidesRawBytes] = [options.has("z") ? "\0" : "\n", !this.#layout.isRipgrep && !options.has("a")];
    const countsMatches = options.has("c") && options.has("o") && this.#layout.isRipgrep;
    let hasHidden = false;
    const earlier = new Map<number, string>();
    let [count, number, lastPrinted, printsUntil] = [0, 0, -1, 0];
    const print = async (at: number, separator: string, texts: Iterable<string>): Promise<void> => {
      if (hasContext && !options.has("no-group-separator") && this.#hasPrinted && at !== lastPrinted + 1)
        await process.print("--\n");
      [lastPrinted, this.#hasPrinted] = [at, true];
      const prefix =
        (this.#layout.showsNames ? name + (options.has("Z") ? "\0" : separator) : "") +
        (isNumbered ? at + separator : "");
      for (const text of texts) {
        if (hidesRawBytes && hasRawBytes(text)) hasHidden = true;
        else await process.print(prefix + text + end);
      }
    };
    const forget = (at: number): void => {
      if (earlier.has(at)) process.meter.hold(-CHAR_BYTES * (earlier.get(at)?.length ?? 0) - ITEM_BYTES);
      earlier.delete(at);
    };
    while (count < most || number < printsUntil) {
      const read = await process.readLine(input, end);
      if (read === undefined) break;
      const line = chomp(read, end);
      number++;
      if (count < most && (this.#find(line, 0) === undefined) === isInverted) {
        count += countsMatches ? this.#matches(line).reduce((sum) => sum + 1, 0) : 1;
        printsUntil = number + after;
        for (const [at, text] of earlier) await print(at, "-", options.has("o") ? [] : [text]).then(() => forget(at));
        if (prints) await print(number, ":", this.#shown(line));
      } else if (number <= printsUntil) await print(number, "-", options.has("o") ? [] : [line]);
      else if (before > 0) {
        earlier.set(number, process.meter.keep(line));
        forget(number - before);
      }
    }
    for (const at of earlier.keys()) forget(at);
    if (hasHidden) await process.fail(`${name}: binary file matches`, process.status);
    return count;
  }
}
