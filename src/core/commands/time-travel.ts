// Fork and rewind. Both go on from a point in the log, with thread and files as they were there.

import { LIMITS } from "../../limits.ts";
import { HISTORY_RECORDS } from "../context/history.ts";
import { NO_SANDBOX, WORKSPACE_RECORDS } from "../log/fold-sandbox.ts";
import { foldThread, NEW_THREAD } from "../log/fold-thread.ts";
import { lineage, workspaceAt } from "../log/lineage.ts";
import type { Log } from "../log/log.ts";
import { type Entry, type Origin, type Point, PRIMARY_THREAD, type RecordType } from "../log/records.ts";
import { NO_USAGE, threadOf, totalsAt } from "../log/state.ts";
import { CLOSED_BY_TIME_TRAVEL, closedByBelay } from "../loop/notices.ts";
import type { ForkPage } from "../ports/session.ts";
import { refuseUnlessIdle } from "./manage-session.ts";

/** What a fork takes from its parent. The rest is about the parent's own sandboxes and settings. */
const INHERITED: readonly RecordType[] = [
  ...HISTORY_RECORDS,
  ...WORKSPACE_RECORDS,
  "messages.dropped",
  "turn.running",
  "turn.idle",
  "call.decided",
  "step.failed",
  "model.started",
  "model.failed",
];

/** The next entries for a fork at the entry `to` that has those before `from`. */
export function forkPage(log: Log, span: { from: number; to: number }): ForkPage {
  const entries: Entry[] = [];
  let bytes = 0;
  for (const entry of lineage(log, { ...span, types: INHERITED })) {
    bytes += entry.bytes;
    const isFull = entries.length >= LIMITS.forkPageEntries || (entries.length > 0 && bytes > LIMITS.pageBytes);
    if (isFull) return { entries, isLast: false };
    entries.push(entry);
  }
  return { entries, isLast: true };
}

/** The stored objects that those entries name. A record that returns to earlier files names no new one. */
export function objectsIn({ entries }: ForkPage): string[] {
  return [...new Set(entries.flatMap(({ record }) => (record.type === "checkpoint.saved" ? [record.layer.key] : [])))];
}

export function adoptPage(log: Log, origin: Origin, { entries, isLast }: ForkPage, now: number): void {
  log.transaction(() => {
    log.adopt(entries);
    if (!isLast) return;
    closeTurn(log, now);
    log.append([{ type: "session.forked", origin }]);
  });
}

/** It ends the sandbox in the log, and leaves it to the caller to destroy it. */
export function rewind(log: Log, to: Point, now: number): void {
  refuseUnlessIdle(log.state, "rewind it");
  const { phase, generation } = log.state.sandbox;
  const history = lineage(log, { from: 1, to: to.seq, types: HISTORY_RECORDS });
  const { contextBytes } = history.reduce((thread, entry) => foldThread(thread, entry, NO_SANDBOX), NEW_THREAD);
  log.transaction(() => {
    if (phase !== "off") log.append([{ type: "sandbox.stopped", generation, reason: "rewound", message: null }]);
    closeTurn(log, now);
    log.append([{ type: "session.rewound", to, workspace: workspaceAt(log, to.seq), contextBytes }]);
  });
}

/** Shows clients the end of all that is open. */
function closeTurn(log: Log, now: number): void {
  const { attempt, calls, queue, status } = threadOf(log.state, PRIMARY_THREAD);
  if (attempt)
    log.append([{ type: "model.failed", start: attempt.start, cause: "interrupt", usage: NO_USAGE, usd: 0 }]);
  log.append(calls.map((call) => closedByBelay(call, CLOSED_BY_TIME_TRAVEL)));
  if (queue.length > 0) log.append([{ type: "messages.dropped", seqs: queue }]);
  if (status === "idle" && calls.length === 0) return;
  log.append([{ type: "turn.idle", stop: "end_turn", waitingCalls: [], totals: totalsAt(log.state, now) }]);
}
