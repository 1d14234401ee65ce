import { LIMITS } from "../../../limits.ts";
import { sleep } from "../../../util/deadline.ts";
import { overLimit } from "./errors.ts";

/** Work is counted, since in production the clock stands still while code runs. A unit is about one character handled. */
export const COST = { item: 20, line: 60, command: 1000, process: 4000, diskAccess: 500 };

/** What an entry of an array or a table takes beside its text. */
export const ITEM_BYTES = 64;

/** One character beyond Latin-1 makes V8 store a text, and every slice of it, with two bytes for each. */
export const CHAR_BYTES = 2;

/** Work between two turns of the event loop, without which no request, timeout or cancellation could arrive. */
const WORK_PER_TURN = 1_000_000;

/** Shared by the calls of one sandbox. */
export interface Memory {
  heldBytes: number;
}

interface Totals {
  memory: Memory;
  heldBytes: number;
  work: number;
  workAtLastTurn: number;
  processes: number;
  /** The pending yield to the event loop. All of the call's processes await it, or one could starve the loop. */
  turn?: Promise<void> | undefined;
}

export function checkLength(chars: number): void {
  if (!(chars <= LIMITS.isolateValueBytes)) throw overLimit(`a value has more than ${LIMITS.isolateValueBytes} bytes`);
}

export function checkDepth(depth: number): void {
  if (depth > LIMITS.isolateDepth) throw overLimit(`calls or data nest more than ${LIMITS.isolateDepth} deep`);
}

/** Counts one part of a call against the limits of the whole. `close` gives back the memory that this part holds. */
export class Meter {
  readonly signal: AbortSignal;
  readonly #totals: Totals;
  #heldBytes = 0;

  static forCall(memory: Memory, signal: AbortSignal): Meter {
    return new Meter({ memory, heldBytes: 0, work: 0, workAtLastTurn: 0, processes: 0 }, signal);
  }

  private constructor(totals: Totals, signal: AbortSignal) {
    this.#totals = totals;
    this.signal = signal;
  }

  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** `kill` stops the new part, and not this one. */
  part(kill?: AbortSignal): Meter {
    return new Meter(this.#totals, kill ? AbortSignal.any([this.signal, kill]) : this.signal);
  }

  /** Counts work without yielding, for synchronous code. */
  charge(units: number): void {
    const totals = this.#totals;
    totals.work += units;
    if (totals.work > LIMITS.isolateWork) throw overLimit(`the command needs over ${LIMITS.isolateWork} units of work`);
    if (totals.work - totals.workAtLastTurn > LIMITS.isolateBurstWork) {
      throw overLimit(`one operation needs over ${LIMITS.isolateBurstWork} units of work`);
    }
  }

  /** Counts work and may yield to the event loop. Every loop whose length a script controls must await this. */
  step(units: number): Promise<void> | undefined {
    this.signal.throwIfAborted();
    this.charge(units);
    const totals = this.#totals;
    if (totals.work - totals.workAtLastTurn < WORK_PER_TURN) return undefined;
    totals.turn ??= sleep(0).then(() => {
      totals.workAtLastTurn = totals.work;
      totals.turn = undefined;
    });
    return totals.turn;
  }

  /** Counts memory in use. A negative count releases it. */
  hold(bytes: number): void {
    this.#heldBytes += bytes;
    this.#totals.heldBytes += bytes;
    this.#totals.memory.heldBytes += bytes;
    if (bytes > 0 && this.#totals.memory.heldBytes > LIMITS.isolateMemoryBytes) {
      throw overLimit(`commands need more than ${LIMITS.isolateMemoryBytes} bytes of memory`);
    }
  }

  /** Counts the memory of one list item, and returns the item. */
  keep(text: string): string {
    this.charge(COST.item);
    this.hold(CHAR_BYTES * text.length + ITEM_BYTES);
    return text;
  }

  /** Fails unless `bytes` are free for a moment. */
  reserve(bytes: number): void {
    try {
      this.hold(bytes);
    } finally {
      this.hold(-bytes);
    }
  }

  /** Gives `work` a part whose memory comes back when it ends. */
  async during<T>(work: (part: Meter) => Promise<T>): Promise<T> {
    const part = this.part();
    try {
      return await work(part);
    } finally {
      part.close();
    }
  }

  /** Runs `work` as one of the call's processes, and closes this meter after it. */
  async asProcess<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (++this.#totals.processes > LIMITS.isolateProcesses) {
        throw overLimit(`more than ${LIMITS.isolateProcesses} processes run at once`);
      }
      await this.step(COST.process);
      return await work();
    } finally {
      this.#totals.processes--;
      this.close();
    }
  }

  close(): void {
    this.hold(-this.#heldBytes);
  }

  /** Ends the call. A refusal can leave parts unclosed, and their memory comes back too. */
  end(): void {
    this.hold(-this.#totals.heldBytes);
    this.#totals.memory = { heldBytes: 0 };
  }
}
