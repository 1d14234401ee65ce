import { ADMIN, BROWSE } from "../../../features/keys/access.ts";
import { archiveResource, listResources } from "../../../store/resources.ts";
import { LIST_PARAMS, listFilter, PAGE_PARAMS, VersionParam } from "../../http/list-query.ts";
import { Routes, strictQuery } from "../../http/router.ts";
import { createAgent, getAgent, listAgentVersions, updateAgent } from "../catalog/agents.ts";
import { Agent, AgentCreate, AgentPage, AgentUpdate } from "../schemas/agents.ts";

export const agentRoutes = new Routes("Agents");

agentRoutes.add(
  "POST /v1/agents",
  "Create an agent",
  { id: "createAgent", scopes: ADMIN, body: AgentCreate, answer: Agent },
  ({ store, identity, body }) => createAgent(store, body, identity),
);

agentRoutes.add(
  "GET /v1/agents",
  "List agents, newest first",
  { id: "listAgents", scopes: BROWSE, query: strictQuery(LIST_PARAMS), answer: AgentPage },
  ({ store, query }) => listResources(store, "agent", listFilter(query)),
);

agentRoutes.add(
  "GET /v1/agents/{id}",
  "Get an agent, or one version of it",
  { id: "getAgent", scopes: BROWSE, query: strictQuery({ version: VersionParam }), answer: Agent },
  ({ store, params, query }) => getAgent(store, params.id, query.version),
);

agentRoutes.add(
  "POST /v1/agents/{id}",
  "Update an agent, making a new version if anything changes",
  { id: "updateAgent", scopes: ADMIN, body: AgentUpdate, answer: Agent },
  ({ store, identity, params, body }) => updateAgent(store, params.id, body, identity),
);

agentRoutes.add(
  "POST /v1/agents/{id}/archive",
  "Archive an agent, so that it starts no more sessions",
  { id: "archiveAgent", scopes: ADMIN, answer: Agent },
  ({ store, identity, params }) => archiveResource(store, "agent", params.id, identity),
);

agentRoutes.add(
  "GET /v1/agents/{id}/versions",
  "List an agent's versions, newest first",
  { id: "listAgentVersions", scopes: BROWSE, query: strictQuery(PAGE_PARAMS), answer: AgentPage },
  ({ store, params, query }) => listAgentVersions(store, params.id, query),
);
