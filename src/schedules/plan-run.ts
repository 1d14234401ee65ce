import { planSession } from "../catalog/start-session.ts";
import { agentsOf } from "../core/log/threads.ts";
import { refuseImpossibleSetup } from "../core/policy/setup-needs.ts";
import type { NewSession, SessionPlan } from "../core/ports/session.ts";
import { ADMIN_KEY, type Caller } from "../identity/caller.ts";
import { getKey } from "../identity/keys.ts";
import { requireToStart } from "../identity/new-session.ts";
import { LIMITS } from "../limits.ts";
import { toMoney } from "../protocol/budget.ts";
import { CodedError } from "../protocol/coded-error.ts";
import type { Deployment } from "../protocol/deployments.ts";
import { ApiError } from "../protocol/errors.ts";
import { SessionSettings } from "../protocol/run-settings.ts";
import type { SchedulePorts } from "./ports.ts";

/** The key that the deployment acts as. Null once that is revoked. */
export async function liveKey(db: D1Database, { belay }: Deployment): Promise<Caller["key"] | null> {
  if (belay.key_id === ADMIN_KEY.id) return ADMIN_KEY;
  const key = await getKey(db, belay.key_id);
  return key.revoked_at === null ? key : null;
}

export function keyRevoked({ belay }: Deployment): string {
  return `The key that it acts as, ${belay.key_id}, was revoked. An admin who unpauses it takes it over.`;
}

/** Nobody watches a run, so none is without a bound on its spending: in dollars if it has prices, or else in tokens. */
async function bounded({ terms }: SchedulePorts, plan: SessionPlan): Promise<SessionPlan> {
  for (const { model } of agentsOf(plan)) {
    if ((await terms(model.id)).price) continue;
    if (plan.budget) {
      const problem = `${model.id} has no list price. Give it one in BELAY_MODELS, or set belay.limits.max_tokens`;
      throw new CodedError(400, "model_not_budgetable", `budget: ${problem}.`);
    }
    const max_tokens = plan.agent.belay.limits?.max_tokens ?? LIMITS.defaultRunTokens;
    return { ...plan, settings: { ...plan.settings, limits: { max_tokens, ...plan.settings.limits } } };
  }
  return { ...plan, budget: plan.budget ?? { type: "limit", max_list_cost: toMoney(LIMITS.defaultRunUsd) } };
}

/** The session of a run that starts now. Throws whatever the deployment's key would be told if it asked for that. */
export async function planRun(ports: SchedulePorts, deployment: Deployment): Promise<NewSession> {
  const { id, name, agent, environment_id, vault_ids, resources, budget, belay, initial_events } = deployment;
  const { db } = ports.sources;
  const key = await liveKey(db, deployment);
  if (!key) throw new ApiError(409, keyRevoked(deployment));
  const params = {
    agent,
    environment_id,
    vault_ids,
    resources,
    budget,
    title: name,
    belay: SessionSettings.parse(belay),
  };
  await requireToStart(db, { key }, params);
  const plan = await bounded(ports, await planSession(ports.sources, params));
  // Only a session knows the server's tiers, but what even the strongest could not do is refused here.
  refuseImpossibleSetup(plan, plan.environment.settings.tier ?? "container");
  return { ...plan, deploymentId: id, initialEvents: initial_events };
}
