// How a deployment or a trigger starts a session.

import { isRefusal, RequestError } from "../../../core/errors.ts";
import { checkAbilities } from "../../../core/policy/abilities.ts";
import type { ModelPort } from "../../../core/ports/model.ts";
import type { Env } from "../../../env.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { FEATURES } from "../../../features/index.ts";
import { requireGradable } from "../../../features/outcomes/define.ts";
import type { Grading } from "../../../features/outcomes/schemas.ts";
import { repositoryKey, type RepositoryParams } from "../../../features/repositories/schemas.ts";
import { keyRevoked, liveKey } from "../../../features/runs/key.ts";
import { deploymentObject, type RunPorts } from "../../../features/runs/object.ts";
import { RUN_METHODS } from "../../../features/schedules/index.ts";
import type { SchedulePorts } from "../../../features/schedules/ports.ts";
import type { PermanentRunError, RunError } from "../../../features/schedules/schemas.ts";
import { Keyring } from "../../../features/vaults/keyring.ts";
import { LIMITS } from "../../../limits.ts";
import { modelTerms } from "../../../models/terms.ts";
import { requirePrices } from "../../../runtime/methods.ts";
import { sessionClient } from "../../../runtime/rpc.ts";
import type { Store } from "../../../store/store.ts";
import { repositoryTokensOf, type ResourceSources } from "../../planning/resources.ts";
import type { ResourceParams } from "../../planning/schemas.ts";
import type { Deployment, DeploymentCreate } from "../schemas/deployments.ts";
import { SessionSettings } from "../schemas/run-settings.ts";
import { type NewSession, type SessionApi, sessionObject } from "../session.ts";
import { decodeAgent } from "../translate/agent.ts";
import { decodePlan, encodeBudget, type SessionPlan } from "../translate/plan.ts";
import { getAgent } from "./agents.ts";
import { withoutToken } from "./deployment-definition.ts";
import { requireToStart } from "./permissions.ts";
import { withTokens } from "./run-tokens.ts";
import { planSession } from "./start-session.ts";

export interface PlanPorts extends RunPorts {
  sources: ResourceSources;
  terms: ModelPort["terms"];
}

export type DeploymentPorts = PlanPorts & SchedulePorts;

/** What a deployment or a trigger says of a session. */
export interface Run extends Pick<
  Deployment,
  "id" | "agent" | "environment_id" | "vault_ids" | "resources" | "budget"
> {
  keyId: string;
  title: string;
  belay: NewSession["settings"];
  initialEvents: NewSession["initialEvents"];
  outcome?: Grading | null;
  metadata?: Record<string, string> | undefined;
}

export function planPorts(store: Store, env: Env): PlanPorts {
  return {
    store,
    sources: { store, files: libraryOf(store, env) },
    terms: (model) => modelTerms(env, model),
    keyring: () => new Keyring(env.BELAY_VAULT_KEY),
    deployment: (id) => deploymentObject(env, id),
  };
}

export function schedulePorts(store: Store, env: Env): DeploymentPorts {
  const ports = planPorts(store, env);
  return {
    ...ports,
    startRun: (deployment, id) => startRun(ports, runOf(deployment as Deployment), sessionObject(env, id)),
    session: (id) => sessionClient(env, id, RUN_METHODS),
  };
}

export function runOf(deployment: Deployment): Run {
  const { name, belay, initial_events } = deployment;
  return { ...deployment, keyId: belay.key_id, title: name, initialEvents: initial_events };
}

export async function pinAgent(store: Store, choice: DeploymentCreate["agent"]): Promise<Run["agent"]> {
  const asked = typeof choice === "string" ? { id: choice, version: null } : choice;
  const { id, version } = await getAgent(store, asked.id, asked.version);
  return { type: "agent", id, version };
}

/** `added` are repositories for this session alone. Each replaces the run's own for its URL, and takes over its token. */
export async function startRun(
  ports: PlanPorts,
  run: Run,
  session: Pick<SessionApi, "create">,
  added: RepositoryParams[] = [],
): Promise<RunError | null> {
  try {
    const resources = withAdded(await withTokens(ports, run), added);
    const plan = await planRun(ports, { ...run, resources: resources.map(withoutToken) });
    await session.create(plan, repositoryTokensOf(resources, plan.resources));
    return null;
  } catch (error) {
    if (isRefusal(error)) return runErrorOf(error);
    throw error;
  }
}

function withAdded(own: ResourceParams[], added: RepositoryParams[]): ResourceParams[] {
  return added.reduce((resources, repository) => {
    const same = resources.findIndex((old) => "url" in old && repositoryKey(old.url) === repositoryKey(repository.url));
    return same === -1 ? [...resources, repository] : resources.with(same, { ...resources[same], ...repository });
  }, own);
}

/** Nobody watches a run, so each gets a spending limit: in dollars if its model has prices, and otherwise in tokens. */
async function withDefaultLimit({ terms }: PlanPorts, plan: SessionPlan): Promise<SessionPlan> {
  try {
    await requirePrices(decodeAgent(plan.agent), terms);
    return { ...plan, budget: plan.budget ?? encodeBudget(LIMITS.defaultRunUsd) };
  } catch (error) {
    if (plan.budget || !isRefusal(error)) throw error;
    const max_tokens = plan.agent.belay.limits?.max_tokens ?? LIMITS.defaultRunTokens;
    return { ...plan, settings: { ...plan.settings, limits: { max_tokens, ...plan.settings.limits } } };
  }
}

/** The session of a run that starts now. Throws whatever the run's key would be told if it asked for that. */
export async function planRun(ports: PlanPorts, run: Run): Promise<NewSession> {
  const { id, agent, environment_id, vault_ids, resources, budget, title, metadata, initialEvents } = run;
  const { store } = ports.sources;
  const key = await liveKey(store, run.keyId);
  if (!key) throw new RequestError("conflict", keyRevoked(run.keyId));
  const belay = SessionSettings.parse(run.belay);
  const params = { agent, environment_id, vault_ids, resources, budget, title, metadata, belay };
  await requireToStart(store, { key }, params);
  const plan = await withDefaultLimit(ports, await planSession(ports.sources, params));
  const spec = decodePlan(plan);
  checkAbilities(spec);
  if (run.outcome || initialEvents.some(({ type }) => type === "user.define_outcome")) requireGradable(spec);
  // Only a session knows the server's tiers, so this refuses only what even the strongest tier could not do.
  for (const feature of FEATURES) feature.check?.(spec, plan.environment.settings.tier ?? "container");
  return { ...plan, deploymentId: id, keyId: key.id, initialEvents };
}

const REFUSALS: [RegExp, PermanentRunError][] = [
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

/** Maps a refusal to start a session to the SDK's error type for it. */
function runErrorOf({ message }: RequestError): RunError {
  const [, type] = REFUSALS.find(([pattern]) => pattern.test(message)) ?? [];
  return { type: type ?? "session_creation_rejected_error", message };
}
