// What clients were told, and the checks that hold a session to it. Only storage is read, so no object wakes.

import assert from "node:assert/strict";
import type { Log } from "../../src/core/log/log.ts";
import { threadStatus } from "../../src/core/log/phase.ts";
import { workspaceAt } from "../../src/core/log/read.ts";
import { statusOf } from "../../src/core/log/state.ts";
import { subagentsOf } from "../../src/core/log/tasks.ts";
import { createWorkspaceStore } from "../../src/sandbox/workspace/store.ts";
import { pointAfter } from "../../src/wire/anthropic/events/cursors.ts";
import { project } from "../../src/wire/anthropic/events/encode.ts";
import { textOf } from "../world/world.ts";
import { checkJobs, finishedJob } from "./jobs.ts";

const tokensIn = (text: string) => text.match(/\bt\d+[ab]?\b/g) ?? [];

export class Witness {
  /** The lines that the ledger file must have now. */
  owed = new Set<string>();
  /** The same just after each event, by the event's place. */
  readonly owedAt = new Map<string, Set<string>>();
  /** The ids of the inputs that were accepted. */
  readonly accepted: string[] = [];
  /** What the provider has billed for the session. */
  billedUsd = 0;
  readonly #calls = new Map();
  /** Events whose files have not been checked. */
  #unchecked = [];
  #checkedEvents = 0;
  #checkedLog?: Log;
  #checkedLayer?: string;
  readonly host;
  readonly parent?: Witness;

  constructor(host, parent?: Witness) {
    this.host = host;
    this.parent = parent;
  }

  get log(): Log {
    return this.host.storedLog;
  }

  /** Whether the session exists for clients. */
  get isLive() {
    const { log } = this;
    return !log.isEmpty && !log.state.deleted && !log.state.copying;
  }

  /** The events of that type that were seen, without those that a fork copied. */
  own(type: string) {
    const { seen } = this.host;
    return seen
      .slice(seen.findLastIndex((event) => event.type === "belay.forked") + 1)
      .filter((event) => event.type === type);
  }

  /** Whether anything has been stored or seen since this was last asked. */
  hasChanged() {
    const { log, host } = this;
    const hasChanged = log !== this.#checkedLog || host.seen.length > this.#checkedEvents;
    this.#checkedLog = log;
    return hasChanged;
  }

  owe(tokens: string[]) {
    this.owed = new Set([...this.owed, ...tokens]);
  }

  see(event) {
    if (event.type === "agent.tool_use" || event.type === "agent.custom_tool_use") this.#calls.set(event.id, event);
    const job = finishedJob(event, this.host.seen);
    if (job) {
      this.owe(tokensIn(job));
      this.#unchecked.push(event);
    } else if (event.type === "agent.tool_result" && !event.is_error && !textOf(event).includes("as the job")) {
      const { name, input } = this.#calls.get(event.tool_use_id);
      if (name === "bash") this.owe(tokensIn(/append ledger \w+/.exec(input.command)[0]));
      if (name === "read") this.owe(tokensIn(event.content[0].text));
      this.#unchecked.push(event);
    }
    if (event.type === "belay.rewound") this.owed = this.owedAt.get(placeOf(event.to_event_id)) ?? new Set();
    if (event.type === "belay.forked") this.owe(this.parent.owedAt.get(placeOf(event.parent_event_id)));
    if (event.type === "belay.rewound") this.#unchecked.push(event);
    this.owedAt.set(placeOf(event.id), this.owed);
  }

  /** With no alarm, work that a kill cut off would wait for a client. */
  checkAlarm() {
    if (["running", "rescheduling"].includes(statusOf(this.log.state)))
      assert.notEqual(this.host.alarmAt, null, "A session that has work has no alarm.");
  }

  /** The lines of the ledger file, now or just after an event. */
  async ledger(eventId?: string) {
    const { log, host } = this;
    const { layers } = eventId ? workspaceAt(log, pointAfter(log, eventId, "at").seq) : log.state.workspace;
    const store = createWorkspaceStore({ bucket: host.world.bucket, database: host.database, sessionId: host.id });
    try {
      return tokensIn(await (await store.read(layers, { path: "ledger" })).text());
    } catch (error) {
      assert.equal(error.code, "not_found", `Files cannot be read: ${error.message}`);
      return [];
    }
  }

