// What an imported session runs with. An export is untrusted, so all that it brings passes the checks of a request.

import { z } from "zod";
import type { SessionSpec, Tier } from "../../../core/config.ts";
import { isNotFound, RequestError } from "../../../core/errors.ts";
import { networkOf } from "../../../core/policy/network.ts";
import { actorOf, type Caller } from "../../../features/keys/caller.ts";
import { Packages } from "../../../features/packages/schemas.ts";
import {
  cloneProblem,
  repositoriesIn,
  RepositoryParams,
  type RepositoryResource,
} from "../../../features/repositories/schemas.ts";
import { checkInstalled } from "../../../features/server-tools/index.ts";
import { installedTools } from "../../../features/server-tools/toolbox.ts";
import { LIMITS } from "../../../limits.ts";
import { Metadata } from "../../../store/fields.ts";
import type { Store } from "../../../store/store.ts";
import { parseOrRefuse } from "../../http/validation.ts";
import { refuseClash } from "../../planning/mount-paths.ts";
import { planRepository } from "../../planning/repositories.ts";
import { SessionResource } from "../../planning/schemas.ts";
import { usableVaults } from "../../planning/start.ts";
import { type Agent, AgentCreate } from "../schemas/agents.ts";
import { Budget } from "../schemas/budget.ts";
import { EnvironmentCreate, EnvironmentSettings, Networking } from "../schemas/environments.ts";
import { membersOf, type ThreadAgent } from "../schemas/multiagent.ts";
import { patchSettings, SessionSettings } from "../schemas/run-settings.ts";
import { AgentChoice, SessionAgent } from "../schemas/sessions.ts";
import { decodePlan, type SessionPlan } from "../translate/plan.ts";
import { defineAgent, freezeAgent } from "./agent-definition.ts";
import { defineEnvironment } from "./environment-definition.ts";
import { getEnvironment } from "./environments.ts";
import { limitsRaised } from "./permissions.ts";
import { withRoster } from "./roster.ts";
import { frozenEnvironment, planAgent } from "./start-session.ts";

const Id = z.string().regex(/^\w{1,64}$/, "is not an id");

export const ExportedSetup = z.object({
  agent: SessionAgent,
  environment: z.object({ id: Id, settings: EnvironmentSettings, networking: Networking, packages: Packages }),
  resources: z.array(SessionResource).max(LIMITS.sessionResources),
  title: z.string().max(LIMITS.titleChars).nullable(),
  metadata: Metadata,
  settings: SessionSettings,
  budget: Budget.nullable(),
});
type ExportedSetup = z.infer<typeof ExportedSetup>;

/** What the importer puts in place of the export's own. */
export interface ImportChoices {
  agent?: string;
  model?: string;
  environment_id?: string;
  vaultIds: string[];
}

function checkedAgent({ type: _, id, version, ...definition }: ThreadAgent): Agent {
  const { multiagent: _roster, ...params } = parseOrRefuse(AgentCreate, definition);
  const agent = defineAgent(parseOrRefuse(Id, id), params, new Date().toISOString());
  checkInstalled(installedTools(), agent.belay.tools ?? [], `agent: belay.tools of ${id}`);
  return { ...agent, version };
}

/** Its skills are among the session's files already, so this server need not have them. */
async function exportedAgent({ multiagent, ...own }: SessionAgent, model: string | undefined): Promise<SessionAgent> {
  const members = membersOf(multiagent);
  if (members.length > LIMITS.rosterAgents) throw new RequestError("invalid", "multiagent: the roster is too long.");
  const agent = freezeAgent(checkedAgent(model ? { ...own, model: { id: model, speed: "standard" } } : own), {});
  return withRoster(agent, multiagent, async (id) => checkedAgent(members.find((member) => member.id === id) ?? own));
}

