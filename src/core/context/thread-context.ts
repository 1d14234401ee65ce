import { lineage } from "../log/lineage.ts";
import type { Log } from "../log/log.ts";
import type { ModelRequest } from "../ports/model.ts";
import { History, HISTORY_RECORDS } from "./history.ts";

/** Keeps one thread's history in memory, so that each request reads only the entries since the last. */
export class ThreadContext {
  readonly #log: Log;
  readonly #thread: number;
  #history: History | null = null;
  #readSeq = 0;

  constructor(log: Log, thread: number) {
    this.#log = log;
    this.#thread = thread;
  }

  request(): ModelRequest {
    const { config, promptSeq, rewoundSeq, seq } = this.#log.state;
    const { id: model, effort } = config.agent.model;
    if (!this.#history || this.#readSeq < Math.max(promptSeq, rewoundSeq)) {
      this.#history = new History({ model, promptSeq });
      this.#readSeq = 0;
    }
    for (const entry of lineage(this.#log, { from: this.#readSeq + 1, to: seq, types: HISTORY_RECORDS })) {
      if (entry.thread === this.#thread) this.#history.add(entry);
    }
    this.#readSeq = seq;
    const cacheKey = `${config.id}-${this.#thread}`;
    return { ...config.prompt, model, effort: effort?.type, cacheKey, messages: this.#history.messages() };
  }

  /** Gives the memory back. The next request reads the log again. */
  release(): void {
    this.#history = null;
  }
}
