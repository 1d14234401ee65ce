// An event for webhooks commits in D1 with the change that causes it. The next review moves it to the object's outbox.

import { newId } from "../../core/ids.ts";
import { timestamp } from "../../core/json.ts";
import type { Statement, Store } from "../../store/store.ts";
import { type DeploymentEventType, type RunEventType, TENANT, type WebhookEvent } from "../webhooks/schemas.ts";
import type { DeploymentRun, Schedule } from "./schemas.ts";

function insertEvent(deploymentId: string, data: WebhookEvent["data"]): Statement {
  const event: WebhookEvent = { type: "event", id: newId("whe"), created_at: timestamp(Date.now()), data };
  const sql = `
    INSERT INTO deployment_events (namespace, deployment_id, id, body)
    SELECT $namespace, ?, ?, ? WHERE EXISTS (SELECT 1 FROM webhooks WHERE namespace = $namespace)`;
  return [sql, deploymentId, event.id, JSON.stringify(event)];
}

export function announceDeployment(type: DeploymentEventType, id: string): Statement {
  return insertEvent(id, { type, id, deployment_id: id, ...TENANT });
}

/** The event for a pause, an unpause or archiving, if there was one. */
export function announceStatus(before: Schedule, { id, archived_at, status }: Schedule): Statement[] {
  if (archived_at !== before.archived_at) return [announceDeployment("deployment.archived", id)];
  if (status === before.status) return [];
  return [announceDeployment(status === "paused" ? "deployment.paused" : "deployment.unpaused", id)];
}

/** `before` is the run while it was open. After a kill, one write may record both its start and its end. */
export function announceRun(
  before: DeploymentRun,
  { id, deployment_id, session_id, belay }: DeploymentRun,
): Statement[] {
  const types: RunEventType[] = [];
  if (before.belay.status === "starting" && belay.status !== "starting" && session_id !== null) {
    types.push("deployment_run.started");
  }
  if (belay.status === "succeeded" || belay.status === "failed") types.push(`deployment_run.${belay.status}`);
  return types.map((type) => insertEvent(deployment_id, { type, id, deployment_run_id: id, ...TENANT }));
}

/**
 * Moves events from D1 to the object's outbox. `announce` must be durable before D1 is next written, as an object's
 * writes are, and may get an event twice.
 */
export async function moveEventsToOutbox(
  store: Store,
  id: string,
  announce: (event: WebhookEvent) => void,
): Promise<void> {
  const sql = "SELECT format, body FROM deployment_events WHERE namespace = $namespace AND deployment_id = ?";
  const events = await store.selectBodies<WebhookEvent>(sql, id);
  if (events.length === 0) return;
  for (const event of events) announce(event);
  const forget =
    "DELETE FROM deployment_events WHERE namespace = $namespace AND deployment_id = ? AND id IN (SELECT value FROM json_each(?))";
  await store.transact([[forget, id, JSON.stringify(events.map((event) => event.id))]]);
}
