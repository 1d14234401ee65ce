import { LIMITS } from "../../limits.ts";
import type { LogRange } from "../ports/log-store.ts";
import type { Log } from "./log.ts";
import type { Entry } from "./records.ts";

/** As much of a range of the log as one go may look through, however little of it the reader wants. */
export class Scan implements Iterable<Entry> {
  readonly #log: Log;
  readonly #range: LogRange;
  #bytes = 0;
  /** Once it has been read to its end: the seq to go on from, or null if the range has no more. */
  next: number | null = null;

  constructor(log: Log, range: LogRange) {
    this.#log = log;
    this.#range = range;
  }

  /** Counts what the reader had to load beside the entries themselves. */
  count(bytes: number): void {
    this.#bytes += bytes;
  }

  *[Symbol.iterator](): Generator<Entry, void> {
    const { from, descending, to = descending ? 1 : this.#log.state.seq } = this.#range;
    const step = descending ? -1 : 1;
    const last = from + step * Math.min(LIMITS.scanEntries - 1, step * (to - from));
    for (const entry of this.#log.read({ ...this.#range, to: last })) {
      this.#bytes += entry.bytes;
      yield entry;
      if (this.#bytes < LIMITS.scanBytes) continue;
      this.next = entry.seq === to ? null : entry.seq + step;
      return;
    }
    this.next = last === to ? null : last + step;
  }
}
