// What the routes of the work queue ask of a session's object.

import { agentsOf } from "../../core/agent.ts";
import type { SessionConfig } from "../../core/config.ts";
import { noSuchSession, RequestError } from "../../core/errors.ts";
import { timestamp } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import type { Services } from "../../runtime/parts.ts";
import { repeatable } from "../../runtime/rpc.ts";
import { type MetadataPatch, patchMetadata } from "../../store/fields.ts";
import type { WorkerReach } from "../keys/access.ts";
import { memoryStoresOf } from "../memory/state.ts";
import { end, mayBeSecondWorker, open, release, reviewWork } from "./leases.ts";
import type { Heartbeat, Work } from "./schemas.ts";
import { type Approach, isHeld, isSelfHosted, type Item, itemAt, parseWorkId, workId, workView } from "./state.ts";

const NO_HEARTBEAT = "NO_HEARTBEAT";

const SECOND_WORKER =
  "A lost worker of this session may still be running, and only the sessions_token tells workers apart. " +
  "Stop this work item, and pass the next one's secret to its worker.";

export interface WorkAddress {
  environmentId: string;
  workId: string;
}

/** What a worker wants of a session. `id` is that of the skill or the memory store. */
export interface Admission extends Partial<WorkAddress> {
  reach: WorkerReach;
  id: string;
  by: Approach;
  isStream?: boolean;
}

export function noSuchWork(): RequestError {
  return new RequestError("not_found", "The environment has no work item with this id.");
}

function find({ log, clock }: Services, address: WorkAddress): Item {
  if (log.state.config.environment.id !== address.environmentId) throw noSuchWork();
  reviewWork(log, clock.now());
  const item = itemAt(log, parseWorkId(address.workId)?.seq ?? 0);
  if (!item) throw noSuchWork();
  return item;
}

function findLive(session: Services, address: WorkAddress): Item {
  const item = find(session, address);
  if (item.state === "stopped") throw new RequestError("conflict", "The work item is stopped.");
  return item;
}

function view(session: Services, address: WorkAddress): Work {
  return workView(session.log.state, find(session, address));
}

function heartbeatView({ state, lease }: Item, lease_extended: boolean): Heartbeat {
  const ttl_seconds = (lease?.ttlMs ?? LIMITS.workLeaseMs) / 1000;
  return { type: "work_heartbeat", state, lease_extended, last_heartbeat: lease?.beat ?? "", ttl_seconds };
}

/** The heartbeat before the last counts too: only the holder knows it, and sends it again if an answer was lost. */
function holdsLease({ lease }: Item, expected: string | undefined): boolean {
  return expected === undefined || expected === (lease?.beat ?? NO_HEARTBEAT) || expected === lease?.after;
}

function usesSkill({ agent }: SessionConfig, id: string): boolean {
  return agentsOf(agent).some(({ skills }) => skills.some((skill) => skill.id === id));
}

export const WORK_METHODS = {
  retrieveWork: repeatable(view),

  acknowledgeWork: repeatable((session, address: WorkAddress) => {
    if (findLive(session, address).state === "queued") session.log.append([{ type: "work.acknowledged" }]);
    return view(session, address);
  }),

  /** With `isRefused`, another worker holds the lease. */
  renewWork: repeatable((session, address: WorkAddress, asked: { expected?: string; ttlMs?: number; by: Approach }) => {
    const { log, clock } = session;
    const item = find(session, address);
    const isOver = item.state === "stopping" || item.state === "stopped";
    if (isOver || !holdsLease(item, asked.expected)) return { ...heartbeatView(item, false), isRefused: !isOver };
    const last = item.lease?.beat;
    const beat = timestamp(Math.max(clock.now(), last ? Date.parse(last) + 1 : 0));
    const after = asked.expected === NO_HEARTBEAT ? null : (asked.expected ?? null);
    const ttlMs = asked.ttlMs ?? item.lease?.ttlMs ?? LIMITS.workLeaseMs;
    open(log, item, asked.by);
    log.append([{ type: "work.renewed", ttlMs, beat, after, isFirst: last === undefined }]);
    return { ...heartbeatView(find(session, address), true), isRefused: false };
  }),

  stopWork: repeatable((session, address: WorkAddress, asked: { isForced: boolean; isByWorker: boolean }) => {
    const { log, clock } = session;
    const item = findLive(session, address);
    if (asked.isForced) end(log, item, clock.now(), asked.isByWorker);
    else release(log, item);
    return view(session, address);
  }),

  labelWork: repeatable((session, address: WorkAddress, patch: MetadataPatch) => {
    const metadata = patchMetadata(findLive(session, address).metadata, patch);
    session.log.append([{ type: "work.labelled", metadata }]);
    return view(session, address);
  }),

  /** Throws unless the worker may have that now. Returns the id of the item that lets it. */
  admitWorker: repeatable(({ log, clock }, { environmentId, workId: claimed, reach, id, by, isStream }: Admission) => {
    const { config } = log.state;
    if (!isSelfHosted(config) || (environmentId ?? config.environment.id) !== config.environment.id)
      throw noSuchSession();
    reviewWork(log, clock.now());
    const { work: item } = log.state;
    const held = item && isHeld(log.state) ? workId(config.id, item.seq) : null;
    if (!item || held === null || (claimed ?? held) !== held) {
      const code = by === "token" ? "unauthenticated" : "forbidden";
      throw new RequestError(code, "This worker holds no lease on the session. Poll for work, and acknowledge it.");
    }
    const store = memoryStoresOf(log.state).find(({ memory_store_id }) => memory_store_id === id);
    const problem = {
      calls: item.state === "stopping" && "The work item is stopping, so its worker is shown no more calls.",
      // The SDKs' workers would send a result again for minutes after the usual 409.
      results: log.state.archivedAt !== null && "The session is archived, so it takes no result.",
      skill: !usesSkill(config, id) && "The session does not have this skill.",
      memory_read: !store && "The session does not have this memory store.",
      memory_write: store?.access !== "read_write" && "The session may not write to this memory store.",
    }[reach as string];
    if (problem) throw new RequestError("forbidden", problem);
    if (reach !== "calls") return held;
    const read = isStream ? "stream" : "list";
    if (mayBeSecondWorker(item, by, read)) throw new RequestError("forbidden", SECOND_WORKER);
    open(log, item, by, read);
    return held;
  }),
};
