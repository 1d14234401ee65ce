import { getAgent } from "../catalog/agents.ts";
import type { Statement } from "../catalog/d1.ts";
import { type Change, once } from "../catalog/once.ts";
import { loadResource, replaceResource } from "../catalog/resources.ts";
import type { Actor, RequestIdentity } from "../core/ports/receipts.ts";
import { LIMITS } from "../limits.ts";
import type { DeploymentRun } from "../protocol/deployment-runs.ts";
import type { Deployment, DeploymentCreate, DeploymentUpdate } from "../protocol/deployments.ts";
import { ApiError } from "../protocol/errors.ts";
import { newId } from "../protocol/ids.ts";
import { announceDeployment, announceStatus } from "./announcements.ts";
import { newRun } from "./decide.ts";
import { archive, behavesDifferently, defineDeployment, deploymentView, pause } from "./definition.ts";
import { reviseDeployment, unpause, withBelay } from "./definition.ts";
import { keyRevoked, liveKey, planRun } from "./plan-run.ts";
import type { SchedulePorts } from "./ports.ts";
import { addDeployment, addRun, getRun, openRuns } from "./rows.ts";
import { replaceTokens } from "./tokens.ts";

function refuseIfArchived(deployment: Deployment): void {
  if (deployment.archived_at !== null) throw new ApiError(409, "The deployment is archived, so it can only be read.");
}

function refuseStranger({ belay }: Deployment, actor: Actor): void {
  if (actor.isAdmin || actor.id === belay.key_id) return;
  throw new ApiError(403, `This deployment acts as the key ${belay.key_id}. Only that key or an admin may do this.`);
}

/** What one request may ask of deployments. */
export class DeploymentRequests {
  readonly #ports: SchedulePorts;
  readonly #db: D1Database;
  readonly #request: RequestIdentity;

  constructor(ports: SchedulePorts, request: RequestIdentity) {
    this.#ports = ports;
    this.#db = ports.sources.db;
    this.#request = request;
  }

  async create(params: DeploymentCreate): Promise<Deployment> {
    const id = newId("depl");
    const created = await this.#commit(id, async () => {
      const agent = await this.#pin(params.agent);
      const deployment = defineDeployment(id, { ...params, agent }, this.#request.actor.id, Date.now());
      await planRun(this.#ports, deployment);
      const tokens = replaceTokens(this.#ports, id, params.resources ?? []);
      const inserts = await addDeployment(this.#db, deployment);
      return { outcome: deployment, statements: [...inserts, ...tokens, announceDeployment("deployment.created", id)] };
    });
    return deploymentView(created, Date.now());
  }

  /** Whoever changes what runs, or when, takes the deployment over: no key answers for another's instructions. */
  update(id: string, params: DeploymentUpdate): Promise<Deployment> {
    const { resources } = params;
    const revise = async (current: Deployment): Promise<Deployment> => {
      refuseIfArchived(current);
      const agent = params.agent === undefined ? current.agent : await this.#pin(params.agent);
      const revised = reviseDeployment(current, { ...params, agent }, Date.now());
      const setsTokens = resources?.some(({ type }) => type === "github_repository");
      return setsTokens || behavesDifferently(current, revised) ? this.#takeOver(revised) : revised;
    };
    const tokens = resources === undefined ? [] : replaceTokens(this.#ports, id, resources ?? []);
    return this.#change(id, revise, [...tokens, announceDeployment("deployment.updated", id)]);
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
      return (await liveKey(this.#db, current)) ? active : this.#takeOver(active);
    });
  }

  archive(id: string): Promise<Deployment> {
    return this.#change(id, async (current) => archive(current, Date.now()), replaceTokens(this.#ports, id, []));
  }

  /** The request only puts the run on record. The review that follows starts it, as it would a scheduled one. */
  async run(id: string): Promise<DeploymentRun> {
    const run = await this.#commit(id, async () => {
      const { resource: deployment, revision } = await loadResource(this.#db, "deployment", id);
      refuseStranger(deployment, this.#request.actor);
      refuseIfArchived(deployment);
      if (!(await liveKey(this.#db, deployment))) throw new ApiError(409, keyRevoked(deployment));
      if ((await openRuns(this.#db, id)).length >= LIMITS.openRuns) {
        throw new ApiError(429, `${LIMITS.openRuns} of its runs are working or waiting already, which is the limit.`);
      }
      const fresh = newRun(deployment, { type: "manual" }, Date.now());
      return { outcome: fresh, statements: [replaceResource(deployment, revision), ...addRun(fresh)] };
    });
    return getRun(this.#db, run.id);
  }

  async #pin(choice: DeploymentCreate["agent"]): Promise<Deployment["agent"]> {
    const asked = typeof choice === "string" ? { id: choice, version: null } : choice;
    const { id, version } = await getAgent(this.#db, asked.id, asked.version);
    return { type: "agent", id, version };
  }

  async #takeOver(deployment: Deployment): Promise<Deployment> {
    const taken = withBelay(deployment, { key_id: this.#request.actor.id });
    await planRun(this.#ports, taken);
    return taken;
  }

  async #change(
    id: string,
    revise: (current: Deployment) => Promise<Deployment>,
    also: Statement[] = [],
  ): Promise<Deployment> {
    const changed = await this.#commit(id, async () => {
      const { resource, revision } = await loadResource(this.#db, "deployment", id);
      refuseStranger(resource, this.#request.actor);
      const deployment = await revise(resource);
      return {
        outcome: deployment,
        statements: [replaceResource(deployment, revision), ...announceStatus(resource, deployment), ...also],
      };
    });
    return deploymentView(changed, Date.now());
  }

  /**
   * D1 and the object's alarm share no transaction. So the object first promises to look later, then D1 is written, and
   * then the object looks at once. Wherever that is cut short, the alarm comes to match what D1 holds.
   */
  async #commit<Outcome>(id: string, plan: () => Promise<Change<Outcome>>): Promise<Outcome> {
    const reason = newId("req");
    let isPromised = false;
    const beforeCommit = async (): Promise<void> => {
      await this.#ports.deployment(id).wakeFor(reason, LIMITS.deploymentWriteMs);
      isPromised = true;
    };
    const outcome = await once(this.#db, this.#request, async () => ({ ...(await plan()), beforeCommit }));
    // The change is made, and the promise stands, so a failure here only delays it.
    if (isPromised) await Promise.allSettled([this.#ports.deployment(id).review(reason)]);
    return outcome;
  }
}
