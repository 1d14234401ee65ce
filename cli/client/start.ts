import type { PolicyName } from "../../src/core/agent.ts";
import type { Tier } from "../../src/core/config.ts";
import { LIMITS } from "../../src/limits.ts";
import { DEMO_MODEL } from "../../src/models/names.ts";
import type { AgentTool } from "../../src/wire/anthropic/schemas/agent-tools.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { type Api, route } from "./api.ts";
import { type Bounds, paramsOf } from "./bounds.ts";

const NAME = "belay-cli";

export type Permissions = "allow" | "auto" | "ask";
const POLICIES: Record<Permissions, PolicyName> = { allow: "always_allow", auto: "auto", ask: "always_ask" };

interface SessionChoices extends Bounds {
  permissions?: Permissions;
  title: string | null;
  model?: string;
  agent?: string;
  environment?: string;
  tier?: Tier;
}

/** The command line marks the agents and environments that it makes, one for each `variant`, and uses them again. */
async function findOrCreate(api: Api, path: string, variant: string | undefined, definition: object): Promise<string> {
  const own = { name: variant ? `${NAME}-${variant}` : NAME, metadata: { belay_cli: variant ?? "1" } };
  let seen = 0;
  for await (const { id, metadata } of api.list<{ id: string; metadata: Record<string, string> }>(path)) {
    if (metadata.belay_cli === own.metadata.belay_cli) return id;
    if (++seen >= LIMITS.cliSearchItems) break;
  }
  return (await api.post<{ id: string }>(path, { ...own, ...definition })).id;
}

/** One agent serves every model, since any key can override that. Only an admin can override its policy. */
function ownAgent(api: Api, permissions: Permissions = "allow"): Promise<string> {
  const tools = [
    { type: "agent_toolset_20260401", default_config: { permission_policy: { type: POLICIES[permissions] } } },
  ];
  return findOrCreate(api, "/v1/agents", permissions === "allow" ? undefined : permissions, {
    model: DEMO_MODEL,
    tools,
  });
}

/** An agent's tools, each with the same policy. */
async function toolsUnder(api: Api, agentId: string, permissions: Permissions): Promise<AgentTool[]> {
  const { tools } = await api.get<{ tools: AgentTool[] }>(route`/v1/agents/${agentId}`);
  const governed = <T>(state: T): T => ({ ...state, permission_policy: { type: POLICIES[permissions] } });
  const governedSet = <T extends { default_config: object; configs: object[] }>(toolset: T): T => ({
    ...toolset,
    default_config: governed(toolset.default_config),
    configs: toolset.configs.map(governed),
  });
  return tools.map((tool) => (tool.type === "custom" ? governed(tool) : governedSet(tool)));
}

/** Resolves to the new session's id. */
export async function createSession(api: Api, chosen: SessionChoices): Promise<string> {
  const { title, model, permissions, tier } = chosen;
  const id = chosen.agent ?? (await ownAgent(api, permissions));
  const environment_id =
    chosen.environment ?? (await findOrCreate(api, "/v1/environments", tier, { belay: tier && { tier } }));
  const tools = chosen.agent !== undefined && permissions ? await toolsUnder(api, id, permissions) : undefined;
  const agent = (model ?? tools) === undefined ? id : { type: "agent_with_overrides" as const, id, model, tools };
  const params = { agent, environment_id, title, ...paramsOf(chosen) };
  return (await api.post<Session>("/v1/sessions", params)).id;
}
