// Does something to every session that matches a filter. Each page of the list, and each session, is an item of an
// outbox, so a sweep finishes through any kill, and one session that is out of reach holds up no other.

import { isNotFound } from "../../core/errors.ts";
import type { Author } from "../../core/log/records.ts";
import type { Clock } from "../../core/ports/clock.ts";
import { LIMITS } from "../../limits.ts";
import { Outbox } from "../../runtime/outbox.ts";
import type { ClientOf } from "../../runtime/rpc.ts";
import type { AlarmTask } from "../../runtime/tasks.ts";
import { readPage } from "../../store/pages.ts";
import type { Database } from "../../store/sqlite.ts";
import type { Store } from "../../store/store.ts";
import { closeNamespace, eraseBatch, forgetNamespace, hasSessions } from "../namespaces/erase.ts";
import { buildIds } from "../prepared/rows.ts";
import type { DeploymentEndpoint } from "../runs/object.ts";
import { stopTriggers, triggerIds } from "../triggers/rows.ts";
import { type SessionFilter, sessionListing } from "./filter.ts";
import type { FLEET_METHODS } from "./index.ts";

/** The list trails its sessions, so a sweep looks again after this long, for those that had only just begun to work. */
const SECOND_LOOK_MS = 5000;
/** The waits between a stop's looks. After an outage, a session may take its outbox's longest wait to list itself. */
const STOP_LOOKS_MS = [SECOND_LOOK_MS, 60_000, LIMITS.outboxBackoffMs];
/** Sessions that are asked at once. Cloudflare lets an object wait for six answers. */
const LANES = 6;
/** The wait between two rounds of deleting a namespace. */
const ERASE_ROUND_MS = { least: 1000, most: 600_000 };

type Action =
  | { type: "stop"; by: Author; asOf: number }
  | { type: "relist" }
  | { type: "reviewCaps" }
  | { type: "delete"; by: Author };

/** One round of deleting the namespace, which was asked for at `asOf`. */
interface Erasure {
  by: Author;
  asOf: number;
  round: number;
}

interface Sweep {
  action: Action;
  filter: SessionFilter;
  page?: string;
  /** The wait before each further look. It starts when the last look has ended, so an outage of D1 does not use it up. */
  waitsMs?: number[];
}

export interface SweepPorts {
  store: Store;
  database: Database;
  clock: Clock;
  session: (id: string) => ClientOf<typeof FLEET_METHODS>;
  deployment: (id: string) => DeploymentEndpoint;
}

const ALL: SessionFilter = { includeArchived: true, since: 0, until: Number.MAX_SAFE_INTEGER };

