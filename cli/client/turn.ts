import type { SpendingLimit } from "../../src/protocol/budget.ts";
import type { SessionEvent, StopReason } from "../../src/protocol/events.ts";
import { OpenCalls } from "./open-calls.ts";

export type Outcome = StopReason["type"] | "interrupted" | "terminated";

/** Reads from a session's events, in order, whether it is at rest and why. */
export class Turn {
  readonly calls = new OpenCalls();
  /** The last bound that paused the session. */
  limit: SpendingLimit = "budget";
  #outcome: Outcome | undefined = "end_turn";
  #interrupted = false;
  /** Events known to be in the log and still to come. Any idle before them is old news. */
  readonly #awaited = new Set<string>();
  readonly #queued = new Set<string>();

  /** Undefined while there is more to wait for. */
  get outcome(): Outcome | undefined {
    return this.caughtUp ? this.#outcome : undefined;
  }

  get caughtUp(): boolean {
    return this.#awaited.size === 0;
  }

  expect(eventId: string): void {
    this.#awaited.add(eventId);
  }

  see(event: SessionEvent): void {
    this.#awaited.delete(event.id);
    this.calls.see(event);
    switch (event.type) {
      case "user.message":
        if (event.processed_at === null) this.#queued.add(event.id);
        else this.#queued.delete(event.id);
        // A message does not wake a session that waits for a tool's result.
        if (this.#outcome !== "requires_action") this.#outcome = undefined;
        break;
      case "user.interrupt":
        this.#interrupted = this.#outcome === undefined || this.#outcome === "requires_action";
        if (this.#interrupted) this.#outcome = undefined;
        break;
      case "session.status_running":
        this.#outcome = undefined;
        break;
      case "span.model_request_start":
        this.#interrupted = false;
        break;
      case "session.status_idle":
        this.#outcome = this.#outcomeOf(event.stop_reason);
        break;
      case "belay.limit_reached":
        this.limit = event.limit;
        break;
      // Both leave the session idle, even where the history that they keep ends in the middle of a turn.
      case "belay.forked":
      case "belay.rewound":
        this.#outcome = "end_turn";
        this.#interrupted = false;
        this.#queued.clear();
        break;
      case "session.status_terminated":
      case "session.deleted":
        this.#outcome = "terminated";
        this.#awaited.clear();
        break;
      default:
    }
  }

  #outcomeOf(reason: StopReason): Outcome | undefined {
    // An approval can come from anywhere, and the turn then goes on.
    if (reason.type === "requires_action") return this.calls.asking.length > 0 ? undefined : reason.type;
    if (reason.type === "retries_exhausted" || reason.type === "budget_reached") return reason.type;
    // After any other stop, a queued message starts the next turn by itself.
    if (this.#queued.size > 0) return undefined;
    return this.#interrupted ? "interrupted" : reason.type;
  }
}
