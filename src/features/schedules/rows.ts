import { RequestError } from "../../core/errors.ts";
import { timestamp } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import { conditionsOf, type ListFilter, type PageRequest, readPage } from "../../store/pages.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import type { DeploymentRun, DeploymentRunPage, Schedule } from "./schemas.ts";

export interface OpenRun {
  run: DeploymentRun;
  /** Failures in a row to reach its session. */
  misses: number;
}

export function putRun(run: DeploymentRun, misses = 0): Statement {
  const sql = `
    INSERT INTO deployment_runs (namespace, id, created_at, deployment_id, misses, body_bytes, body)
    VALUES ($namespace, ?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT (id) DO UPDATE SET misses = ?4, body_bytes = ?5, body = ?6`;
  return [sql, run.id, Date.parse(run.created_at), run.deployment_id, misses, ...bodyColumns(run)];
}

/** Inserts a run and prunes old ones. Recent runs stay, since a webhook or a repeated request may refer to them. */
export function addRun(run: DeploymentRun): Statement[] {
  const prune = `
    DELETE FROM deployment_runs WHERE body ->> '$.belay.ended_at' < ? AND rowid IN (
      SELECT rowid FROM deployment_runs INDEXED BY runs_by_deployment
      WHERE namespace = $namespace AND deployment_id = ? ORDER BY created_at DESC, id DESC LIMIT -1 OFFSET ?)`;
  const cutoff = timestamp(Date.parse(run.created_at) - LIMITS.keptRunMs);
  return [putRun(run), [prune, cutoff, run.deployment_id, LIMITS.keptRuns]];
}

/** Oldest first. */
export async function openRuns(store: Store, deploymentId: string): Promise<OpenRun[]> {
  const sql = `
    SELECT misses, format, body FROM deployment_runs INDEXED BY open_runs
    WHERE namespace = $namespace AND deployment_id = ? AND status IN ('starting', 'running') ORDER BY created_at`;
  const rows = await store.select<{ misses: number; body: string }>(sql, deploymentId);
  return rows.map(({ misses, body }) => ({ misses, run: JSON.parse(body) as DeploymentRun }));
}

export async function getRun(store: Store, id: string): Promise<DeploymentRun> {
  const sql = "SELECT format, body FROM deployment_runs WHERE namespace = $namespace AND id = ?";
  const [run] = await store.selectBodies<DeploymentRun>(sql, id);
  if (!run) throw new RequestError("not_found", `There is no deployment run with the id ${JSON.stringify(id)}.`);
  return run;
}

interface RunQuery extends Omit<ListFilter, "includeArchived">, PageRequest {
  deploymentId: string | undefined;
  hasError: boolean | undefined;
  trigger: DeploymentRun["trigger_context"]["type"] | undefined;
}

/** Newest first. A run is listed once it has its session, or never will. */
export async function listRuns(store: Store, query: RunQuery): Promise<DeploymentRunPage> {
  const { deploymentId, hasError, trigger } = query;
  const conditions: Statement[] = [...conditionsOf({ ...query, includeArchived: true }), ["status <> 'starting'"]];
  if (deploymentId !== undefined) conditions.push(["deployment_id = ?", deploymentId]);
  if (hasError !== undefined) conditions.push(["has_error = ?", Number(hasError)]);
  if (trigger !== undefined) conditions.push(["(scheduled_at IS NULL) = ?", Number(trigger === "manual")]);
  const index = deploymentId === undefined ? undefined : "runs_by_deployment";
  const listing = { table: "deployment_runs", index, sortColumn: "created_at", order: "desc", conditions } as const;
  const { data, next_page } = await readPage<DeploymentRun>(store, listing, query);
  return { data, next_page };
}

export function overdue(store: Store, now: number): Promise<{ namespace: string; id: string }[]> {
  return store.select(
    "SELECT namespace, id FROM deployments WHERE namespace = $namespace AND next_slot_at < ?",
    timestamp(now),
  );
}

declare module "../../store/resources.ts" {
  interface Resources {
    deployment: Schedule;
  }
}