export class Sweeps {
  readonly #ports: SweepPorts;
  readonly #outbox: Outbox;
  readonly task: AlarmTask = { dueAt: () => this.#outbox.dueAt(), run: () => this.#outbox.drain() };

  constructor(ports: SweepPorts) {
    this.#ports = ports;
    this.#outbox = new Outbox(ports.database, ports.clock, (topic, key) => {
      if (topic === "erase") return this.#erase(JSON.parse(key) as Erasure);
      if (topic === "wake") return ports.deployment(key).wakeFor("stop", 0);
      if (topic.endsWith("pages")) return this.#readPage(JSON.parse(key) as Sweep);
      return this.#visit(...(JSON.parse(key) as [Action, string]));
    });
  }

  stop(filter: SessionFilter, by: Author): void {
    const asOf = this.#ports.clock.now();
    this.#enqueue({
      action: { type: "stop", by, asOf },
      filter: { ...filter, until: Math.min(filter.until, asOf), isBusy: true },
      waitsMs: STOP_LOOKS_MS,
    });
  }

  relist(): void {
    this.#enqueue({ action: { type: "relist" }, filter: { ...ALL, isOutdated: true } });
  }

  /** A session that both looks miss asks for its caps by itself. */
  reviewCaps(owner: string): void {
    const { store, clock } = this.#ports;
    const keyId = owner === store.namespace ? undefined : owner;
    const filter: SessionFilter = { ...ALL, until: clock.now(), keyId, isBusy: true };
    this.#enqueue({ action: { type: "reviewCaps" }, filter, waitsMs: [SECOND_LOOK_MS] });
  }

  erase(by: Author): void {
    this.#outbox.enqueue("erase", JSON.stringify({ by, asOf: this.#ports.clock.now(), round: 0 } satisfies Erasure));
  }

  /** Rounds go on, ever further apart, for as long as a request that was under way could still store something. */
  async #erase(erasure: Erasure): Promise<void> {
    const { store, clock } = this.#ports;
    const elapsedMs = clock.now() - erasure.asOf;
    let delayMs = Math.min(Math.max(elapsedMs, ERASE_ROUND_MS.least), ERASE_ROUND_MS.most);
    await closeNamespace(store);
    for (const id of await triggerIds(store)) await this.#ports.deployment(id).wakeFor("erase", 0);
    for (const id of await buildIds(store)) await this.#visit({ type: "delete", by: erasure.by }, id);
    if (await hasSessions(store)) this.#enqueue({ action: { type: "delete", by: erasure.by }, filter: ALL });
    else if (await eraseBatch(store)) delayMs = 0;
    else if (elapsedMs >= LIMITS.namespaceErasureMs) return forgetNamespace(store);
    this.#outbox.enqueue("erase", JSON.stringify({ ...erasure, round: erasure.round + 1 }), delayMs);
  }

  /** Each action has topics of its own, so that a stop never waits behind a long relisting. */
  #enqueue(sweep: Sweep, delayMs = 0): void {
    this.#outbox.enqueue(`${sweep.action.type} pages`, JSON.stringify(sweep), delayMs);
  }

  async #readPage(sweep: Sweep): Promise<void> {
    const { action, filter, page } = sweep;
    if (action.type === "stop" && page === undefined && isByOwner(filter, action.asOf)) {
      const { deploymentId: id, keyId, agentId } = filter;
      for (const trigger of await stopTriggers(this.#ports.store, { id, keyId, agentId }, action.asOf))
        this.#outbox.enqueue("wake", trigger);
    }
    const listing = sessionListing(filter, "desc");
    const { data, next_page } = await readPage<{ id: string }>(this.#ports.store, listing, {
      limit: LIMITS.pageItems,
      page,
    });
    for (const [index, { id }] of data.entries())
      this.#outbox.enqueue(`${action.type} ${index % LANES}`, JSON.stringify([action, id]));
    const [waitMs, ...waitsMs] = sweep.waitsMs ?? [];
    if (next_page !== null) this.#enqueue({ ...sweep, page: next_page });
    else if (waitMs !== undefined) this.#enqueue({ action, filter: laterFilter(sweep), waitsMs }, waitMs);
  }

  async #visit(action: Action, id: string): Promise<void> {
    const session = this.#ports.session(id);
    try {
      if (action.type === "stop") await session.stopAsOf(action.by, action.asOf);
      else if (action.type === "delete") await session.stopAndDelete(action.by);
      else await session[action.type]();
    } catch (error) {
      if (!isNotFound(error)) throw error;
      // A row with no session behind it would keep the namespace for ever.
      if (action.type === "delete")
        await this.#ports.store.select("DELETE FROM sessions WHERE namespace = $namespace AND id = ?", id);
    }
  }
}

/** Whether the filter would also match the next session of a trigger whose id, key and agent fit it. */
function isByOwner(filter: SessionFilter, asOf: number): boolean {
  const { agentVersion, memoryStoreId, statuses = [], state, title, titlePart, metadata = {}, until } = filter;
  const others = [agentVersion, memoryStoreId, state, title, titlePart, ...statuses, ...Object.keys(metadata)];
  return until >= asOf && others.every((value) => value === undefined);
}

/** A later look is for rows that came late, and not for sessions that have got into the filter's state since. */
function laterFilter({ action, filter }: Sweep): SessionFilter {
  const isByState = filter.state !== undefined || Boolean(filter.statuses?.length);
  return action.type === "stop" && isByState ? { ...filter, unchangedSince: action.asOf } : filter;
}
