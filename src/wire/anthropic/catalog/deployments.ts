import type { Actor } from "../../../core/config.ts";
import { RequestError } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { requireApps } from "../../../features/repositories/app-tokens.ts";
import { keyRevoked, liveKey } from "../../../features/runs/key.ts";
import { insertWithin } from "../../../features/runs/limit.ts";
import { commitAndReview } from "../../../features/runs/object.ts";
import { announceDeployment, announceStatus } from "../../../features/schedules/announcements.ts";
import { newRun } from "../../../features/schedules/decide.ts";
import { archive, deploymentView, pause, unpause, withBelay } from "../../../features/schedules/definition.ts";
import { addRun, getRun, openRuns } from "../../../features/schedules/rows.ts";
import type { DeploymentRun } from "../../../features/schedules/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import type { Change } from "../../../store/once.ts";
import { conditionsOf, type ListFilter, newestFirst, type PageRequest } from "../../../store/pages.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import { loadResource, replaceResource, type Stored } from "../../../store/resources.ts";
import type { Statement, Store } from "../../../store/store.ts";
import type { Deployment, DeploymentCreate, DeploymentPage, DeploymentUpdate } from "../schemas/deployments.ts";
import { behavesDifferently, defineDeployment, reviseDeployment } from "./deployment-definition.ts";
import { type DeploymentPorts, pinAgent, planRun, runOf } from "./plan-run.ts";
import { replaceTokens, withKeptTokens } from "./run-tokens.ts";

function refuseIfArchived(deployment: Deployment): void {
  if (deployment.archived_at !== null)
    throw new RequestError("conflict", "The deployment is archived, so it can only be read.");
}

function requireOwnerOrAdmin({ belay }: Deployment, actor: Actor): void {
  if (actor.isAdmin || actor.id === belay.key_id) return;
  throw new RequestError(
    "forbidden",
    `This deployment acts as the key ${belay.key_id}. Only that key or an admin may do this.`,
  );
}

/** What one request may ask of deployments. */
export class DeploymentRequests {
  readonly #ports: DeploymentPorts;
  readonly #request: RequestIdentity;

  constructor(ports: DeploymentPorts, request: RequestIdentity) {
    this.#ports = ports;
    this.#request = request;
  }

