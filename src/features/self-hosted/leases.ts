// When an item is queued, asked to stop, and ended. A call that one worker may have seen is never shown open to the next.

import { settle } from "../../core/commands/manage-session.ts";
import type { Log } from "../../core/log/log.ts";
import { callerOf } from "../../core/log/read.ts";
import { type OpenCall, type SessionState, statusOf } from "../../core/log/state.ts";
import { closedByBelay } from "../../core/notices.ts";
import { awaitsResult } from "../../core/policy/approvals.ts";
import { type Approach, isSelfHosted, type Item, type Read } from "./state.ts";

/** Keeps a worker that gives up each item at once from spinning. */
const REQUEUE_MS = 1000;

const WORKER_LOST =
  "Outcome unknown: the worker was lost before it reported this call's result, and the call was not run again. " +
  "It may have taken effect, or still be running. The next worker has a new shell, and may have other files.";

/** Custom tools count, since a worker may have those too. */
function runnable({ threads }: SessionState): OpenCall[] {
  return threads.flatMap(({ calls }) => calls.filter(awaitsResult));
}

function seenBy(state: SessionState, { openedBy, calls }: Item): OpenCall[] {
  return openedBy.length > 0 ? runnable(state).filter(({ id }) => calls?.includes(id) ?? true) : [];
}

/** When the session no longer needs its item. */
function releaseAt(state: SessionState, item: Item): number {
  if (item.isDismissed || state.archivedAt !== null) return 0;
  if (statusOf(state) !== "idle" || runnable(state).length > 0) return Infinity;
  return Math.max(state.changed.at, item.queuedAt) + state.config.environment.settings.idle_timeout_s * 1000;
}

type Change = { type: "queue" | "release" | "end"; at: number };

/** What happens next to the session's work, unless a request comes first. */
export function nextChange(state: SessionState): Change | null {
  const { work: item } = state;
  if (!isSelfHosted(state.config) || state.deleted) return null;
  if (!item || item.state === "stopped") {
    const isWanted = state.archivedAt === null && (!item || item.isCalledFor || runnable(state).length > 0);
    return isWanted ? { type: "queue", at: (item?.stoppedAt ?? 0) + REQUEUE_MS } : null;
  }
  const until = item.lease?.until ?? Infinity;
  const at = item.state === "stopping" ? Infinity : releaseAt(state, item);
  if (at < until) return { type: "release", at };
  return until === Infinity ? null : { type: "end", at: until };
}

/**
 * Whether this could be a second worker on the item. A request with the key names no worker, but the SDKs' workers open
 * a stream before they read any call, and give up if it is refused. So after such a rival, the first to come is the
 * only one. Nothing gives away a rival that only lists events, so after that the key reads no more calls.
 */
export function mayBeSecondWorker({ rival, openedBy, reads }: Item, by: Approach, read: Read): boolean {
  if (!rival) return false;
  if (by === "token") return rival === "stream" && openedBy.includes("key");
  return (
    rival === "list" || openedBy.includes("token") || (read === "stream" ? reads.includes(read) : reads.length === 0)
  );
}

export function open(log: Log, item: Item, by: Approach, read?: Read): void {
  const isNew = !item.openedBy.includes(by) || (read !== undefined && !item.reads.includes(read));
  if (isNew) log.append([{ type: "work.opened", by, read }]);
}

/** Asks the item's worker to leave. An item that no worker has just ends. */
export function release(log: Log, item: Item): void {
  if (item.state === "queued") log.append([{ type: "work.stopped" }]);
  else if (item.state !== "stopping")
    log.append([{ type: "work.stopping", calls: seenBy(log.state, item).map(({ id }) => id) }]);
}

/** The calls close in the commit that ends the item, and so before the next can be queued. */
export function end(log: Log, item: Item, now: number, hasLeft = false): void {
  const before = log.state;
  log.transaction(() => {
    log.append([{ type: "work.stopped", ...(hasLeft && { hasLeft }) }]);
    if (before.archivedAt !== null) return;
    for (const call of seenBy(before, item)) log.append([closedByBelay(call, WORKER_LOST)], callerOf(log, call.id));
    settle(log, before, now);
  });
}

/** Makes the changes that are due. Each request of a worker begins with it, so that a late alarm extends no lease. */
export function reviewWork(log: Log, now: number): void {
  for (let change = nextChange(log.state); change && change.at <= now; change = nextChange(log.state)) {
    const { work: item } = log.state;
    if (!item || change.type === "queue") log.append([{ type: "work.queued" }]);
    else if (change.type === "release") release(log, item);
    else end(log, item, now);
  }
}
