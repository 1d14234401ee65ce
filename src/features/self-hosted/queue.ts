// The queue in D1 only says which session to ask. Each session's log has the truth, and its outbox keeps its rows current.

import { timestamp } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import { newestFirst, type PageRequest } from "../../store/pages.ts";
import { bodyColumns, type Store } from "../../store/store.ts";
import type { QueueStats, Work, WorkPage } from "./schemas.ts";

/** Safe to repeat and to reorder: an older revision is ignored. */
export async function putWork(store: Store, work: Work, revision: number): Promise<void> {
  const sql = `
    INSERT INTO work (namespace, id, environment_id, session_id, created_at, revision, state, body_bytes, body)
    VALUES ($namespace, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
    ON CONFLICT (id) DO UPDATE SET revision = ?5, state = ?6, body_bytes = ?7, body = ?8 WHERE revision < ?5`;
  const { id, environment_id, data, created_at, state } = work;
  await store.select(sql, id, environment_id, data.id, Date.parse(created_at), revision, state, ...bodyColumns(work));
}

export async function removeWork(store: Store, sessionId: string): Promise<void> {
  await store.select("DELETE FROM work WHERE namespace = $namespace AND session_id = ?", sessionId);
}

const QUEUED =
  "FROM work INDEXED BY work_queued WHERE namespace = $namespace AND environment_id = ?1 AND state = 'queued'";

/** The id of the oldest item that no poll has been given in the last `reclaimMs`. */
export async function offerWork(store: Store, environmentId: string, reclaimMs: number): Promise<string | undefined> {
  const sql = `UPDATE work SET offered_at = ?2
    WHERE rowid = (SELECT rowid ${QUEUED} AND offered_at <= ?2 - ?3 ORDER BY created_at LIMIT 1) RETURNING id`;
  const [row] = await store.select<{ id: string }>(sql, environmentId, Date.now(), reclaimMs);
  return row?.id;
}

export async function queueStats(store: Store, environmentId: string): Promise<QueueStats> {
  const sql = `SELECT count(*) AS queued, total(offered_at > ?2) AS pending, min(created_at) AS oldest ${QUEUED}`;
  type Row = { queued: number; pending: number; oldest: number | null };
  const [row] = await store.select<Row>(sql, environmentId, Date.now() - LIMITS.workReclaimMs);
  const { queued = 0, pending = 0, oldest = null } = row ?? {};
  const oldest_queued_at = oldest === null ? null : timestamp(oldest);
  return { type: "work_queue_stats", depth: queued - pending, pending, oldest_queued_at, workers_polling: null };
}

/** Newest first. */
export function listWork(store: Store, environmentId: string, request: PageRequest): Promise<WorkPage> {
  return newestFirst<Work>(store, "work", request, [["environment_id = ?", environmentId]]);
}
