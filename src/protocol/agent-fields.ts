import { z } from "zod";
import { AgentTool } from "./agent-tools.ts";
import { McpServers } from "./mcp.ts";
import { ModelConfig } from "./model-config.ts";
import { AgentSettings } from "./run-settings.ts";
import { AgentSkill } from "./skills.ts";

/** What an agent is, wherever it shows: in the catalogue, in a session, or in one of its threads. */
export const AGENT_DEFINITION = {
  name: z.string(),
  description: z.string().nullable(),
  model: ModelConfig,
  system: z.string().nullable(),
  tools: z.array(AgentTool),
  mcp_servers: McpServers,
  skills: z.array(AgentSkill),
  execution_identity: z.object({ type: z.literal("service_account") }),
  belay: AgentSettings,
};
