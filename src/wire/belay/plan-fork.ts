// What a fork runs with, and who may ask for it.
import { agentsOf, type AgentSpec, rosterOf } from "../../core/agent.ts";
import type { EnvironmentSpec, SessionSpec } from "../../core/config.ts";
import { nullIfMissing, RequestError } from "../../core/errors.ts";
import { isId } from "../../core/ids.ts";
import { jsonBytes } from "../../core/json.ts";
import { ADMIN, requireAccess } from "../../features/keys/access.ts";
import { actorOf, type Caller } from "../../features/keys/caller.ts";
import { LIMITS } from "../../limits.ts";
import type { Store } from "../../store/store.ts";
import { knownModel } from "../anthropic/catalog/agent-definition.ts";
import { getAgent } from "../anthropic/catalog/agents.ts";
import { requireToStart } from "../anthropic/catalog/permissions.ts";
import { currentEnvironment, planAgent, usableEnvironment } from "../anthropic/catalog/start-session.ts";
import { patchSettings } from "../anthropic/schemas/run-settings.ts";
import { decodeAgent } from "../anthropic/translate/agent.ts";
import { decodePlan, type SessionPlan } from "../anthropic/translate/plan.ts";
import { digestOf } from "../planning/environment.ts";
import type { ForkParams } from "./schemas.ts";

/** The parent's spec, with what the request asks for. Throws a 403 if the caller may not have that. */
export async function planFork(
  store: Store,
  caller: Caller,
  parent: SessionSpec,
  params: ForkParams,
): Promise<SessionSpec> {
  const { agent, environment_id } = params;
  const { isAdmin } = actorOf(caller);
  // Added hosts were meant for the parent's environment, so a fork into another one drops them.
  const withoutHosts = { allowed_hosts: null, allow_package_managers: null };
  const settings = environment_id ? patchSettings(parent.settings, withoutHosts) : parent.settings;
  // What an admin gave the parent was given under the rules of its agent, so nobody else takes it to another.
  if (agent) await requireToStart(store, caller, { agent, belay: { ...settings, retention_days: null } });
  const spec: SessionSpec = {
    ...parent,
    settings,
    agent: withChanges(agent ? decodeAgent(await planAgent(store, agent)) : parent.agent, params),
    environment: environment_id ? await usableEnvironment(store, environment_id) : parent.environment,
    origin: !agent || isAdmin ? parent.origin : parent.origin && { ...parent.origin, withoutSecrets: true },
  };
  const problem = isAdmin ? null : await needsAdmin(store, spec, params);
  if (problem !== null) requireAccess(caller, ADMIN, problem);
  return spec;
}

/** The receipt of a fork that release 0.1.0 began has its plan as `/v1` shows it. */
export function asSpec(plan: SessionSpec | SessionPlan): SessionSpec {
  return "budgetUsd" in plan ? plan : decodePlan(plan);
}

/**
 * Only an admin may bring back an agent or an environment that was withdrawn. One that an admin defined for the parent
 * alone goes to the fork only together with the other.
 */
async function needsAdmin(
  store: Store,
  { agent, environment }: SessionSpec,
  params: ForkParams,
): Promise<string | null> {
  for (const { id } of agentsOf(agent)) {
    const saved = await getAgent(store, id).catch(nullIfMissing);
    if (saved?.archived_at) return `Forking a session whose agent is archived (${id})`;
    if (!saved && params.environment_id) return `Taking an agent that is not saved (${id}) to another environment`;
  }
  const isSaved = isId("env", environment.id);
  if (params.agent && (!isSaved || environment.revises))
    return "Taking an environment that is not saved to another agent";
  if (!isSaved || (await isUnchanged(store, environment))) return null;
  return "The session's environment has changed or gone. Forking it with no environment_id";
}

async function isUnchanged(store: Store, environment: EnvironmentSpec): Promise<boolean> {
  const current = await currentEnvironment(store, environment.id);
  return current !== null && digestOf(current) === (environment.revises ?? digestOf(environment));
}

/** The agent's place in its own roster changes with it. */
function withChanges(agent: AgentSpec, { model, system }: ForkParams): AgentSpec {
  const known = model && knownModel("model", model);
  const changes = {
    ...(known && { model: { id: known.id, effort: known.effort?.type } }),
    ...(system !== undefined && { system: system || null }),
  };
  const roster = rosterOf(agent).map((member) => (member.id === agent.id ? { ...member, ...changes } : member));
  const changed = { ...agent, ...changes, subagents: agent.subagents && { ...agent.subagents, roster } };
  if (!system || jsonBytes(changed) <= LIMITS.agentBytes) return changed;
  throw new RequestError(
    "invalid",
    `system: an agent and its roster may be at most ${LIMITS.agentBytes} bytes as JSON.`,
  );
}