  async checkSafety() {
    if (!this.isLive) return;
    this.#checkEvents();
    for (const event of this.#unchecked.splice(0)) {
      const lines = await this.ledger(event.id);
      assertHolds(lines, this.owedAt.get(placeOf(event.id)));
      // A fork also shows its parent's rewinds, whose targets it may not have.
      if (this.host.seen.some(({ id }) => id === event.to_event_id))
        assert.deepEqual(lines, await this.ledger(event.to_event_id), "A rewind missed its files.");
    }
    await this.#checkInstant();
    // A rewind that nobody has seen yet takes files away by right.
    const { rewoundSeq } = this.log.state;
    const rewinds = this.host.seen.filter(({ type }) => type === "belay.rewound");
    const seenSeq = rewinds.length > 0 ? pointAfter(this.log, rewinds.at(-1).id, "").seq : 0;
    if (rewoundSeq === seenSeq) assertHolds(await this.ledger(), this.owed);
  }

  /** Each file that was being moved has exactly one name in the newest checkpoint. */
  async #checkInstant() {
    const { log, host } = this;
    const { layers } = log.state.workspace;
    if (layers.at(-1)?.sha256 === this.#checkedLayer) return;
    this.#checkedLayer = layers.at(-1)?.sha256;
    const store = createWorkspaceStore({ bucket: host.world.bucket, database: host.database, sessionId: host.id });
    const files = await Array.fromAsync(store.files(layers, "/workspace")).catch((error) =>
      assert.fail(`Files cannot be read: ${error.message}`),
    );
    const list = files.find(({ path }) => path.endsWith("/juggled"));
    for (const token of list ? tokensIn(await new Response(list.open()).text()) : []) {
      const names = files.filter(({ path }) => path.endsWith(`-${token}`));
      assert.equal(names.length, 1, "A checkpoint is not one instant of the disk.");
    }
  }

  #checkEvents() {
    const { log, host } = this;
    const entries = [...log.read({ from: 1 })];
    const stored = entries.flatMap((entry) => project(log, entry)).map(({ event }) => event);
    const from = this.#checkedEvents;
    assert.deepEqual(stored.slice(from, host.seen.length), host.seen.slice(from), "An event that was seen is lost.");
    this.#checkedEvents = host.seen.length;
    const ids = new Set(stored.map(({ id }) => id));
    assert.ok(
      this.accepted.every((id) => ids.has(id)),
      "An accepted input is lost.",
    );

    const allowed = new Set(
      stored.flatMap((event) =>
        (event.evaluated_permission ?? event.result) === "allow" ? [placeOf(event.tool_use_id ?? event.id)] : [],
      ),
    );
    const started = entries.filter(({ record }) => record.type === "call.started");
    assert.ok(
      started.every(({ record }) => allowed.has(record.call)),
      "A call was started with no approval.",
    );

    let interrupted = false;
    for (const { record } of entries) {
      if (record.type === "interrupt.received") interrupted ||= record.effective;
      if (record.type === "model.finished") interrupted = false;
      assert.ok(!interrupted || record.type !== "call.started", "A call was started after an interrupt.");
    }
  }

  /** Once the faults have stopped and the session has come to rest. */
  checkFinished(sent: string[]) {
    const { seen } = this.host;
    const { threads } = this.log.state;
    assert.deepEqual(threads[0].queue, [], "An accepted message was never read.");
    assert.ok(
      threads.every((thread) => threadStatus(thread) === "idle") && subagentsOf(this.log.state).length === 0,
      "A subagent did not finish.",
    );
    checkJobs(seen, sent);
    for (const [id, { input }] of this.#calls) {
      const results = seen.filter((event) => (event.tool_use_id ?? event.custom_tool_use_id) === id && event.content);
      const inherited = this.parent && results.length === 0 && seen.some(({ type }) => type === "belay.rewound");
      assert.ok(results.length === 1 || inherited, `A call has ${results.length} results.`);
      const [post] = /(?<=^[^&]*post )[^;]+/.exec(input.command ?? "") ?? [];
      if (sent.includes(`POST ${post}`) && /outcome unknown/i.test(results[0] ? textOf(results[0]) : "")) {
        assert.ok(textOf(results[0]).includes(post), "An unknown outcome does not list its request.");
      }
    }
  }

  storedKeys(): string[] {
    return [...this.log.read({ from: 1, types: ["checkpoint.saved"] })].map(({ record }) => record.layer.key);
  }
}

function placeOf(eventId: string) {
  return eventId.slice(-9);
}

function assertHolds(lines: string[], owed: Set<string>) {
  assert.deepEqual([...owed.difference(new Set(lines))], [], "Acknowledged files are lost.");
  assert.equal(new Set(lines).size, lines.length, "A change to a file was made twice.");
}
