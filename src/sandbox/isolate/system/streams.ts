import { untilAborted } from "../../../util/deadline.ts";
import type { Inode } from "../memory-disk.ts";
import { Failure, Killed, SIGNALS } from "./errors.ts";
import { COST, type Meter } from "./meter.ts";
import { concat, nextChar } from "./text.ts";

export const CHUNK_CHARS = 32 * 1024;
const LATE_WRITES = 16;

interface Ends {
  /** The next chunk, which is never empty, or undefined at the end. */
  pull?: (meter: Meter) => Promise<string | undefined>;
  push?: (text: string, meter: Meter) => Promise<void>;
  /** Only a regular file that is open for reading has one. */
  size?: number;
  file?: Inode;
}

/** What a file descriptor points at. Processes that share one share its position. */
export class Stream {
  readonly size: number | undefined;
  readonly file: Inode | undefined;
  readonly #ends: Ends;
  #buffer = "";

  constructor(ends: Ends) {
    this.#ends = ends;
    this.size = ends.size;
    this.file = ends.file;
  }

  static of(text: string): Stream {
    const stream = new Stream({ pull: async () => undefined });
    stream.unread(text);
    return stream;
  }

  /** Whether the next read may have to wait. */
  get isDrained(): boolean {
    return this.#buffer === "";
  }

  async read(meter: Meter): Promise<string | undefined> {
    const { pull } = this.#ends;
    if (!pull) throw new Failure("read error: Bad file descriptor");
    const buffered = this.#buffer;
    this.#buffer = "";
    if (buffered !== "") return buffered;
    const chunk = await pull(meter);
    // Bytes that are not UTF-8 are converted one by one.
    await meter.step(COST.line + (chunk?.length ?? 0) * (chunk?.isWellFormed() ? 1 / 4 : 8));
    return chunk;
  }

  unread(text: string): void {
    this.#buffer = text + this.#buffer;
  }

  /** Reads up to and including the next `end`, or all that is left. Undefined at the end of the stream. */
  async readLine(meter: Meter, end = "\n"): Promise<string | undefined> {
    let line = "";
    for (let chunk; (chunk = await this.read(meter)) !== undefined;) {
      const at = chunk.indexOf(end);
      line = concat(line, at < 0 ? chunk : chunk.slice(0, at + end.length), meter);
      if (at < 0) continue;
      this.unread(chunk.slice(at + end.length));
      break;
    }
    await meter.step(COST.line + line.length / 4);
    return line === "" ? undefined : line;
  }

  async readAll(meter: Meter): Promise<string> {
    let text = "";
    for (let chunk; (chunk = await this.read(meter)) !== undefined;) text = concat(text, chunk, meter);
    return text;
  }

  async write(text: string, meter: Meter): Promise<void> {
    const { push } = this.#ends;
    if (!push) throw new Failure("write error: Bad file descriptor");
    await meter.step(COST.line + text.length / 4);
    if (text !== "") await push(text, meter);
  }
}

/** The standard input of a command that is given none. */
export const NO_INPUT = Stream.of("");

/** Keeps what is written to it, and holds that much of `owner`'s memory. */
export class Capture {
  text = "";
  readonly stream: Stream;

  /** All that `work` writes. */
  static all(meter: Meter, work: (output: Stream) => Promise<unknown>): Promise<string> {
    return meter.during(async (held) => {
      const capture = new Capture(held);
      await work(capture.stream);
      return capture.text;
    });
  }

  constructor(owner: Meter) {
    this.stream = new Stream({
      push: async (text, meter) => {
        this.text = concat(this.text, text, meter);
        owner.hold(text.length);
      },
    });
  }
}

/** A writer waits while the pipe is full, and is killed once the reader has gone. */
export class Pipe {
  readonly reader = new Stream({ pull: (meter) => this.#pull(meter) });
  readonly writer = new Stream({ push: (text, meter) => this.#push(text, meter) });
  #waiting = "";
  #hasReader = true;
  #hasWriter = true;
  #lateWrites = 0;
  #changed = Promise.withResolvers<void>();

  closeReader(): void {
    this.#hasReader = false;
    this.#notify();
  }

  closeWriter(): void {
    this.#hasWriter = false;
    this.#notify();
  }

  async #pull(meter: Meter): Promise<string | undefined> {
    while (this.#waiting === "" && this.#hasWriter) await untilAborted(meter.signal, () => this.#changed.promise);
    const chunk = this.#waiting;
    this.#waiting = "";
    this.#notify();
    return chunk === "" ? undefined : chunk;
  }

  async #push(text: string, meter: Meter): Promise<void> {
    for (let at = 0, end; at < text.length; at = end) {
      end = nextChar(text, at + CHUNK_CHARS - 1);
      this.#waiting += text.slice(at, end);
      this.#notify();
      // A real writer whose output fits the pipe usually ends before its reader does, so that much is let through.
      if (!this.#hasReader && ++this.#lateWrites > LATE_WRITES) throw new Killed(SIGNALS.PIPE);
      while (this.#waiting.length > 2 * CHUNK_CHARS) {
        if (!this.#hasReader) throw new Killed(SIGNALS.PIPE);
        await untilAborted(meter.signal, () => this.#changed.promise);
      }
    }
  }

  #notify(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
