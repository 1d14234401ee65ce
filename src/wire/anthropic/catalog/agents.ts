import { RequestError } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { checkInstalled } from "../../../features/server-tools/index.ts";
import { installedTools } from "../../../features/server-tools/toolbox.ts";
import { checkedSkills } from "../../../features/skills/references.ts";
import { once } from "../../../store/once.ts";
import { type PageRequest, readPage } from "../../../store/pages.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import { insertResource, loadResource, replaceResource } from "../../../store/resources.ts";
import { bodyColumns, type Statement, type Store } from "../../../store/store.ts";
import type { Agent, AgentCreate, AgentPage, AgentUpdate } from "../schemas/agents.ts";
import type { AgentReference } from "../schemas/multiagent.ts";
import { defineAgent, type Pinned, reviseAgent } from "./agent-definition.ts";
import { pinRoster } from "./roster.ts";

function insertVersion(agent: Agent): Statement {
  const sql = "INSERT INTO agent_versions (namespace, id, version, body_bytes, body) VALUES ($namespace, ?, ?, ?, ?)";
  return [sql, agent.id, agent.version, ...bodyColumns(agent)];
}

/** A stored version never changes, but archiving applies to all of an agent's versions. */
function asSeenNow(version: Agent, latest: Agent): Agent {
  return version.version === latest.version ? latest : { ...version, archived_at: latest.archived_at };
}

/** The request with its roster and its skills pinned. Throws if it names a tool that the server lacks. */
async function pinned<Params extends AgentUpdate>(
  store: Store,
  params: Params,
  self: AgentReference,
): Promise<Pinned<Params>> {
  const multiagent = await pinRoster(params.multiagent, self, getAgent.bind(null, store));
  const skills = params.skills && (await checkedSkills(store, "skills", params.skills));
  checkInstalled(installedTools(), params.belay?.tools ?? [], "belay.tools");
  return { ...params, multiagent, skills };
}

export function createAgent(store: Store, params: AgentCreate, request: RequestIdentity): Promise<Agent> {
  return once(store, request, async () => {
    const self = { type: "agent", id: newId("agent"), version: 1 } as const;
    const agent = defineAgent(self.id, await pinned(store, params, self), new Date().toISOString());
    return { outcome: agent, statements: [insertResource(agent), insertVersion(agent)] };
  });
}

export function updateAgent(store: Store, id: string, params: AgentUpdate, request: RequestIdentity): Promise<Agent> {
  return once(store, request, async () => {
    const { resource, revision } = await loadResource(store, "agent", id);
    const self = { type: "agent", id, version: resource.version } as const;
    const agent = reviseAgent(resource, await pinned(store, params, self), new Date().toISOString());
    const statements = agent === resource ? [] : [replaceResource(agent, revision), insertVersion(agent)];
    return { outcome: agent, statements };
  });
}

export async function getAgent(store: Store, id: string, version?: number | null): Promise<Agent> {
  const { resource: latest } = await loadResource(store, "agent", id);
  if (version == null || version === latest.version) return latest;
  const sql = "SELECT format, body FROM agent_versions WHERE namespace = $namespace AND id = ? AND version = ?";
  const [agent] = await store.selectBodies<Agent>(sql, id, version);
  if (!agent)
    throw new RequestError("not_found", `Agent ${id} has no version ${version}. Its latest is ${latest.version}.`);
  return asSeenNow(agent, latest);
}

/** Newest first. */
export async function listAgentVersions(store: Store, id: string, request: PageRequest): Promise<AgentPage> {
  const latest = await getAgent(store, id);
  const { data, next_page } = await readPage<Agent>(
    store,
    { table: "agent_versions", sortColumn: "version", order: "desc", conditions: [["id = ?", id]] },
    request,
  );
  return { data: data.map((version) => asSeenNow(version, latest)), next_page };
}

declare module "../../../store/resources.ts" {
  interface Resources {
    agent: Agent;
  }
}
