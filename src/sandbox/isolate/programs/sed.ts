import { posix } from "node:path";
import { Failure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import { escapeByte, unescape } from "../system/format.ts";
import type { Meter } from "../system/meter.ts";
import { Options } from "../system/options.ts";
import { fromPosix } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import type { Match, Regex } from "../system/regex.ts";
import { Capture, type Stream } from "../system/streams.ts";
import { chomp, concat, encode, hasRawBytes, join, replaceEach, toBytes, tokens, upperCase } from "../system/text.ts";
import { Scanner } from "./scanner.ts";

interface Search {
  /** Empty for the one that was used last. */
  pattern: string;
  ignoreCase: boolean;
}

type Address = Search | { line: number; step: number } | { after: number } | "$";

interface Instruction {
  first?: Address | undefined;
  last?: Address | undefined;
  isNegated: boolean;
  letter: string;
  /** Text, a label, a file or an exit code. */
  argument: string;
  /** Where a block ends or a branch goes. */
  target?: number;
  substitution?: Search & { replacement: string[]; first: number; isGlobal: boolean; prints: boolean };
  mapping?: Map<string, string>;
  /** The line on which its open range began. */
  rangeStart?: number | undefined;
  hasHadRange?: boolean;
}

/** Undefined unless the address is a plain line number. */
const lineOf = (address: Address | undefined): number | undefined =>
  typeof address === "object" && "line" in address && !address.step ? address.line : undefined;

/** Up to the next `delimiter`, which loses its backslash where it is escaped. */
function delimited(scanner: Scanner, delimiter: string, isPattern: boolean): string {
  const isEscaped = (token: string): boolean => token === `\\${delimiter}` && delimiter !== "&";
  const pieces = scanner.delimited(delimiter, isPattern ? "sed" : undefined);
  return pieces.reduce((text, token) => text + (isEscaped(token) ? delimiter : token), "");
}

function parseAddress(scanner: Scanner): Address | undefined {
  const [, line, step, after, end, slash, delimiter] =
    scanner.take(/[ \t]*(?:(\d+)(?:~(\d+))?|\+(\d+)|(\$)|(\/)|\\(.))/y) ?? [];
  if (line) return { line: Number(line), step: Number(step ?? 0) };
  if (after || end) return after ? { after: Number(after) } : "$";
  const closer = slash ?? delimiter;
  return closer === undefined
    ? undefined
    : { pattern: delimited(scanner, closer, true), ignoreCase: Boolean(scanner.take(/I/y)) };
}

function parseOperands(scanner: Scanner, letter: string, { meter }: Process): Partial<Instruction> {
  const rest = (pattern: RegExp): string => scanner.take(pattern)?.[1] ?? "";
  if ("aic".includes(letter)) {
    const text = rest(/[ \t]*(?:\\[ \t]*\n|\\)?((?:[^\\\n]|\\[^])*)/y);
    if (text === "" && (letter !== "a" || !scanner.text.endsWith("\\"))) throw scanner.error();
    return {
      argument: text.replace(/\\([^])/g, (escape, char: string) =>
        "tnr".includes(char) ? unescape(escape, "echo", meter) : char,
      ),
    };
  }
  if ("rw".includes(letter)) return { argument: rest(/[ \t]*(.*)/y) };
  if (":btTqQ".includes(letter)) return { argument: rest(/[ \t]*([^\s;}]*)/y) };
  if (!"sy".includes(letter)) return {};
  const delimiter = rest(/([^\\\n])/y);
  const [from, to] = [delimited(scanner, delimiter, letter === "s"), delimited(scanner, delimiter, false)];
  if (letter === "y") {
    const [sources = [], targets = []] = [from, to].map((text) => tokens(unescape(text, "echo", meter), /./gsu, meter));
    if (sources.length !== targets.length) throw new Failure("strings for `y' command are different lengths");
    return { mapping: new Map(sources.map((char, at) => [char, targets[at] ?? char])) };
  }
  const flags = rest(/([gpiI\d]*)/y);
  const replacement = tokens(to, /\\x[\da-fA-F]{2}|\\.|&|[^\\&]+/gs, meter);
  const first = Number(flags.replace(/\D/g, "") || 1);
  const [ignoreCase, isGlobal, prints] = [/i/i.test(flags), flags.includes("g"), flags.includes("p")];
  const substitution = { pattern: from, ignoreCase, replacement, first, isGlobal, prints };
  return { substitution, argument: rest(/w[ \t]*(.*)/y) };
}

