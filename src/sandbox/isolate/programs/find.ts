import { posix } from "node:path";
import { Failure, unsupported } from "../system/errors.ts";
import { unescape } from "../system/format.ts";
import { checkDepth } from "../system/meter.ts";
import { parseCount } from "../system/options.ts";
import { fromPosix, matchesGlob } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import { replaceEach } from "../system/text.ts";
import { formatTime, parseTime } from "../system/time.ts";
import { fillIn, modeText, sizeOf, typeLetter } from "./listing.ts";
import { type Visited, walk } from "./walk.ts";

type Test = (entry: Visited) => boolean | Promise<boolean>;

const SIZE_UNITS: Record<string, number> = { c: 1, "": 512, b: 512, k: 1024, M: 1024 ** 2, G: 1024 ** 3 };
const MINUTE_MS = 60_000;

/** For `+3`, `-3` or `3`. */
function comparison(text: string): (value: number) => boolean {
  const bound = parseCount(text.replace(/^[-+]/, ""));
  return (value) => (text.startsWith("+") ? value > bound : text.startsWith("-") ? value < bound : value === bound);
}

/** Emacs's syntax is the basic one, with a bare + and ?. */
const fromEmacs = (pattern: string): string =>
  pattern.replace(/\[[^\]]*\]|\\[^+?]|\\?[+?]/g, (token) =>
    /^[+?]$/.test(token) ? `\\${token}` : token.replace(/^\\(?=[+?{}])/, ""),
  );

class Finder {
  readonly #process: Process;
  /** The rest of the expression, last word first. */
  readonly #words: string[];
  readonly #batches: { command: string[]; paths: string[] }[] = [];
  #depths = { least: 0, most: Infinity };
  #root = "";
  #hasAction = false;
  #isContentFirst = false;
  #isPruned = false;
  #hasQuit = false;
  #isExtended = false;

  constructor(process: Process, words: string[]) {
    this.#process = process;
    this.#words = words.toReversed();
  }

