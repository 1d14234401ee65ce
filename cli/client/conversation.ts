import type { SpendingLimit } from "../../src/protocol/budget.ts";
import type { Terminal } from "../output/terminal.ts";
import { Transcript } from "../output/transcript.ts";
import type { Api } from "./api.ts";
import { Approver } from "./approver.ts";
import { newestEvent } from "./events.ts";
import { type Outcome, Turn } from "./turn.ts";
import { type Sighting, watch } from "./watch.ts";

type Sent = { type: "user.interrupt" } | { type: "user.message"; content: { type: "text"; text: string }[] };

export const INTERRUPT: Sent = { type: "user.interrupt" };

const WAITING_FOR_JOBS = "Waiting for jobs to end. Ctrl-C leaves them running, and --leave-jobs does not wait.";

export function message(text: string): Sent {
  return { type: "user.message", content: [{ type: "text", text }] };
}

/** Sends to one session and shows what it does, a turn at a time. Between turns it holds no connection. */
export class Conversation {
  readonly sessionId: string;
  readonly approver: Approver;
  /** Whether the user's messages are on screen already, as they are at a prompt. */
  typed = false;
  readonly #api: Api;
  readonly #terminal: Terminal;
  readonly #transcript: Transcript;
  readonly #turn = new Turn();
  #cursor = "start";
  #following: AbortController | undefined;
  #sending: Promise<void> = Promise.resolve();
  #unsent = 0;

  constructor(api: Api, terminal: Terminal, sessionId: string, { followsJobs = false } = {}) {
    this.#turn.followsJobs = followsJobs;
    this.#api = api;
    this.#terminal = terminal;
    this.#transcript = new Transcript(terminal);
    this.sessionId = sessionId;
    this.approver = new Approver(api, terminal, sessionId, this.#turn);
  }

  /** The last bound that paused the session. */
  get limit(): SpendingLimit {
    return this.#turn.limit;
  }

  get busy(): boolean {
    return this.#following !== undefined;
  }

  /** Shows the session's history, and follows it until it is at rest. */
  async catchUp(): Promise<Outcome> {
    const newest = await newestEvent(this.#api, this.sessionId);
    if (newest === undefined) return "end_turn";
    this.#turn.expect(newest.id);
    return this.follow();
  }

  /** Sends `opening`, and shows the session until it is at rest. */
  async follow(...opening: Sent[]): Promise<Outcome> {
    const following = (this.#following = new AbortController());
    // Sends wait for the stream, or the first previews could be missed.
    const connected = Promise.withResolvers<void>();
    this.#sending = connected.promise;
    for (const event of opening) this.send(event);
    const approving = this.approver.serve(following.signal).catch((error: unknown) => following.abort(error));
    try {
      for await (const sighting of watch(this.#api, this.sessionId, this.#cursor, following.signal)) {
        connected.resolve();
        // An event may be the echo of a send whose answer, with the event's id, is still on its way.
        while (this.#unsent > 0) await this.#sending;
        following.signal.throwIfAborted();
        this.#take(sighting);
        const { outcome } = this.#turn;
        if (outcome === undefined || sighting.kind !== "event") continue;
        this.#following = undefined;
        return outcome;
      }
      throw new Error("The stream of events ended.");
    } finally {
      following.abort();
      await approving;
    }
  }

  /** Sends in order, while `busy`. A failure ends `follow`. */
  send(event: Sent): void {
    // An interrupt ends no job, so it must end the wait for one.
    if (event.type === "user.interrupt") this.#turn.followsJobs = false;
    this.#unsent++;
    this.#sending = this.#sending
      .then(() => this.#deliver(event))
      .catch((error: unknown) => this.#following?.abort(error))
      .finally(() => this.#unsent--);
  }

  async #deliver(event: Sent): Promise<void> {
    const { events } = this.#api.sdk.beta.sessions;
    const { data } = await this.#api.call((once) => events.send(this.sessionId, { events: [event] }, once));
    const id = data?.[0]?.id;
    if (id === undefined || event.type !== "user.message") return;
    this.#turn.expect(id);
    if (this.typed) this.#transcript.skipMessage(id);
  }

  get #awaitsJobs(): boolean {
    return this.#turn.caughtUp && this.#turn.awaitsJobs;
  }

  #take(sighting: Sighting): void {
    if (sighting.kind === "connected") return this.approver.whenClear(() => this.#transcript.reconnected());
    this.approver.whenClear(() => this.#transcript.show(sighting.event));
    if (sighting.kind === "preview") return;
    this.#terminal.value(sighting.event);
    const wasWaiting = this.#awaitsJobs;
    this.#turn.see(sighting.event);
    if (this.#awaitsJobs && !wasWaiting) this.#terminal.note(WAITING_FOR_JOBS);
    this.approver.review();
    this.#cursor = sighting.cursor;
  }
}
