import { setTimeout as sleep } from "node:timers/promises";
import { ConflictError } from "@anthropic-ai/sdk";
import { showDuration } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { SessionEvent } from "../../src/wire/anthropic/schemas/events.ts";
import { Fault } from "../../src/wire/belay/schemas.ts";
import type { Api } from "../client/api.ts";
import { INTERRUPT, message } from "../client/conversation.ts";
import { Turn } from "../client/turn.ts";
import { type Sighting, watch } from "../client/watch.ts";
import { sessionRoute } from "../client/workspace.ts";
import { textOf } from "../output/transcript.ts";

export const TARGETS = Fault.shape.kill.options;
export type Target = Fault["kill"];

export async function kill(api: Api, sessionId: string, target: Target): Promise<void> {
  await api.post(sessionRoute(sessionId, "faults"), { kill: target });
}

/** Deletes a session, which may be in the middle of a turn. It does not wait for a server that has gone. */
export async function discard(api: Api, sessionId: string): Promise<void> {
  const { sessions } = api.sdk.beta;
  const deadline = performance.now() + LIMITS.cliRequestMs;
  for (;;) {
    try {
      await sessions.delete(sessionId);
      return;
    } catch (error) {
      if (!(error instanceof ConflictError) || performance.now() > deadline) throw error;
    }
    await sessions.events.send(sessionId, { events: [INTERRUPT] });
    await sleep(LIMITS.cliFirstRetryMs);
  }
}

/** A session on the demo model, and all that its client has been told. */
export class DrillSession {
  readonly seen: SessionEvent[] = [];
  /** When each tool result arrived. */
  readonly resultTimes: number[] = [];
  readonly #api: Api;
  readonly #sessionId: string;
  readonly #turn = new Turn();
  readonly #stop: AbortController;
  readonly #sightings: AsyncGenerator<Sighting, never>;

  /** `stop` ends the stream of events, and is used here when a turn takes too long. */
  constructor(api: Api, sessionId: string, stop: AbortController) {
    this.#api = api;
    this.#sessionId = sessionId;
    this.#stop = stop;
    this.#sightings = watch(api, sessionId, "start", stop.signal);
  }

  /** Runs a command as one turn. Resolves to its output, or to an error that says why Belay did not acknowledge it. */
  async run(command: string): Promise<string | Error> {
    const stalled = new Error(`The work did not resume within ${showDuration(LIMITS.drillStepMs / 1000)}.`);
    const timer = setTimeout(() => this.#stop.abort(stalled), LIMITS.drillStepMs);
    try {
      await this.#send(`$ ${command}`);
      return await this.#awaitTurn();
    } finally {
      clearTimeout(timer);
    }
  }

  async #send(text: string): Promise<void> {
    const { events } = this.#api.sdk.beta.sessions;
    const { data = [] } = await this.#api.call((once) =>
      events.send(this.#sessionId, { events: [message(text)] }, { ...once, signal: this.#stop.signal }),
    );
    this.seen.push(...(data as SessionEvent[]));
    for (const { id } of data) this.#turn.expect(id);
  }

  async #awaitTurn(): Promise<string | Error> {
    let outcome: string | Error = new Error("The turn ended with no result.");
    while (this.#turn.outcome === undefined) {
      const { value: sighting } = await this.#sightings.next();
      if (sighting.kind !== "event") continue;
      const { event } = sighting;
      this.seen.push(event);
      this.#turn.see(event);
      if (event.type === "session.error" && outcome instanceof Error) outcome = new Error(event.error.message);
      if (event.type !== "agent.tool_result") continue;
      this.resultTimes.push(performance.now());
      const text = textOf(event.content, "\n");
      outcome = event.is_error ? new Error(text) : text;
    }
    return outcome;
  }
}
