import { noSuchPage } from "../../protocol/errors.ts";
import type { Thread, ThreadPage, ThreadQuery } from "../../protocol/threads.ts";
import { threadActiveMs } from "../log/fold-thread.ts";
import type { Log } from "../log/log.ts";
import { parsePlace, place, threadId } from "../log/places.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { threadOf } from "../log/state.ts";
import { agentOf, threadNumbers } from "../log/threads.ts";
import { timestamp, usageView } from "./session-view.ts";

export function threadView(log: Log, index: number, now: number): Thread {
  const { state } = log;
  const thread = threadOf(state, index);
  const archivedAt = thread.archivedAt ?? state.archivedAt;
  const createdAt = index === PRIMARY_THREAD ? state.createdAt : thread.createdAt;
  const totals = { spent: thread.spent, activeMs: threadActiveMs(thread, now), sandboxMs: 0, budget: null };
  const { belay: _, ...usage } = usageView(totals);
  return {
    type: "session_thread",
    id: threadId(state.config.id, index),
    session_id: state.config.id,
    parent_thread_id: index === PRIMARY_THREAD ? null : threadId(state.config.id, PRIMARY_THREAD),
    agent: agentView(log, index),
    status: archivedAt === null ? thread.status : "terminated",
    stats: { active_seconds: usage.active_seconds, duration_seconds: ((archivedAt ?? now) - createdAt) / 1000 },
    usage,
    workflow_run_id: null,
    created_at: timestamp(createdAt),
    updated_at: timestamp(Math.max(createdAt, thread.changedAt)),
    archived_at: archivedAt === null ? null : timestamp(archivedAt),
  };
}

function agentView(log: Log, index: number): Thread["agent"] {
  const { multiagent: _, ...agent } = { multiagent: null, ...agentOf(log.state, index) };
  const created = log.get(threadOf(log.state, index).origin?.seq ?? 0)?.record;
  if (created?.type !== "thread.created" || "roster" in created.role) return agent;
  const { id: _id, version: _version, ...definition } = agent;
  return { ...definition, type: "inline", description: null, ...created.role };
}

/** Oldest first, so the primary thread leads. */
export function listThreads(log: Log, { limit, page, statuses }: ThreadQuery, now: number): ThreadPage {
  const first = page === undefined ? PRIMARY_THREAD : parsePlace(page)?.seq;
  if (first === undefined) throw noSuchPage();
  const data: Thread[] = [];
  for (const index of threadNumbers(log.state).filter((number) => number >= first)) {
    const thread = threadView(log, index, now);
    if (statuses?.length && !statuses.includes(thread.status)) continue;
    if (data.length === limit) return { data, next_page: place(index) };
    data.push(thread);
  }
  return { data, next_page: null };
}
