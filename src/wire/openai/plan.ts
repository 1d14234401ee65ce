// What a request for a session comes to, and who may ask for it.

import { type AgentSpec, agentsOf } from "../../core/agent.ts";
import type { EnvironmentSpec, Resource } from "../../core/config.ts";
import { RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { ADMIN, requireAccess } from "../../features/keys/access.ts";
import type { Caller } from "../../features/keys/caller.ts";
import type { Store } from "../../store/store.ts";
import { readEnvironment, runnableAgent } from "../catalog.ts";
import { digestOf } from "../planning/environment.ts";
import { withRepositories } from "../planning/repositories.ts";
import { planResources, type ResourceSources } from "../planning/resources.ts";
import type { AgentOverrides } from "./schemas/agent.ts";
import type { EnvironmentParams } from "./schemas/environment.ts";
import { blankAgent, reviseAgent, withoutSandbox } from "./translate/agent.ts";
import { blankEnvironment, NO_ENVIRONMENT, reachesMore, reviseEnvironment } from "./translate/environment.ts";

export interface Choices {
  agent_id?: string | undefined;
  agent?: AgentOverrides | undefined;
  environment?: EnvironmentParams | undefined;
}

/** What a `run` key may set. None of these is a bound, and any new field is treated as one. */
const FREE_AGENT_FIELDS = new Set(["id", "object", "model", "instructions", "reasoning", "text", "service_tier"]);
const FREE_ENVIRONMENT_FIELDS = new Set(["type", "environment_template_id", "files"]);

/** Throws a 403 if someone who is not an admin would choose a session's tools or its network. */
export function requireToChoose(caller: Caller, { agent_id, agent = {}, environment }: Choices): void {
  if ((agent_id ?? agent.id) === undefined) requireAccess(caller, ADMIN, "A session with no agent_id");
  for (const field of Object.keys(agent))
    if (!FREE_AGENT_FIELDS.has(field)) requireAccess(caller, ADMIN, `Overriding agent.${field}`);
  if (environment?.type !== "openai_hosted") return;
  for (const [field, value] of Object.entries(environment)) {
    const isFree =
      FREE_ENVIRONMENT_FIELDS.has(field) || (field === "network" && environment.network?.access === "disabled");
    if (!isFree && value !== null) requireAccess(caller, ADMIN, `Setting environment.${field}`);
  }
}

/** A session with no template may reach its MCP servers, though every environment that an admin saved may forbid that. */
export function requireToReachServers(caller: Caller, { environment }: Choices, agent: AgentSpec): void {
  if (environment?.type === "openai_hosted" && environment.environment_template_id !== undefined) return;
  if (agentsOf(agent).some(({ toolsets }) => toolsets.some(({ server }) => server)))
    requireAccess(caller, ADMIN, "A session with MCP servers and no environment_template_id");
}

export async function chooseAgent(store: Store, { agent_id, agent = {}, environment }: Choices): Promise<AgentSpec> {
  if (agent_id !== undefined && agent.id !== undefined)
    throw new RequestError("invalid", "agent.id: cannot go with agent_id");
  const id = agent_id ?? agent.id;
  const chosen = reviseAgent(
    id === undefined ? blankAgent(newId("agent")) : await runnableAgent(store, id),
    agent,
    "agent.",
  );
  return environment?.type === "openai_hosted" ? chosen : withoutSandbox(chosen);
}

export async function chooseEnvironment(store: Store, { environment }: Choices): Promise<EnvironmentSpec> {
  if (environment?.type !== "openai_hosted") return blankEnvironment(NO_ENVIRONMENT);
  const id = environment.environment_template_id;
  if (id === undefined) return reviseEnvironment(blankEnvironment("inline"), environment, "environment.");
  const { spec: template } = await readEnvironment(store, id);
  // Here a null inherits too.
  const fields = Object.fromEntries(Object.entries(environment).filter(([, value]) => value !== null));
  const chosen = reviseEnvironment(template, fields, "environment.");
  if (reachesMore(chosen.network, template.network))
    throw new RequestError("invalid", "environment.network: may not reach more than its template does");
  return digestOf(chosen) === digestOf(template) ? chosen : { ...chosen, revises: digestOf(template) };
}

/** A session's resources: its files, and the repositories of its environment. */
export function resourcesOf(
  sources: ResourceSources,
  { settings }: EnvironmentSpec,
  files: { file_id: string; path: string }[],
): Promise<Resource[]> {
  const asked = files.map(({ file_id, path }) => ({ type: "file" as const, file_id, mount_path: path }));
  return planResources(sources, withRepositories(asked, settings.repositories));
}