function exportedEnvironment({
  id,
  settings,
  networking,
  packages,
}: ExportedSetup["environment"]): SessionPlan["environment"] {
  const params = { name: id, config: { type: "cloud", networking, packages }, belay: settings };
  return frozenEnvironment(defineEnvironment(id, parseOrRefuse(EnvironmentCreate, params), new Date().toISOString()));
}

/** Only an admin may define an agent or an environment, so for other keys this server must have the export's. */
function asForbidden(field: string): (error: unknown) => never {
  return (error) => {
    if (!isNotFound(error)) throw error;
    throw new RequestError("forbidden", `${error.message} Name another in ${field}, or import with the scope admin.`);
  };
}

function agentFor(
  store: Store,
  isAdmin: boolean,
  { agent }: ExportedSetup,
  choices: ImportChoices,
): Promise<SessionAgent> {
  const [type, { model }] = ["agent_with_overrides" as const, choices];
  if (choices.agent) return planAgent(store, { type, id: choices.agent, model });
  if (isAdmin) return exportedAgent(agent, model);
  const { id, version, system } = agent;
  const choice = parseOrRefuse(AgentChoice, { type, id, version, system, model: model ?? agent.model });
  return planAgent(store, choice).catch(asForbidden("agent"));
}

async function environmentFor(
  store: Store,
  isAdmin: boolean,
  { environment }: ExportedSetup,
  { environment_id }: ImportChoices,
): Promise<SessionPlan["environment"]> {
  if (environment_id) return frozenEnvironment(await getEnvironment(store, environment_id));
  if (isAdmin) return exportedEnvironment(environment);
  return frozenEnvironment(await getEnvironment(store, environment.id).catch(asForbidden("environment_id")));
}

function settingsFor(
  isAdmin: boolean,
  { settings }: ExportedSetup,
  agent: SessionAgent,
  choices: ImportChoices,
): SessionPlan["settings"] {
  // Added hosts were meant for the export's environment.
  if (isAdmin)
    return patchSettings(settings, choices.environment_id ? { allowed_hosts: null, allow_package_managers: null } : {});
  const { limits = {}, rules, output_schema } = settings;
  const raised = limitsRaised(limits, agent.belay.limits ?? {}).map((name) => [name, null] as const);
  return patchSettings({ limits }, { limits: Object.fromEntries(raised), rules, output_schema });
}

/** Each keeps its id, by which the files show that it is cloned. */
function repositoriesFor({ resources }: ExportedSetup): RepositoryResource[] {
  const planned: RepositoryResource[] = [];
  for (const { type, id, url, checkout, mount_path } of repositoriesIn(resources)) {
    const repository = planRepository(
      parseOrRefuse(RepositoryParams, { type, url, checkout, mount_path }),
      "resources",
    );
    refuseClash(planned, repository, "resources.mount_path");
    planned.push({ ...repository, id: parseOrRefuse(Id, id) });
  }
  return planned;
}

/**
 * An export names no vault, memory store or upload for the session: whoever wrote it would get at them through the
 * history that it brings. `tier` is the server's strongest.
 */
export async function planImport(
  { store, caller, tier }: { store: Store; caller: Caller; tier: Tier },
  setup: ExportedSetup,
  choices: ImportChoices,
): Promise<SessionSpec> {
  const { isAdmin } = actorOf(caller);
  const agent = await agentFor(store, isAdmin, setup, choices);
  const spec = decodePlan({
    agent,
    environment: await environmentFor(store, isAdmin, setup, choices),
    vaultIds: await usableVaults(store, choices.vaultIds),
    resources: [],
    title: setup.title,
    metadata: setup.metadata,
    settings: settingsFor(isAdmin, setup, agent, choices),
    budget: setup.budget,
    origin: null,
    keyId: caller.key.id,
  });
  // The clone of a repository that is out of reach here stays, as a folder like any other.
  const isInReach = ({ url }: RepositoryResource): boolean =>
    cloneProblem(url, networkOf(spec), spec.environment.settings.tier ?? tier) === null;
  return { ...spec, resources: repositoriesFor(setup).filter(isInReach) };
}
