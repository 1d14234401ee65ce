// A chat that sends a trigger messages, some of them again, and gets its replies. Its sessions are like any other.

import assert from "node:assert/strict";
import { answerIn } from "../../src/features/triggers/news.ts";
import type { Schedules } from "../schedules/rig.ts";
import { quoteIn, Triggers } from "../triggers/rig.ts";
import type { Witness } from "./witness.ts";

const THREADS = ["a", "b"];

export class Chat {
  readonly #triggers: Triggers;
  /** Each was acknowledged. */
  readonly #sent: [thread: string, text: string][] = [];
  #trigger;
  readonly rig: Schedules;

  constructor(rig: Schedules) {
    this.rig = rig;
    this.#triggers = new Triggers(rig);
  }

  async prepare(params: object) {
    this.#trigger = await this.#triggers.create({ ...params, instructions: "go", max_working_sessions: 1 });
  }

  /** A delivery may still wait for a client, as for a higher budget. */
  get isQuiet() {
    return (
      this.#trigger.host.database.query("SELECT 1 FROM outbox WHERE topic <> 'later' OR key GLOB 'reply *'").length ===
      0
    );
  }

  get hasWaiting() {
    return this.#trigger.host.database.query("SELECT 1 FROM deliveries WHERE status = 'waiting'").length > 0;
  }

  /** Those that it has asked for. */
  get sessions() {
    return this.#triggers.started;
  }

  act() {
    const { random } = this.rig.world;
    const pick = (items) => items[Math.floor(random() * items.length)];
    const chance = this.#sent.length === 0 ? 0 : random();
    if (chance < 0.25) this.#sent.push([pick(THREADS), `d${this.#sent.length}`]);
    if (chance < 0.4) this.#trigger.say(...(chance < 0.25 ? this.#sent.at(-1) : pick(this.#sent)));
  }

  /** At rest. */
  check(witnesses: Witness[]) {
    const deliveries = this.#trigger.deliveries();
    assert.deepEqual(
      deliveries.map(({ thread, outside_id }) => [thread, outside_id]),
      this.#sent,
      "A delivery is not listed once.",
    );
    const posts = this.#triggers.posts;
    assert.equal(new Set(posts.map(({ id }) => id)).size, posts.length, "A reply was posted twice.");
    assert.deepEqual(
      deliveries.filter(({ status }) => status !== "delivered" && status !== "cancelled"),
      [],
      "A delivery was given up.",
    );

    const threads = [];
    for (const { host, isLive, log } of witnesses) {
      const own = deliveries.filter(({ session_id }) => session_id === host.id);
      // A queued message is shown again, with the same id, when it is read.
      const messages = new Map(
        host.seen.filter(({ type }) => type === "user.message").map((event) => [event.id, event]),
      );
      const heard = [...messages.values()].flatMap((event) => quoteIn(event) ?? []);
      // A session that was deleted can no longer say whether it took the last.
      const isHeard = ({ status, reason, outside_id }) =>
        status === "delivered" || (reason.includes("deleted") && heard.includes(outside_id));
      assert.deepEqual(
        heard,
        own.filter(isHeard).map(({ outside_id }) => outside_id),
        "A delivery is not one message, in order.",
      );
      assert.ok(new Set(own.map(({ thread }) => thread)).size <= 1, "A session has two threads.");
      assert.ok(own.length > 0 || !isLive, "A trigger started a session that no delivery names.");
      if (!isLive) continue;
      threads.push(own[0].thread);
      const answers = [...log.read({ from: 1 })].flatMap((entry) => answerIn(entry) ?? []);
      const posted = posts.filter(({ type, sessionId }) => type === "answer" && sessionId === host.id);
      assert.deepEqual(
        posted.map(({ text }) => text),
        answers,
        "An answer was not posted.",
      );
    }
    assert.equal(new Set(threads).size, threads.length, "A thread has two sessions.");
  }
}