  async create(params: DeploymentCreate): Promise<Deployment> {
    const id = newId("depl");
    const created = await this.#commit(id, async () => {
      const agent = await pinAgent(this.#ports.store, params.agent);
      const deployment = defineDeployment(id, { ...params, agent }, this.#request.actor.id, Date.now());
      await planRun(this.#ports, runOf(deployment));
      await requireApps(this.#ports.store, this.#request.actor.id, params.resources ?? []);
      const tokens = replaceTokens(this.#ports, id, params.resources ?? []);
      const inserts = await insertWithin(this.#ports.store, deployment, LIMITS.deployments);
      return { outcome: deployment, statements: [...inserts, ...tokens, announceDeployment("deployment.created", id)] };
    });
    return deploymentView(created, Date.now());
  }

  /** Whoever changes what runs, or when, becomes the deployment's key, so that no key runs another's instructions. */
  update(id: string, params: DeploymentUpdate): Promise<Deployment> {
    const { resources } = params;
    const revise = async (current: Deployment): Promise<Deployment> => {
      refuseIfArchived(current);
      const agent = params.agent === undefined ? current.agent : await pinAgent(this.#ports.store, params.agent);
      const revised = reviseDeployment(current, { ...params, agent }, Date.now());
      const setsTokens = resources?.some(({ type }) => type === "github_repository");
      return setsTokens || behavesDifferently(current, revised) ? this.#takeOver(revised) : revised;
    };
    const also = async (current: Deployment): Promise<Statement[]> => {
      const given = params.belay_keep_tokens ? await withKeptTokens(this.#ports, current, resources ?? []) : resources;
      await requireApps(this.#ports.store, this.#request.actor.id, given ?? []);
      const tokens = resources === undefined ? [] : replaceTokens(this.#ports, id, given ?? []);
      return [...tokens, announceDeployment("deployment.updated", id)];
    };
    return this.#change(id, revise, also);
  }

  pause(id: string): Promise<Deployment> {
    return this.#change(id, async (current) => {
      refuseIfArchived(current);
      return pause(current, { type: "manual" }, null, Date.now());
    });
  }

  unpause(id: string): Promise<Deployment> {
    return this.#change(id, async (current) => {
      refuseIfArchived(current);
      const active = unpause(current, Date.now());
      return (await liveKey(this.#ports.store, current.belay.key_id)) ? active : this.#takeOver(active);
    });
  }

  archive(id: string): Promise<Deployment> {
    return this.#change(
      id,
      async (current) => archive(current, Date.now()),
      async () => replaceTokens(this.#ports, id, []),
    );
  }

  /** The request only records the run. The review that follows starts it, as it would a scheduled one. */
  async run(id: string): Promise<DeploymentRun> {
    const run = await this.#commit(id, async () => {
      const { resource: deployment, revision } = await loadDeployment(this.#ports.store, id);
      requireOwnerOrAdmin(deployment, this.#request.actor);
      refuseIfArchived(deployment);
      const { key_id } = deployment.belay;
      if (!(await liveKey(this.#ports.store, key_id))) throw new RequestError("conflict", keyRevoked(key_id));
      if ((await openRuns(this.#ports.store, id)).length >= LIMITS.openRuns) {
        throw new RequestError(
          "rate_limited",
          `${LIMITS.openRuns} of its runs are working or waiting already, which is the limit.`,
        );
      }
      const fresh = newRun(deployment, { type: "manual" }, Date.now());
      return { outcome: fresh, statements: [replaceResource(deployment, revision), ...addRun(fresh)] };
    });
    return getRun(this.#ports.store, run.id);
  }

  async #takeOver(deployment: Deployment): Promise<Deployment> {
    const taken = withBelay(deployment, { key_id: this.#request.actor.id });
    await planRun(this.#ports, runOf(taken));
    return taken;
  }

  async #change(
    id: string,
    revise: (current: Deployment) => Promise<Deployment>,
    also: (current: Deployment) => Promise<Statement[]> = async () => [],
  ): Promise<Deployment> {
    const changed = await this.#commit(id, async () => {
      const { resource, revision } = await loadDeployment(this.#ports.store, id);
      requireOwnerOrAdmin(resource, this.#request.actor);
      const deployment = await revise(resource);
      return {
        outcome: deployment,
        statements: [
          replaceResource(deployment, revision),
          ...announceStatus(resource, deployment),
          ...(await also(resource)),
        ],
      };
    });
    return deploymentView(changed, Date.now());
  }

  #commit<Outcome>(id: string, plan: () => Promise<Change<Outcome>>): Promise<Outcome> {
    return commitAndReview(this.#ports, this.#request, id, plan);
  }
}

interface DeploymentQuery extends ListFilter, PageRequest {
  agentId: string | undefined;
  status: Deployment["status"] | undefined;
}

/** Newest first. */
export async function listDeployments(store: Store, query: DeploymentQuery): Promise<DeploymentPage> {
  const conditions = conditionsOf(query);
  if (query.agentId !== undefined) conditions.push(["agent_id = ?", query.agentId]);
  if (query.status !== undefined) conditions.push(["status = ?", query.status]);
  const { data, next_page } = await newestFirst<Deployment>(store, "deployments", query, conditions);
  return { data: data.map((deployment) => deploymentView(deployment, Date.now())), next_page };
}

export async function loadDeployment(store: Store, id: string): Promise<Stored<Deployment>> {
  return (await loadResource(store, "deployment", id)) as Stored<Deployment>;
}
