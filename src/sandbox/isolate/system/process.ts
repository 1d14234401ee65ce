import type { MemoryDisk } from "../memory-disk.ts";
import { Failure } from "./errors.ts";
import { type Descriptors, Files } from "./files.ts";
import { COST, type Meter } from "./meter.ts";
import { Regexes } from "./regex.ts";
import { CHUNK_CHARS, Stream } from "./streams.ts";
import { decode, encode, isByteLocale, toLocaleBytes } from "./text.ts";

/** Returns the exit code, or nothing for `process.status`. */
export type Program = (process: Process) => Promise<number | void>;

export type Send = (request: Request) => Promise<Response>;

/** What all processes of one call share. */
export interface System {
  disk: MemoryDisk;
  gateway: Send;
  /** Finds a program or a script, runs it, and returns its exit code. */
  launch(command: readonly string[], setting: Setting): Promise<number>;
  /** Ends the call, from a process that nothing awaits. */
  abort(cause: unknown): void;
}

/** What a process inherits. */
export interface Setting {
  system: System;
  directory: string;
  environment: ReadonlyMap<string, string>;
  descriptors: Descriptors;
  meter: Meter;
}

const CLOSED = new Stream({});

/** One run of a program or a builtin. Its standard output is buffered until it waits, warns or ends. */
export class Process {
  readonly name: string;
  readonly args: readonly string[];
  readonly setting: Setting;
  readonly meter: Meter;
  readonly files: Files;
  readonly regexes: Regexes;
  status = 0;
  /** The exit code of a failure that has none of its own. */
  failureStatus = 1;
  #buffer = "";
  #readsBytes = false;
  #output: Stream | undefined;

  constructor([name = "", ...args]: readonly string[], setting: Setting) {
    this.name = name;
    this.args = args;
    this.setting = setting;
    this.meter = setting.meter;
    this.files = new Files(setting.system.disk, setting.directory, setting.descriptors, setting.meter);
    this.regexes = new Regexes(setting.meter);
  }

  async run(program: Program): Promise<number> {
    await this.attempt(async () => {
      this.status = (await program(this)) ?? this.status;
      await this.flush();
    });
    return this.status;
  }

  stream(descriptor: number): Stream {
    return this.setting.descriptors.get(descriptor) ?? CLOSED;
  }

  async print(text: string): Promise<void> {
    this.#buffer += text;
    await (this.#buffer.length < CHUNK_CHARS ? this.meter.step(COST.item + text.length) : this.flush());
  }

  async flush(): Promise<void> {
    const text = this.#readsBytes ? decode(encode(this.#buffer)) : this.#buffer;
    this.#buffer = "";
    if (text !== "") await (this.#output ?? this.stream(1)).write(text, this.meter);
  }

  /** From now on, `print` writes to this file. */
  async printTo(path: string): Promise<void> {
    await this.flush();
    this.#output = await this.files.openToWrite(path);
  }

  async printError(text: string): Promise<void> {
    await this.flush();
    if (this.setting.descriptors.has(2)) await this.stream(2).write(text, this.meter);
  }

  /** Reports a problem, and goes on. */
  async fail(message: string, status = this.failureStatus): Promise<void> {
    this.status = status;
    await this.printError(`${this.name}: ${message}\n`);
  }

  /** Reports a `Failure` of `work`, and goes on. False if there was one. */
  async attempt(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await this.fail(error.message, error.status);
      return false;
    }
  }

  async forEach(operands: readonly string[], work: (operand: string) => Promise<unknown>): Promise<void> {
    if (operands.length === 0) throw new Failure("missing operand");
    for (const operand of operands) await this.attempt(() => work(operand));
  }

  async open(path: string): Promise<Stream> {
    return path === "-" ? this.stream(0) : this.files.openToRead(path);
  }

  async read(path: string): Promise<string> {
    return (await this.open(path)).readAll(this.meter);
  }

  findCommand(name: string): Promise<string | undefined> {
    return this.files.findCommand(name, this.setting.environment.get("PATH"));
  }

  /** `cat` and `grep` refuse to read what they are writing. */
  checkIsNotOutput({ file, size }: Stream, name: string): void {
    if (size && file === this.stream(1).file) throw new Failure(`${name}: input file is output file`);
  }

  /** With no paths, reads standard input. */
  forEachInput(paths: readonly string[], work: (input: Stream, path: string) => Promise<unknown>): Promise<void> {
    return this.forEach(paths.length > 0 ? paths : ["-"], async (path) => work(await this.open(path), path));
  }

  async *chunks(input: Stream): AsyncGenerator<string> {
    for (let chunk; (chunk = await input.read(this.meter)) !== undefined;) {
      yield chunk;
      if (input.size === undefined) await this.flush();
    }
  }

  /** The next line, including its terminator if it has one. */
  async readLine(input: Stream, end = "\n"): Promise<string | undefined> {
    if (input.isDrained && input.size === undefined) await this.flush();
    const line = await input.readLine(this.meter, end);
    return line && this.inLocale(line);
  }

  /** Call this in a program that counts characters, so that it sees single bytes in the C locale. */
  dependOnLocale(): void {
    this.#readsBytes = isByteLocale(this.setting.environment);
  }

  /** Converts `text` to the locale's characters. `readLine` has done so already. */
  inLocale(text: string): string {
    if (!this.#readsBytes) return text;
    this.meter.charge(4 * text.length);
    this.meter.reserve(2 * text.length);
    return toLocaleBytes(text);
  }

  async *lines(input: Stream, end = "\n"): AsyncGenerator<string> {
    for (let line; (line = await this.readLine(input, end)) !== undefined;) yield line;
  }

  /** Reads all lines, and counts their memory against `meter`. */
  async allLines(input: Stream, meter = this.meter): Promise<string[]> {
    const lines: string[] = [];
    for await (const line of this.lines(input)) lines.push(meter.keep(line));
    return lines;
  }

  async spawn(command: readonly string[], changes: Partial<Setting> = {}): Promise<number> {
    await this.flush();
    return this.setting.system.launch(command, { ...this.setting, ...changes });
  }

  /** The changes to pass to `spawn` to redirect one descriptor. */
  redirected(descriptor: number, stream: Stream): Partial<Setting> {
    return { descriptors: new Map(this.setting.descriptors).set(descriptor, stream) };
  }
}
