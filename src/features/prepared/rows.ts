// The list of builds in D1. It is what makes sessions that arrive together agree on one.

import { timestamp } from "../../core/json.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import type { Build } from "./schemas.ts";

type Version = Pick<Build, "environment_id" | "version">;

const OF_VERSION = "FROM environment_builds WHERE namespace = $namespace AND environment_id = ?1 AND version = ?2";

function newest({ environment_id, version }: Version, statuses: Build["status"][], order = ""): Statement {
  const sql = `SELECT format, body ${OF_VERSION} AND status IN (SELECT value FROM json_each(?3))
    ORDER BY ${order} created_at DESC, id DESC LIMIT 1`;
  return [sql, environment_id, version, JSON.stringify(statuses)];
}

const parse = ([row]: { body: string }[]): Build | undefined => row && (JSON.parse(row.body) as Build);

export async function newestBuild(store: Store, of: Version, statuses: Build["status"][]): Promise<Build | undefined> {
  return parse(await store.select(...newest(of, statuses)));
}

/** Lists a new build unless the version has one that is `enough`, and returns the one to use. A good one comes first. */
export async function claimBuild(
  store: Store,
  { id, now, ...of }: Version & { id: string; now: number },
  enough: Build["status"][],
): Promise<Build> {
  const times = { created_at: timestamp(now), finished_at: null };
  const build: Build = { type: "environment_build", id, ...of, status: "building", error: null, ...times };
  const insert = `
    INSERT OR IGNORE INTO environment_builds (namespace, environment_id, version, id, status, created_at, body_bytes, body)
    SELECT $namespace, ?1, ?2, ?4, 'building', ?5, ?6, ?7
    WHERE NOT EXISTS (SELECT 1 ${OF_VERSION} AND status IN (SELECT value FROM json_each(?3)))`;
  const [, found] = await store.transact<{ body: string }>([
    [insert, of.environment_id, of.version, JSON.stringify(enough), id, now, ...bodyColumns(build)],
    newest(of, enough, "status = 'ready' DESC,"),
  ]);
  return parse(found?.results ?? []) ?? build;
}

export async function finishBuild(store: Store, id: string, error: string | null, at: number): Promise<void> {
  const body = "json_set(body, '$.status', ?2, '$.error', ?3, '$.finished_at', ?4)";
  const sql = `UPDATE environment_builds SET status = ?2, body = ${body}, body_bytes = length(CAST(${body} AS BLOB))
    WHERE namespace = $namespace AND id = ?1`;
  await store.transact([[sql, id, error === null ? "ready" : "failed", error, timestamp(at)]]);
}

export async function forgetBuild(store: Store, id: string): Promise<void> {
  await store.transact([["DELETE FROM environment_builds WHERE namespace = $namespace AND id = ?", id]]);
}

export async function buildIds(store: Store): Promise<string[]> {
  const rows = await store.select<{ id: string }>("SELECT id FROM environment_builds WHERE namespace = $namespace");
  return rows.map(({ id }) => id);
}