function parse(script: string, process: Process): Instruction[] {
  const scanner = new Scanner("sed", script, /(?:[\s;]|#.*)*(?=([^]|$))/y, process.meter);
  const program: Instruction[] = [];
  const blocks: Instruction[] = [];
  while (scanner.next() !== "") {
    const first = parseAddress(scanner);
    const hasLast = first && scanner.take(/[ \t]*,/y);
    const last = hasLast && parseAddress(scanner);
    const [, negation, letter] = scanner.take(/[ \t]*(!?)[ \t]*([{}=:abcdDFgGhHilnNpPqQrstTwxyz])/y) ?? [];
    if (!letter || (hasLast && !last) || (letter === "}" && blocks.length === 0)) throw scanner.error();
    const operands = parseOperands(scanner, letter, process);
    const instruction = { first, last, isNegated: negation === "!", letter, argument: "", ...operands };
    if (letter === "{") blocks.push(instruction);
    else if (letter !== ":" && !scanner.take(/[ \t]*(?=[\n;}#]|$)/y)) throw scanner.error();
    if (letter === "}") (blocks.pop() ?? instruction).target = program.length;
    program.push(instruction);
  }
  if (blocks.length > 0) throw new Failure("unmatched `{'");
  for (const branch of program.filter(({ letter }) => "btT".includes(letter))) {
    process.meter.charge(program.length);
    branch.target = branch.argument
      ? program.findIndex(({ letter, argument }) => letter === ":" && argument === branch.argument)
      : program.length;
    if (branch.target < 0) throw new Failure(`can't find label for jump to \`${branch.argument}'`);
  }
  return program;
}

const LIST_COLUMNS = 69;

/** What `l` prints. */
function unambiguous(text: string, meter: Meter): string {
  let column = 0;
  const listed = replaceEach(toBytes(text), /./gs, meter, ([byte]) => {
    const shown = /[ -~]/.test(byte) ? byte.replace("\\", "\\\\") : escapeByte(byte);
    const wraps = column + shown.length > LIST_COLUMNS;
    column = (wraps ? 0 : column) + shown.length;
    return wraps ? `\\\n${shown}` : shown;
  });
  return `${listed}$`;
}

/** How a cycle ends. A restart keeps the pattern space. */
type Ending = "print" | "delete" | "restart";

class Editor {
  hasQuit = false;
  readonly #process: Process;
  readonly #program: Instruction[];
  readonly #options: Options;
  readonly #lineEnd: string;
  readonly #files = new Map<string, Stream>();
  #paths: string[] = [];
  #input: Stream | undefined;
  #path = "-";
  /** The next line and its file, once `$` has looked for it. */
  #ahead: [line: string, path: string] | undefined;
  #lineNumber = 0;
  #hasLineEnd = true;
  #owesLineEnd = false;
  #space = "";
  #held = "";
  #appended = "";
  #hasReplaced = false;
  #lastRegex: Regex | undefined;
  #write: (text: string) => Promise<void>;

  constructor(process: Process, program: Instruction[], options: Options) {
    [this.#process, this.#program, this.#options] = [process, program, options];
    this.#lineEnd = options.has("z") ? "\0" : "\n";
    this.#write = (text) => process.print(text);
  }

  async openFiles(): Promise<void> {
    for (const { letter, argument } of this.#program) {
      if ("sw".includes(letter) && argument) this.#files.set(argument, await this.#process.files.openToWrite(argument));
    }
  }

  async edit(paths: string[], output?: Stream): Promise<void> {
    [this.#paths, this.#lineNumber, this.#held] = [paths.toReversed(), 0, ""];
    if (output) [this.#write, this.#owesLineEnd] = [(text) => output.write(text, this.#process.meter), false];
    for (const instruction of this.#program) {
      instruction.hasHadRange = false;
      instruction.rangeStart = instruction.last && lineOf(instruction.first) === 0 ? 0 : undefined;
    }
    for (let ending: Ending = "print"; !this.hasQuit;) {
      if (ending !== "restart") {
        const line = await this.#read();
        if (line === undefined) break;
        [this.#space, this.#hasReplaced] = [line, false];
      }
      ending = await this.#cycle();
      if (ending === "print") await this.#printByDefault();
      await this.#flushAppended();
    }
  }

  async #peek(): Promise<[string, string] | undefined> {
    const process = this.#process;
    while (!this.#ahead) {
      const path = this.#paths.at(-1);
      if (path === undefined) break;
      await process.attempt(async () => (this.#input ??= await process.open(path)));
      const line = this.#input && (await process.readLine(this.#input, this.#lineEnd));
      if (line !== undefined) this.#ahead = [line, path];
      else [this.#input] = [undefined, this.#paths.pop()];
    }
    return this.#ahead;
  }

  async #read(): Promise<string | undefined> {
    const [line, path = "-"] = (await this.#peek()) ?? [];
    if (line === undefined) return undefined;
    [this.#ahead, this.#path, this.#hasLineEnd] = [undefined, path, line.endsWith(this.#lineEnd)];
    this.#lineNumber++;
    return chomp(line, this.#lineEnd);
  }

  async #print(text: string, end = this.#lineEnd): Promise<void> {
    await this.#write((this.#owesLineEnd ? this.#lineEnd : "") + text + end);
    this.#owesLineEnd = false;
  }

  async #printSpace(): Promise<void> {
    await this.#print(this.#space, this.#hasLineEnd ? this.#lineEnd : "");
    this.#owesLineEnd = !this.#hasLineEnd;
  }

  async #printByDefault(): Promise<void> {
    if (!this.#options.has("n")) await this.#printSpace();
  }

  async #flushAppended(): Promise<void> {
    if (this.#appended !== "") await this.#print(this.#appended, "");
    this.#appended = "";
  }

  #regex({ pattern, ignoreCase }: Search): Regex {
    const translate = (source: string): string => fromPosix(source, this.#options.has("E"), "sed");
    try {
      if (pattern !== "") this.#lastRegex = this.#process.regexes.get("sed", pattern, translate, { ignoreCase });
    } catch (error) {
      throw error instanceof Failure ? new Failure(error.message, 1) : error;
    }
    if (!this.#lastRegex) throw new Failure("no previous regular expression", 1);
    return this.#lastRegex;
  }

  async #isAt(address: Address): Promise<boolean> {
    if (address === "$") return (await this.#peek()) === undefined;
    if ("pattern" in address) return this.#regex(address).test(this.#space);
    if ("after" in address) throw new Failure("invalid usage of +N as the first address", 1);
    const distance = this.#lineNumber - address.line;
    return address.step ? distance >= 0 && distance % address.step === 0 : distance === 0;
  }

  async #selects(instruction: Instruction): Promise<boolean> {
    const { first, last, rangeStart } = instruction;
    if (!first || !last) return !first || this.#isAt(first);
    // A range starts late if the script did not come here on its first line.
    const isLate = !instruction.hasHadRange && (lineOf(first) ?? Infinity) < this.#lineNumber;
    const startsHere = rangeStart === undefined && (await this.#isAt(first));
    if (rangeStart === undefined && !startsHere && !isLate) return false;
    const start = rangeStart ?? this.#lineNumber;
    const lastLine = typeof last === "object" && "after" in last ? start + last.after : lineOf(last);
    const isEnd =
      lastLine === undefined
        ? (rangeStart !== undefined || last === "$") && (await this.#isAt(last))
        : this.#lineNumber >= lastLine;
    [instruction.rangeStart, instruction.hasHadRange] = [isEnd ? undefined : start, true];
    return startsHere || this.#lineNumber <= (lastLine ?? Infinity);
  }

  async #cycle(): Promise<Ending> {
    for (let at = 0, instruction; (instruction = this.#program[at]); at++) {
      await this.#process.meter.step(50);
      const { letter, target = at } = instruction;
      if ((await this.#selects(instruction)) === instruction.isNegated) {
        if (letter === "{") at = target;
      } else if (letter === "b" || letter === "t" || letter === "T") {
        if (letter === "b" || this.#hasReplaced === (letter === "t")) at = target;
        if (letter !== "b") this.#hasReplaced = false;
      } else {
        const ending = await this.#perform(instruction);
        if (ending) return ending;
      }
    }
    return "print";
  }

  async #perform(instruction: Instruction): Promise<Ending | void> {
    const { letter, argument, substitution, mapping } = instruction;
    const { meter, files } = this.#process;
    const joined = (a: string, b: string): string => concat(a, this.#lineEnd + b, meter);
    const firstEnd = "PD".includes(letter) ? this.#space.indexOf(this.#lineEnd) : -1;
    if ("PD".includes(letter)) meter.charge(this.#space.length / 16);
    const write = async (): Promise<void> => {
      if (argument === "/dev/stdout") await this.#process.flush();
      await this.#files.get(argument)?.write(this.#space + this.#lineEnd, meter);
    };
    if ("gGx".includes(letter) || (letter === "a" && argument === "")) this.#hasLineEnd = true;
    if (substitution) {
      if (!this.#substitute(substitution)) return;
      if (substitution.prints) await this.#printSpace();
      return write();
    }
    switch (letter) {
      case "y":
        return void (this.#space = replaceEach(this.#space, /./gsu, meter, ([char]) => mapping?.get(char) ?? char));
      case "=":
        return this.#print(String(this.#lineNumber));
      case "l":
        return this.#print(unambiguous(this.#space, meter));
      case "F":
        return this.#print(this.#path);
      case "i":
        return this.#print(argument);
      case "p":
        return this.#printSpace();
      case "P":
        return firstEnd < 0 ? this.#printSpace() : this.#print(this.#space.slice(0, firstEnd));
      case "w":
        return write();
      case "a":
        return void (this.#appended = concat(this.#appended, argument && `${argument}\n`, meter));
      case "r":
        if (await files.stat(argument)) this.#appended = concat(this.#appended, await files.read(argument), meter);
        return;
      case "g":
        return void (this.#space = this.#held);
      case "G":
        return void (this.#space = joined(this.#space, this.#held));
      case "h":
        return void (this.#held = this.#space);
      case "H":
        return void (this.#held = joined(this.#held, this.#space));
      case "x":
        return void ([this.#space, this.#held] = [this.#held, this.#space]);
      case "z":
        return void (this.#space = "");
      case "d":
        return "delete";
      case "D":
        this.#space = this.#space.slice(firstEnd + 1);
        return firstEnd < 0 ? "delete" : "restart";
      case "c":
        if (instruction.rangeStart === undefined || instruction.isNegated) await this.#print(argument);
        return "delete";
      case "q":
      case "Q":
        [this.hasQuit, this.#hasLineEnd] = [true, true];
        if (argument) this.#process.status = Number(argument);
        return letter === "q" ? "print" : "delete";
      case "n":
      case "N":
        if (!(await this.#peek())) return "print";
        if (letter === "n") await this.#printByDefault();
        await this.#flushAppended();
        return void (this.#space =
          letter === "n" ? ((await this.#read()) ?? "") : joined(this.#space, (await this.#read()) ?? ""));
    }
  }

  #substitute(substitution: NonNullable<Instruction["substitution"]>): boolean {
    const { replacement, first, isGlobal } = substitution;
    const { meter } = this.#process;
    const regex = this.#regex(substitution);
    const expand = (match: Match): string => {
      let [result, lasting, once] = ["", "E", "E"];
      const inCase = (text: string, mode: string): string =>
        mode === "E" ? text : /u/i.test(mode) ? upperCase(text) : text.toLowerCase();
      for (const token of replacement) {
        const escaped = token === "&" ? "0" : token.startsWith("\\") ? token.slice(1) : "";
        if (/^[cdo]$/.test(escaped)) throw unsupported(`sed: ${token} in a replacement`);
        if (Number(escaped) > regex.groupCount)
          throw new Failure(`invalid reference ${token} on \`s' command's RHS`, 1);
        if (/^[ULE]$/.test(escaped)) lasting = escaped;
        else if (/^[ul]$/.test(escaped)) once = escaped;
        else {
          const literal = /^([afnrtv]|x..)$/.test(escaped) ? unescape(token, "echo", meter) : escaped || token;
          const text = inCase(/^\d$/.test(escaped) ? (match.group(Number(escaped)) ?? "") : literal, lasting);
          meter.charge(40 + text.length / 4);
          result = concat(result, once === "E" ? text : text.replace(/^./su, (char) => inCase(char, once)), meter);
          if (text !== "") once = "E";
        }
      }
      return result;
    };
    const { text, count } = regex.replace(this.#space, expand, first, isGlobal ? Infinity : first);
    this.#space = text;
    this.#hasReplaced ||= count > 0;
    return count > 0;
  }
}

export async function sed(process: Process): Promise<void> {
  const options = new Options(
    process,
    "n|quiet|silent e|expression= f|file= E|r|regexp-extended i|in-place? s|separate z|null-data u|unbuffered",
  );
  const { files, meter } = process;
  const { operands } = options;
  const scripts = options.has("e", "f") ? [] : operands.splice(0, 1);
  for (const [option, value] of options.given) {
    if (option === "e" || option === "f")
      scripts.push(meter.keep(option === "e" ? value : chomp(await process.read(value))));
  }
  if (scripts.length === 0) throw new Failure("a script is required");
  process.dependOnLocale();
  // Escaped bytes, such as those of a byte order mark, may make up characters.
  const script = process.inLocale(
    replaceEach(join(scripts, "\n"), /((?:\\x[89a-fA-F][\da-fA-F]){1,99})|\\./g, meter, ([escape, bytes]) => {
      const text = bytes && process.inLocale(unescape(bytes, "echo", meter));
      return text && !hasRawBytes(text) ? text : escape;
    }),
  );
  if (/^#n(\n|$)/.test(script)) options.given.push(["n", ""]);
  const editor = new Editor(process, parse(script, process), options);
  await editor.openFiles();
  process.failureStatus = 2;
  const suffix = options.get("i");
  if (suffix === undefined && (!options.has("s") || operands.length === 0)) return editor.edit(options.operandsOr("-"));
  if (/[*/]/.test(suffix ?? "")) throw unsupported(`sed -i${suffix}`);
  await process.forEach(operands, async (path) => {
    if (editor.hasQuit) return;
    if (suffix === undefined) return editor.edit([path]);
    const { mode, isFile } = await files.existing(path, { follow: true });
    if (!isFile) throw new Failure(`couldn't edit ${path}: not a regular file`, 4);
    const text = await Capture.all(meter, (output) => editor.edit([path], output));
    // The result is a new file, even where there was a link. It is written first, so that a full disk loses nothing.
    const fresh = childPath(posix.dirname(path), `sed${crypto.randomUUID()}`);
    await files.setAttributes(await files.writeFile(fresh, encode(text)), { mode });
    if (suffix) await files.move(path, path + suffix);
    await files.move(fresh, path);
  });
}
