// A work item is one worker's stay with a session. A session has at most one that is not stopped.

import { isId, parsePlace, place } from "../../core/ids.ts";
import { timestamp } from "../../core/json.ts";
import type { Log } from "../../core/log/log.ts";
import { type Entry, handle, type Handlers, local, typesOf } from "../../core/log/records.ts";
import type { SessionState } from "../../core/log/state.ts";
import { LIMITS } from "../../limits.ts";
import { SELF_HOSTED, type Work, type WorkState } from "./schemas.ts";

/** How a worker came to an item. A token names its item, but the environment's key could be any worker's. */
export type Approach = "token" | "key";

/** How a worker reads the session's events. */
export type Read = "list" | "stream";

export const WORK_RECORDS = {
  "work.queued": local(),
  "work.acknowledged": local(),
  /** A worker has sent a heartbeat, or is about to read the session's calls. */
  "work.opened": local<{ by: Approach; read?: Read }>(),
  /** `beat` names this heartbeat, and `after` the one that its sender knew of. */
  "work.renewed": local<{ ttlMs: number; beat: string; after: string | null; isFirst: boolean }>(),
  "work.labelled": local<{ metadata: Record<string, string> }>(),
  /** Its worker is shown no more calls. It may have the `calls` already. */
  "work.stopping": local<{ calls: string[] }>(),
  /** With `hasLeft`, its worker said so itself. Otherwise the worker may not know yet. */
  "work.stopped": local<{ hasLeft?: true }>(),
};
type WorkRecords = typeof WORK_RECORDS;

declare module "../../core/log/records.ts" {
  interface Records extends WorkRecords {}
}

export interface Item {
  /** That of its `work.queued`. */
  seq: number;
  state: WorkState;
  metadata: Record<string, string>;
  queuedAt: number;
  acknowledgedAt?: number;
  startedAt?: number;
  stopRequestedAt?: number;
  stoppedAt?: number;
  lease?: { ttlMs: number; until: number; beat?: string; after?: string | null };
  /** Empty until its worker may have seen calls. */
  openedBy: Approach[];
  /** In the order in which each was first used. */
  reads: Read[];
  /** Set if an earlier item's worker used the environment's key and may still be running, to how it begins to read. */
  rival?: Read;
  /** Once it is stopping: the only calls that its worker may have seen. */
  calls?: string[];
  /** The session was stopped, which ends this item too. */
  isDismissed?: true;
  /** A message has come since it stopped. */
  isCalledFor?: true;
}

declare module "../../core/log/state.ts" {
  interface SessionState {
    /** The newest work item. */
    work?: Item;
  }
}

const FOLD: Handlers<Item> = {
  "work.acknowledged": (item, { at }) => ({
    ...item,
    state: "starting",
    acknowledgedAt: at,
    lease: { ttlMs: LIMITS.workLeaseMs, until: at + LIMITS.workLeaseMs },
  }),
  "work.opened": (item, { record: { by, read } }) => ({
    ...item,
    openedBy: [...item.openedBy, by],
    reads: read ? [...item.reads, read] : item.reads,
  }),
  "work.renewed": (item, { at, record: { ttlMs, beat, after } }) => ({
    ...item,
    state: "active",
    startedAt: item.startedAt ?? at,
    lease: { ttlMs, until: at + ttlMs, beat, after },
  }),
  "work.labelled": (item, { record }) => ({ ...item, metadata: record.metadata }),
  "work.stopping": (item, { at, record }) => ({ ...item, state: "stopping", stopRequestedAt: at, calls: record.calls }),
  "work.stopped": (item, { at, record }) => ({
    ...item,
    state: "stopped",
    stoppedAt: at,
    rival: record.hasLeft || !item.openedBy.includes("key") ? item.rival : (item.rival ?? item.reads[0] ?? "stream"),
  }),
};

function queued({ seq, at }: Entry, rival?: Read): Item {
  return { seq, state: "queued", metadata: {}, queuedAt: at, openedBy: [], reads: [], rival };
}

export function foldWork({ work }: SessionState, entry: Entry): Partial<SessionState> {
  const { type } = entry.record;
  if (type === "work.queued") return { work: queued(entry, work?.rival) };
  if (!work) return {};
  if (type === "session.stopped") return { work: { ...work, isDismissed: true, isCalledFor: undefined } };
  if (type === "message.received" && work.state === "stopped") return { work: { ...work, isCalledFor: true } };
  return { work: handle(FOLD, work, entry) ?? work };
}

export function isSelfHosted({ environment }: Pick<SessionState["config"], "environment">): boolean {
  return environment.backend?.type === SELF_HOSTED.type;
}

/** Whether a worker has taken the session on. */
export function isHeld({ work }: SessionState): boolean {
  return work?.lease !== undefined && work.state !== "stopped";
}

/** The item that was queued at `seq`, as it is now. */
export function itemAt(log: Log, seq: number): Item | null {
  if (log.state.work?.seq === seq) return log.state.work;
  const first = log.get(seq);
  if (first?.record.type !== "work.queued") return null;
  let item = queued(first);
  for (const entry of log.read({ from: seq + 1, types: typesOf(FOLD) })) {
    item = handle(FOLD, item, entry) ?? item;
    if (item.state === "stopped") break;
  }
  return item;
}

/** An item's id spells out its session and its place in the log, so finding it takes no index. */
export function workId(sessionId: string, seq: number): string {
  return sessionId.replace("sesn_", "work_") + place(seq);
}

export function parseWorkId(id: string): { sessionId: string; seq: number } | null {
  const at = -place(0).length;
  const sessionId = id.slice(0, at).replace("work_", "sesn_");
  const seq = parsePlace(id.slice(at))?.seq ?? 0;
  return isId("sesn", sessionId) && workId(sessionId, seq) === id ? { sessionId, seq } : null;
}

export function workView({ config }: SessionState, item: Item): Work {
  const time = (at: number | undefined): string | null => (at === undefined ? null : timestamp(at));
  return {
    type: "work",
    id: workId(config.id, item.seq),
    environment_id: config.environment.id,
    data: { type: "session", id: config.id },
    state: item.state,
    metadata: item.metadata,
    secret: null,
    created_at: timestamp(item.queuedAt),
    acknowledged_at: time(item.acknowledgedAt),
    started_at: time(item.startedAt),
    latest_heartbeat_at: item.lease?.beat ?? null,
    stop_requested_at: time(item.stopRequestedAt),
    stopped_at: time(item.stoppedAt),
  };
}
