// What time, and the fate of its runs, do to a deployment. No I/O.

import { timestamp } from "../core/events/session-view.ts";
import type { RunEnding } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import { type DeploymentRun, LastingError, type RunError } from "../protocol/deployment-runs.ts";
import type { Deployment } from "../protocol/deployments.ts";
import type { ApiError } from "../protocol/errors.ts";
import { newId } from "../protocol/ids.ts";
import { latestSlot } from "./cron.ts";
import { awaitNextSlot, pause, withBelay } from "./definition.ts";

/** A deployment and one of its runs, which are stored in one transaction. */
export interface Move {
  deployment: Deployment;
  run: DeploymentRun;
}

export function isDue({ belay }: Deployment, now: number): boolean {
  return belay.next_slot_at !== null && Date.parse(belay.next_slot_at) <= now;
}

export function isOpen({ belay }: DeploymentRun): boolean {
  return belay.status === "starting" || belay.status === "running";
}

/** Its session's id is settled here, before the session exists, so every try to start it starts the same one. */
export function newRun(deployment: Deployment, trigger: DeploymentRun["trigger_context"], now: number): DeploymentRun {
  return {
    type: "deployment_run",
    id: newId("drun"),
    created_at: timestamp(now),
    deployment_id: deployment.id,
    agent: deployment.agent,
    trigger_context: trigger,
    session_id: newId("sesn"),
    error: null,
    belay: { status: "starting", message: null, ended_at: null, key_id: deployment.belay.key_id, merged_from: null },
  };
}

function withoutSession(run: DeploymentRun, status: "failed" | "skipped", error: RunError, now: number): DeploymentRun {
  const belay = { ...run.belay, status, message: error.message, ended_at: timestamp(now) };
  return { ...run, session_id: null, error, belay };
}

/** Takes all the slots that are due as one. Null if none is. `open` are the runs that have not ended. */
export function takeSlot(deployment: Deployment, open: DeploymentRun[], now: number): Move | null {
  const { schedule, belay } = deployment;
  if (!schedule || belay.next_slot_at === null || !isDue(deployment, now)) return null;
  const slot = timestamp(latestSlot(schedule, Date.parse(belay.next_slot_at), now));
  const fresh = newRun(deployment, { type: "schedule", scheduled_at: slot }, now);
  const run = slot === belay.next_slot_at ? fresh : withRun(fresh, { merged_from: belay.next_slot_at });
  const taken = awaitNextSlot(withBelay(deployment, { last_slot_at: slot }), now);

  if (open.length < (belay.overlap === "skip" ? 1 : LIMITS.openRuns)) return { deployment: taken, run };
  const blockers = open.length === 1 ? `The run ${open[0]?.id} was` : `${open.length} runs were`;
  const error = { type: "session_rate_limited_error", message: `${blockers} still going.` } as const;
  return { deployment: taken, run: withoutSession(run, "skipped", error, now) };
}

function withRun(run: DeploymentRun, fields: Partial<DeploymentRun["belay"]>): DeploymentRun {
  return { ...run, belay: { ...run.belay, ...fields } };
}

export function started({ deployment, run }: Move, now: number): Move {
  const { schedule } = deployment;
  const counts = schedule && run.trigger_context.type === "schedule";
  return {
    deployment: counts ? { ...deployment, schedule: { ...schedule, last_run_at: timestamp(now) } } : deployment,
    run: withRun(run, { status: "running", key_id: deployment.belay.key_id }),
  };
}

export function ended({ deployment, run }: Move, ending: RunEnding, now: number): Move {
  return tally({ deployment, run: withRun(run, { ...ending, ended_at: timestamp(now) }) }, now);
}

export function notStarted({ deployment, run }: Move, error: RunError, now: number): Move {
  return tally({ deployment, run: withoutSession(run, "failed", error, now) }, now);
}

/** Counts a run that has ended, and pauses a schedule that keeps failing. Whoever runs one by hand sees how it went. */
function tally({ deployment, run }: Move, now: number): Move {
  const { status, message } = run.belay;
  if (run.trigger_context.type === "manual" || status === "cancelled") return { deployment, run };
  const failures = status === "failed" ? deployment.belay.consecutive_failures + 1 : 0;
  const counted = withBelay(deployment, { consecutive_failures: failures });
  const lasting = LastingError.safeParse(run.error?.type).data;
  if (!lasting && failures < LIMITS.failedRuns) return { deployment: counted, run };
  const why = lasting ? message : `${failures} runs in a row failed. The last: ${message}`;
  return { deployment: pause(counted, { type: "error", error: { type: lasting ?? "unknown_error" } }, why, now), run };
}

const REFUSALS: [RegExp, LastingError][] = [
  [/^agent: \S+ is archived/, "agent_archived_error"],
  [/^environment_id: \S+ is archived/, "environment_archived_error"],
  [/^vault_ids: \S+ is archived/, "vault_archived_error"],
  [/\.memory_store_id: .*\barchived/, "memory_store_archived_error"],
  [/There is no environment /, "environment_not_found_error"],
  [/There is no vault /, "vault_not_found_error"],
  [/There is no file /, "file_not_found_error"],
  [/There is no skill /, "skill_not_found_error"],
  [/There is no memory.store /, "session_resource_not_found_error"],
];

/** Gives the refusal to start a session the SDK's name for it. */
export function runErrorOf({ message }: ApiError): RunError {
  const [, type] = REFUSALS.find(([pattern]) => pattern.test(message)) ?? [];
  return { type: type ?? "session_creation_rejected_error", message };
}
