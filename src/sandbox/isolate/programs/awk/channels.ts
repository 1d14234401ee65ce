import { Failure } from "../../system/errors.ts";
import { bytesKeptBy } from "../../system/files.ts";
import { unescape } from "../../system/format.ts";
import { Capture, CHUNK_CHARS, Stream } from "../../system/streams.ts";
import { chomp, concat } from "../../system/text.ts";
import type { AwkState } from "./state.ts";
import { toNumber } from "./values.ts";

const shell = (command: string): string[] => ["/bin/sh", "-c", command];

/** The files and commands that an awk program reads and writes. */
export class Channels {
  readonly #state: AwkState;
  readonly #open = new Map<string, { stream: Stream; close: () => Promise<number> }>();
  #main: Stream | undefined;
  #nextOperand = 1;
  #hasHadFile = false;

  constructor(state: AwkState) {
    this.#state = state;
  }

  /** Does what an operand such as `name=value` says. False if it is no such thing. */
  assign(operand: string): boolean {
    const [, name, value = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(operand) ?? [];
    if (name) this.#state.set(name, { text: this.#state.process.inLocale(unescape(value, "awk", this.#state.meter)) });
    return name !== undefined;
  }

  skipFile(): void {
    this.#main = undefined;
  }

  async nextRecord(): Promise<string | undefined> {
    const state = this.#state;
    for (; (this.#main ??= await this.#nextFile()); this.skipFile()) {
      const record = await this.#read(this.#main);
      if (record === undefined) continue;
      for (const name of ["NR", "FNR"]) state.set(name, toNumber(state.get(name)) + 1);
      return record;
    }
    return undefined;
  }

  /** Fails if the file cannot be read. */
  async readFrom(operator: string, name: string): Promise<string | undefined> {
    const { process, meter } = this.#state;
    const stream = await this.#channel(`r${name}`, async () => {
      if (operator === "<") return { stream: await process.open(name), close: async () => 0 };
      const held = meter.part();
      const capture = new Capture(held);
      const status = await process.spawn(shell(name), process.redirected(1, capture.stream));
      return { stream: Stream.of(capture.text), close: async () => (held.close(), status) };
    });
    return this.#read(stream);
  }

  async writeTo(operator: string, name: string, text: string): Promise<void> {
    const { process, meter } = this.#state;
    if (name === "/dev/stdout" || name === "-") return process.print(text);
    if (name === "/dev/stderr") return process.printError(text);
    const stream = await this.#channel(`w${name}`, async () => {
      if (operator !== "|")
        return { stream: await process.files.openToWrite(name, { append: operator === ">>" }), close: async () => 0 };
      const held = meter.part();
      const capture = new Capture(held);
      // As in awk, what is printed meanwhile stays in the buffer, and may come after this command's output.
      await process.flush();
      const { setting } = process;
      const run = (): Promise<number> =>
        setting.system.launch(shell(name), { ...setting, ...process.redirected(0, Stream.of(capture.text)) });
      return { stream: capture.stream, close: () => run().finally(() => held.close()) };
    });
    await stream.write(text, meter);
  }

  async close(name: string): Promise<number> {
    let status = -1;
    for (const key of [`w${name}`, `r${name}`]) {
      const channel = this.#open.get(key);
      if (!channel) continue;
      this.#open.delete(key);
      this.#state.meter.hold(-this.#bytesFor(key, channel.stream));
      status = await channel.close();
    }
    return status;
  }

  async closeAll(): Promise<void> {
    for (const key of this.#open.keys()) await this.close(key.slice(1));
  }

  #bytesFor(key: string, stream: Stream): number {
    return key.length + CHUNK_CHARS / 16 + bytesKeptBy(stream);
  }

  async #channel(key: string, open: () => Promise<{ stream: Stream; close: () => Promise<number> }>): Promise<Stream> {
    const known = this.#open.get(key);
    if (known) return known.stream;
    const channel = await open();
    this.#state.meter.hold(this.#bytesFor(key, channel.stream));
    this.#open.set(key, channel);
    return channel.stream;
  }

  async #nextFile(): Promise<Stream | undefined> {
    const state = this.#state;
    const start = (name: string): Promise<Stream> => {
      this.#hasHadFile = true;
      state.set("FILENAME", name);
      state.set("FNR", 0);
      return state.process.open(name);
    };
    while (this.#nextOperand < toNumber(state.get("ARGC"))) {
      await state.meter.step(100);
      const operand = state.text(state.table("ARGV").items.get(String(this.#nextOperand++)));
      if (operand === "" || this.assign(operand)) continue;
      if (!(await state.process.files.isFolder(operand))) return start(operand);
      await state.process.fail(`warning: ${operand} is a directory: skipped`, 0);
    }
    return this.#hasHadFile ? undefined : start("-");
  }

  async #read(input: Stream): Promise<string | undefined> {
    const { process, meter } = this.#state;
    const separator = this.#state.setting("RS");
    if (separator.length === 1) {
      const line = await process.readLine(input, separator);
      return line === undefined ? undefined : chomp(line, separator);
    }
    const regex = this.#state.regex(separator || "\n\n+");
    let text = "";
    for (let isEnd = false; !isEnd;) {
      const chunk = await input.read(meter);
      isEnd = chunk === undefined;
      text = concat(text, process.inLocale(chunk ?? ""), meter);
      if (separator === "") text = text.replace(/^\n+/, "");
      const match = regex.findAll(text).find(({ start, end }) => end > start);
      // A separator at the end of a chunk may go on in the next.
      if (!match || (match.end === text.length && !isEnd)) continue;
      input.unread(text.slice(match.end));
      return text.slice(0, match.start);
    }
    return text === "" ? undefined : separator === "" ? chomp(text) : text;
  }
}

export function failsToRead(error: unknown): null {
  if (!(error instanceof Failure)) throw error;
  return null;
}
