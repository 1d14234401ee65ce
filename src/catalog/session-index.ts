import type { IndexRow } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import type { Approval } from "../protocol/approvals.ts";
import { jsonBytes } from "../protocol/fields.ts";
import type { SessionPage, SessionStatus } from "../protocol/sessions.ts";
import { bodyColumns, select, transact } from "./d1.ts";
import { conditionsOf, type ListFilter, type PageRequest, readTwoWayPage } from "./pages.ts";

/** A row that D1 refuses would leave the session's entry stale. The rest are listed as these are answered. */
function fitting(approvals: Approval[], roomBytes: number): Approval[] {
  let bytes = 0;
  return approvals.filter((approval) => (bytes += jsonBytes(approval) + ",".length) <= roomBytes);
}

/** Safe to repeat and to reorder: an older revision is ignored, and so is any of a deleted session. */
export async function indexSession(db: D1Database, { session, approvals, revision }: IndexRow): Promise<void> {
  const sql = `
    INSERT INTO sessions (id, created_at, revision, archived, status, agent_id, agent_version, body_bytes, body, approvals)
    SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, nullif(?10, '[]')
    WHERE NOT EXISTS (SELECT 1 FROM deleted_sessions WHERE id = ?1)
    ON CONFLICT (id) DO UPDATE SET revision = ?3, archived = ?4, status = ?5, body_bytes = ?8, body = ?9,
      format = excluded.format, approvals = excluded.approvals
    WHERE revision < ?3`;
  const { id, created_at, archived_at, status, agent } = session;
  const columns = [id, Date.parse(created_at), revision, Number(archived_at !== null), status, agent.id, agent.version];
  const [bytes, body] = bodyColumns(session);
  await transact(db, [[sql, ...columns, bytes, body, JSON.stringify(fitting(approvals, LIMITS.rowBytes - bytes))]]);
}

export async function unindexSession(db: D1Database, id: string): Promise<void> {
  const now = Date.now();
  const forget =
    "DELETE FROM deleted_sessions WHERE id IN (SELECT id FROM deleted_sessions WHERE deleted_at <= ? LIMIT ?)";
  await transact(db, [
    [forget, now - LIMITS.deletedSessionMs, LIMITS.prunedDeletions],
    ["INSERT OR IGNORE INTO deleted_sessions (id, deleted_at) VALUES (?, ?)", id, now],
    ["DELETE FROM sessions WHERE id = ?", id],
    ["DELETE FROM repository_tokens WHERE session_id = ?", id],
  ]);
}

export async function wasDeleted(db: D1Database, id: string): Promise<boolean> {
  return (await select(db, "SELECT 1 FROM deleted_sessions WHERE id = ?", id)).length > 0;
}

interface SessionQuery extends ListFilter, PageRequest {
  order: "asc" | "desc";
  agent: { id: string; version: number | undefined } | undefined;
  memoryStoreId?: string | undefined;
  deploymentId?: string | undefined;
  /** Empty means any. */
  statuses: SessionStatus[];
}

export function listSessions(db: D1Database, query: SessionQuery): Promise<SessionPage> {
  const { order, agent, memoryStoreId, statuses } = query;
  const conditions = conditionsOf(query);
  if (agent) conditions.push(["agent_id = ?", agent.id]);
  if (agent?.version) conditions.push(["agent_version = ?", agent.version]);
  if (memoryStoreId) {
    const stores = "SELECT value ->> 'memory_store_id' FROM json_each(body, '$.resources')";
    conditions.push([`? IN (${stores})`, memoryStoreId]);
  }
  if (query.deploymentId) conditions.push(["json_extract(body, '$.deployment_id') = ?", query.deploymentId]);
  if (statuses.length > 0) conditions.push(["status IN (SELECT value FROM json_each(?))", JSON.stringify(statuses)]);
  return readTwoWayPage(db, { table: "sessions", sortColumn: "created_at", order, conditions }, query);
}
