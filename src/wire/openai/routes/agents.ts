import type { Agent, AgentDeleted } from "openai/resources/beta/agents/agents";
import type { AgentSpec } from "../../../core/agent.ts";
import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import { AGENTS, deleteAgent, readAgent, replaceAgent, saveAgent, type Saved } from "../../catalog.ts";
import { identify } from "../../http/posts.ts";
import { seconds } from "../ids.ts";
import { mapPage, PageQuery, storedPage } from "../paging.ts";
import { AgentCreate, AgentUpdate } from "../schemas/agent.ts";
import { blankAgent, definitionView, reviseAgent } from "../translate/agent.ts";
import { openAiGroup } from "./route.ts";

export const agents = openAiGroup();

function view({ spec, metadata, created_at, updated_at }: Saved<AgentSpec>): Agent {
  const times = { created_at: seconds(created_at), updated_at: seconds(updated_at) };
  return { object: "agent", ...definitionView(spec), metadata, ...times };
}

agents.add(
  "POST /agents",
  "Create an agent",
  { id: "openAiCreateAgent", scopes: ADMIN, body: AgentCreate },
  async ({ store, identity, body }) =>
    view(await saveAgent(store, reviseAgent(blankAgent(""), body), body.metadata, identity)),
);

agents.add(
  "GET /agents",
  "List agents",
  { id: "openAiListAgents", scopes: BROWSE, query: PageQuery },
  async ({ store, query }) => mapPage(await storedPage(store, AGENTS, query), view),
);

agents.add("GET /agents/{id}", "Get an agent", { id: "openAiGetAgent", scopes: BROWSE }, async ({ store, params }) =>
  view(await readAgent(store, params.id)),
);

agents.add(
  "POST /agents/{id}",
  "Update an agent",
  { id: "openAiUpdateAgent", scopes: ADMIN, body: AgentUpdate },
  async ({ store, identity, params, body }) => {
    const before = await readAgent(store, params.id);
    const next = { spec: reviseAgent(before.spec, body), metadata: body.metadata };
    return view(await replaceAgent(store, before, next, identity));
  },
);

agents.add(
  "DELETE /agents/{id}",
  "Archive an agent",
  { id: "openAiDeleteAgent", scopes: ADMIN },
  async ({ c, store, params: { id } }): Promise<AgentDeleted> => {
    await deleteAgent(store, id, identify(c, ""));
    return { object: "agent.deleted", id, deleted: true };
  },
);
