// What requests do to a deployment. No I/O.

import { timestamp } from "../core/events/session-view.ts";
import { LIMITS } from "../limits.ts";
import type { Deployment, DeploymentCreate, DeploymentUpdate, PausedReason } from "../protocol/deployments.ts";
import { DeploymentState } from "../protocol/deployments.ts";
import { ApiError } from "../protocol/errors.ts";
import { jsonBytes, patched } from "../protocol/fields.ts";
import { patchMetadata } from "../protocol/metadata.ts";
import type { ResourceParams } from "../protocol/resources.ts";
import { patchSettings, SessionSettings } from "../protocol/run-settings.ts";
import { checkSchedule, slotsAfter } from "./cron.ts";

/** A request's fields, once its agent has been pinned to a version. */
type Pinned<Params> = Omit<Params, "agent"> & Pick<Deployment, "agent">;

export function withBelay(deployment: Deployment, fields: Partial<Deployment["belay"]>): Deployment {
  return { ...deployment, belay: { ...deployment.belay, ...fields } };
}

/** Waits for the first slot after `now`. Clocks differ, so that is also after the last slot that was taken. */
export function awaitNextSlot(deployment: Deployment, now: number): Deployment {
  const { schedule, status, archived_at, belay } = deployment;
  const after = belay.last_slot_at === null ? now : Math.max(now, Date.parse(belay.last_slot_at));
  const [next] = schedule && status === "active" && archived_at === null ? slotsAfter(schedule, after, 1) : [];
  return withBelay(deployment, { next_slot_at: next === undefined ? null : timestamp(next) });
}

function withoutToken(resource: ResourceParams): Deployment["resources"][number] {
  if (resource.type !== "github_repository") return resource;
  const { authorization_token: _, ...config } = resource;
  return config;
}

export function defineDeployment(id: string, params: Pinned<DeploymentCreate>, keyId: string, now: number): Deployment {
  const { name, agent, environment_id, initial_events } = params;
  const blank: Deployment = {
    type: "deployment",
    id,
    name,
    agent,
    environment_id,
    initial_events,
    description: null,
    metadata: {},
    resources: [],
    vault_ids: [],
    budget: null,
    async_tools: { type: "disabled" },
    schedule: null,
    status: "active",
    paused_reason: null,
    created_at: timestamp(now),
    updated_at: timestamp(now),
    archived_at: null,
    belay: {
      overlap: "skip",
      key_id: keyId,
      paused_message: null,
      consecutive_failures: 0,
      last_slot_at: null,
      next_slot_at: null,
    },
  };
  return reviseDeployment(blank, params, now);
}

export function reviseDeployment(current: Deployment, params: Pinned<DeploymentUpdate>, now: number): Deployment {
  const { overlap, ...settings } = params.belay ?? {};
  const schedule = params.schedule && { ...params.schedule, last_run_at: current.schedule?.last_run_at ?? null };
  if (schedule) checkSchedule(schedule, now);
  const revised: Deployment = {
    ...current,
    name: params.name ?? current.name,
    description: patched(current.description, params.description, null) || null,
    metadata: patchMetadata(current.metadata, params.metadata),
    agent: params.agent,
    environment_id: params.environment_id ?? current.environment_id,
    initial_events: params.initial_events ?? current.initial_events,
    resources: patched(current.resources, params.resources && params.resources.map(withoutToken), []),
    vault_ids: patched(current.vault_ids, params.vault_ids, []),
    budget: patched(current.budget, params.budget, null),
    schedule: patched(current.schedule, schedule, null),
    updated_at: timestamp(now),
    belay: {
      ...DeploymentState.parse(current.belay),
      ...SessionSettings.parse(patchSettings(SessionSettings.parse(current.belay), params.belay && settings)),
      overlap: patched(current.belay.overlap, params.belay && overlap, "skip"),
    },
  };
  if (jsonBytes(revised) > LIMITS.deploymentBytes) {
    const problem = `a deployment may have ${LIMITS.deploymentBytes} bytes in all. Mount large content as a resource`;
    throw new ApiError(413, `initial_events: ${problem}.`);
  }
  // An update in the moment after a slot must not lose that slot.
  const keepsTimes = JSON.stringify(revised.schedule) === JSON.stringify(current.schedule);
  return keepsTimes ? revised : awaitNextSlot(revised, now);
}

/** Whether the two differ in what runs or when, and not just in their labels. */
export function behavesDifferently(one: Deployment, other: Deployment): boolean {
  const labels = { name: "", description: null, metadata: {}, updated_at: "" };
  return JSON.stringify({ ...one, ...labels }) !== JSON.stringify({ ...other, ...labels });
}

/** Pausing twice keeps the first reason. */
export function pause(deployment: Deployment, reason: PausedReason, message: string | null, now: number): Deployment {
  if (deployment.status === "paused" || deployment.archived_at !== null) return deployment;
  const paused = { ...deployment, status: "paused" as const, paused_reason: reason, updated_at: timestamp(now) };
  return withBelay(paused, { paused_message: message, next_slot_at: null });
}

/** The slots that passed during the pause are not made up for. */
export function unpause(deployment: Deployment, now: number): Deployment {
  if (deployment.status === "active") return deployment;
  const active = { ...deployment, status: "active" as const, paused_reason: null, updated_at: timestamp(now) };
  return awaitNextSlot(withBelay(active, { paused_message: null, consecutive_failures: 0 }), now);
}

/** As in Anthropic's API, an archived deployment's status is `active`. */
export function archive(deployment: Deployment, now: number): Deployment {
  if (deployment.archived_at !== null) return deployment;
  const archived = { ...deployment, archived_at: timestamp(now), updated_at: timestamp(now) };
  return withBelay(
    { ...archived, status: "active", paused_reason: null },
    { paused_message: null, next_slot_at: null },
  );
}

export function deploymentView(deployment: Deployment, now: number): Deployment {
  const { schedule, archived_at } = deployment;
  if (!schedule) return deployment;
  const upcoming = archived_at === null ? slotsAfter(schedule, now, LIMITS.upcomingRuns) : [];
  return { ...deployment, schedule: { ...schedule, upcoming_runs_at: upcoming.map(timestamp) } };
}
