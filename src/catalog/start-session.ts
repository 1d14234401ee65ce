import { agentsOf } from "../core/log/threads.ts";
import type { RequestIdentity } from "../core/ports/receipts.ts";
import type { SessionPlan } from "../core/ports/session.ts";
import type { Environment } from "../protocol/environments.ts";
import { ApiError } from "../protocol/errors.ts";
import { newId } from "../protocol/ids.ts";
import { patchSettings } from "../protocol/run-settings.ts";
import type { Session, SessionCreate } from "../protocol/sessions.ts";
import type { ForkParams } from "../protocol/time-travel.ts";
import { installedTools } from "../server-tools/installed.ts";
import { checkInstalled } from "../server-tools/offer.ts";
import { withSkillsPinned } from "../skills/references.ts";
import { freezeAgent, knownModel } from "./agent-definition.ts";
import { getAgent } from "./agents.ts";
import { getEnvironment } from "./environments.ts";
import { dropReceipt, once } from "./once.ts";
import { planResources, type ResourceSources } from "./plan-resources.ts";
import { loadResource } from "./resources.ts";
import { withRoster } from "./roster.ts";
import { wasDeleted } from "./session-index.ts";

function frozenEnvironment({ id, archived_at, belay, config }: Environment): SessionPlan["environment"] {
  if (archived_at !== null) throw new ApiError(400, `environment_id: ${id} is archived, so it cannot start a session`);
  return { id, settings: belay, networking: config.networking, packages: config.packages };
}

async function usableVault(db: D1Database, id: string): Promise<string> {
  const { resource } = await loadResource(db, "vault", id);
  if (resource.archived_at === null) return id;
  throw new ApiError(400, `vault_ids: ${id} is archived, so a session cannot use it`);
}

export async function planSession(sources: ResourceSources, params: SessionCreate): Promise<SessionPlan> {
  const { db } = sources;
  const choice = typeof params.agent === "string" ? { type: "agent" as const, id: params.agent } : params.agent;
  const [agent, environment] = await Promise.all([
    getAgent(db, choice.id, choice.version),
    getEnvironment(db, params.environment_id),
  ]);
  if (agent.archived_at !== null) {
    throw new ApiError(400, `agent: ${agent.id} is archived, so it cannot start a session`);
  }
  const frozen = freezeAgent(agent, choice.type === "agent_with_overrides" ? choice : {});
  const whole = await withRoster(frozen, agent.multiagent, getAgent.bind(null, db));
  // A deploy may have taken a tool away since the agent was saved.
  for (const { id, belay } of agentsOf({ agent: whole })) {
    checkInstalled(installedTools(), belay.tools ?? [], `agent: belay.tools of ${id}`);
  }
  return {
    agent: await withSkillsPinned(db, whole),
    environment: frozenEnvironment(environment),
    vaultIds: await Promise.all([...new Set(params.vault_ids)].map((id) => usableVault(db, id))),
    resources: await planResources(sources, params.resources ?? []),
    title: params.title ?? null,
    metadata: params.metadata ?? {},
    settings: patchSettings({}, params.belay),
    budget: params.budget ?? null,
    origin: null,
  };
}

/** The parent's plan, with the model and environment that the request asks for. */
export async function planFork(
  db: D1Database,
  plan: SessionPlan,
  { model, environment_id }: ForkParams,
): Promise<SessionPlan> {
  // Hosts were added with one environment in mind, and another is chosen for its own network.
  const withoutHosts = { allowed_hosts: null, allow_package_managers: null };
  return {
    ...plan,
    settings: environment_id ? patchSettings(plan.settings, withoutHosts) : plan.settings,
    agent: model ? { ...plan.agent, model: knownModel("model", model) } : plan.agent,
    environment: environment_id ? frozenEnvironment(await getEnvironment(db, environment_id)) : plan.environment,
  };
}

/**
 * D1 and the session's object share no transaction. So the id and the plan are first settled in the request's receipt,
 * and a repeat of a request that was cut short finishes the same session, whatever has happened to the agent since.
 */
export async function startSession(
  db: D1Database,
  request: RequestIdentity,
  plan: () => Promise<SessionPlan>,
  create: (id: string, plan: SessionPlan) => Promise<Session>,
): Promise<Session> {
  const freshId = newId("sesn");
  const reserved = await once(db, request, async () => ({
    outcome: { id: freshId, plan: await plan() },
    statements: [],
  }));
  if (reserved.id !== freshId && (await wasDeleted(db, reserved.id))) {
    throw new ApiError(409, `This request already created session ${reserved.id}, which has since been deleted.`);
  }
  try {
    return await create(reserved.id, reserved.plan);
  } catch (error) {
    // A refusal created nothing, so it must not use up the key. A 404 may be for a session that was made and deleted.
    if (error instanceof ApiError && error.status < 500 && error.status !== 404) await dropReceipt(db, request);
    throw error;
  }
}
