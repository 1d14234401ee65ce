import { LIMITS } from "../../limits.ts";

/**
 * Decides where a stream with no cursor starts. A client that opens its stream and then sends must not get the idle
 * event of an earlier turn. One that sends and then opens must not miss an answer that came quickly. So the latest
 * turn is replayed only while it is new and nobody has seen any of its answer.
 *
 * This is kept in memory: after a restart, streams start at the present.
 */
export class UnseenTurn {
  #turn: { firstSeq: number; answerSeq: number; at: number } | null = null;

  /** The entries from `firstSeq` to `lastSeq` woke an idle session. */
  began(firstSeq: number, lastSeq: number, now: number): void {
    this.#turn = { firstSeq, answerSeq: lastSeq + 1, at: now };
  }

  /** Some client has learnt of the entry `seq`. */
  seen(seq: number): void {
    if (this.#turn && seq >= this.#turn.answerSeq) this.#turn = null;
  }

  /** The first seq for a stream that opens now. */
  streamStart(headSeq: number, now: number): number {
    return this.#turn && now - this.#turn.at <= LIMITS.streamReplayMs ? this.#turn.firstSeq : headSeq + 1;
  }
}