  async run(roots: string[]): Promise<void> {
    const process = this.#process;
    const test: Test = this.#words.length > 0 ? await this.#either(0) : () => true;
    if (this.#words.length > 0) throw new Failure(`unexpected '${this.#next()}'`);
    const apply = async (entry: Visited): Promise<void> => {
      if (this.#hasQuit || entry.depth < this.#depths.least) return;
      if ((await test(entry)) && !this.#hasAction && !this.#hasQuit) await process.print(`${entry.path}\n`);
    };
    const enter = async (entry: Visited): Promise<boolean> => {
      this.#isPruned = false;
      if (!this.#isContentFirst) await apply(entry);
      return !this.#isPruned && !this.#hasQuit && entry.depth < this.#depths.most;
    };
    await process.forEach(roots, (root) =>
      walk(process, (this.#root = root), this.#isContentFirst ? { enter, leave: apply } : { enter }),
    );
    for (const { command, paths } of this.#batches)
      if (paths.length > 0 && (await process.spawn([...command, ...paths])) !== 0) process.status = 1;
  }

  #next(): string {
    const word = this.#words.pop();
    if (word === undefined) throw new Failure("an argument is missing");
    return word;
  }

  #accept(...words: string[]): boolean {
    return words.includes(this.#words.at(-1) ?? "") && this.#next() !== "";
  }

  async #either(depth: number): Promise<Test> {
    checkDepth(depth);
    const alternatives: Test[][] = [];
    do {
      const tests: Test[] = [];
      do tests.push(await this.#term(depth));
      while (this.#accept("-a", "-and") || !/^(-or?|\))$/.test(this.#words.at(-1) ?? ")"));
      alternatives.push(tests);
    } while (this.#accept("-o", "-or"));
    const passes = async (tests: Test[], entry: Visited): Promise<boolean> => {
      await this.#process.meter.step(50 * tests.length);
      for (const test of tests) if (!(await test(entry))) return false;
      return true;
    };
    return async (entry) => {
      for (const tests of alternatives) if (await passes(tests, entry)) return true;
      return false;
    };
  }

  async #term(depth: number): Promise<Test> {
    if (this.#accept("!", "-not")) {
      const test = await this.#term(depth);
      return async (entry) => !(await test(entry));
    }
    if (this.#accept("(")) {
      const test = await this.#either(depth + 1);
      if (!this.#accept(")")) throw new Failure("a ')' is missing");
      return test;
    }
    const word = this.#next();
    const test = (await this.#test(word)) ?? this.#action(word);
    if (test) return test;
    throw word.startsWith("-") ? unsupported(`find ${word}`) : new Failure(`paths must precede expression: \`${word}'`);
  }

  async #test(word: string): Promise<Test | undefined> {
    const { files, regexes } = this.#process;
    const operand =
      /^-(i?(name|path|wholename|regex)|regextype|type|size|mtime|mmin|newer(mt)?|perm|m(in|ax)depth)$/.test(word)
        ? this.#next()
        : "";
    const ignoreCase = word.startsWith("-i");
    switch (word.replace(/^-i?/, "-")) {
      case "-name":
        return ({ path }) => matchesGlob(regexes, operand, posix.basename(path) || "/", ignoreCase);
      case "-path":
      case "-wholename":
        return ({ path }) => matchesGlob(regexes, operand, path, ignoreCase);
      case "-regextype":
        if (!/^(posix-)?(extended|egrep)$/.test(operand)) throw unsupported(`find -regextype ${operand}`);
        this.#isExtended = true;
        return () => true;
      case "-regex": {
        const isExtended = this.#isExtended;
        const whole = (pattern: string): string =>
          `^(?:${fromPosix(isExtended ? pattern : fromEmacs(pattern), isExtended, "grep")})$`;
        return ({ path }) => regexes.get(`find ${isExtended}`, operand, whole, { ignoreCase }).test(path);
      }
      case "-type":
        if (!/^[fdlbcps](,[fdlbcps])*$/.test(operand)) throw new Failure(`Unknown argument to -type: ${operand}`);
        return ({ stat }) => operand.includes(typeLetter(stat));
      case "-empty":
        return async ({ path, stat }) => (stat.isFolder ? (await files.list(path)).length === 0 : stat.size === 0);
      case "-executable":
        return ({ stat }) => (stat.mode & 0o111) > 0;
      case "-size": {
        const holds = comparison(operand.replace(/[cbkMG]$/, ""));
        const unit = SIZE_UNITS[operand.replace(/^[-+]?\d*/, "")] ?? 1;
        return ({ stat }) => holds(Math.ceil(sizeOf(stat) / unit));
      }
      case "-mtime":
      case "-mmin": {
        const holds = comparison(operand);
        const round = word === "-mmin" && !operand.startsWith("-") ? Math.ceil : Math.floor;
        return ({ stat }) =>
          holds(round((Date.now() - stat.modifiedMs) / (word === "-mmin" ? MINUTE_MS : 24 * 60 * MINUTE_MS)));
      }
      case "-newer":
      case "-newermt": {
        const since = word === "-newer" ? (await files.existing(operand)).modifiedMs : parseTime(operand).getTime();
        return ({ stat }) => stat.modifiedMs > since;
      }
      case "-perm": {
        const [, kind, digits] = /^([-/]?)([0-7]+)$/.exec(operand) ?? [];
        if (!digits) throw unsupported(`find -perm ${operand}`);
        const bits = parseInt(digits, 8);
        return ({ stat }) =>
          kind === "/" && bits > 0 ? (stat.mode & bits) > 0 : (stat.mode & (kind ? bits : 0o7777)) === bits;
      }
      case "-mindepth":
      case "-maxdepth":
        this.#depths[word === "-mindepth" ? "least" : "most"] = parseCount(operand);
        return () => true;
      case "-depth":
        this.#isContentFirst = true;
        return () => true;
      case "-readable":
      case "-writable":
      case "-true":
      case "-false":
        return () => word !== "-false";
      case "-prune":
        return () => (this.#isPruned = true);
      case "-quit":
        return () => (this.#hasQuit = true);
      default:
        return undefined;
    }
  }

  #action(word: string): Test | undefined {
    const process = this.#process;
    this.#hasAction = true;
    if (word === "-exec") return this.#exec();
    if (word === "-delete") {
      this.#isContentFirst = true;
      return ({ path }) => path === "." || process.attempt(() => process.files.remove(path));
    }
    if (word === "-print" || word === "-print0") {
      const end = word === "-print" ? "\n" : "\0";
      return ({ path }) => process.print(path + end).then(() => true);
    }
    if (word !== "-printf") return undefined;
    const template = unescape(this.#next(), "format", process.meter);
    return (entry) => process.print(this.#format(template, entry)).then(() => true);
  }

  #format(template: string, { path, depth, stat }: Visited): string {
    const { meter } = this.#process;
    const fields: Record<string, string | number> = {
      p: path,
      P: path.slice(this.#root.length).replace(/^\//, ""),
      f: posix.basename(path),
      h: posix.dirname(path),
      s: sizeOf(stat),
      d: depth,
      y: typeLetter(stat),
      m: (stat.mode & 0o7777).toString(8),
      M: modeText(stat),
      "T@": `${(stat.modifiedMs / 1000).toFixed(3)}0000000`,
      u: "root",
      g: "root",
    };
    return fillIn(template, meter, (letter) => {
      if (letter in fields) return String(fields[letter]);
      if (!/^T[-+a-zA-Z]$/.test(letter) || /^T[STX]$/.test(letter)) throw unsupported(`find -printf %${letter}`);
      meter.charge(2000);
      return formatTime(letter === "T+" ? "%F+%T.%N0" : `%${letter.charAt(1)}`, new Date(stat.modifiedMs));
    });
  }

  #exec(): Test {
    const process = this.#process;
    const command: string[] = [];
    while (!this.#accept(";")) {
      if (command.at(-1) === "{}" && this.#accept("+")) {
        const paths: string[] = [];
        this.#batches.push({ command: command.slice(0, -1), paths });
        return ({ path }) => paths.push(process.meter.keep(path)) > 0;
      }
      command.push(this.#next());
    }
    return async ({ path }) =>
      (await process.spawn(command.map((word) => replaceEach(word, /\{\}/g, process.meter, () => path)))) === 0;
  }
}

export async function find(process: Process): Promise<void> {
  const words = [...process.args];
  const first = words.findIndex((word) => /^(-.|[!(]$)/.test(word));
  const roots = words.splice(0, first < 0 ? words.length : first);
  await new Finder(process, words).run(roots.length > 0 ? roots : ["."]);
}
