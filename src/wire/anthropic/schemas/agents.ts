import { z } from "zod";
import { SkillsParams } from "../../../features/skills/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import {
  Description,
  Metadata,
  MetadataPatch,
  Name,
  namedObject,
  namedStrictObject,
  orNull,
  otherVariants,
  RESOURCE_FIELDS,
  Version,
} from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";
import { ToolsParams } from "./agent-tool-params.ts";
import { McpServers } from "./mcp.ts";
import { ModelParams } from "./model-config.ts";
import { AGENT_DEFINITION, Multiagent, MultiagentParams } from "./multiagent.ts";
import { AgentSettingsParams } from "./run-settings.ts";

export const Agent = namedObject("Agent", {
  type: z.literal("agent"),
  ...RESOURCE_FIELDS,
  version: Version,
  ...AGENT_DEFINITION,
  multiagent: orNull(Multiagent),
  metadata: Metadata,
});
export type Agent = z.infer<typeof Agent>;

export const AgentPage = pageOf(Agent, "AgentPage");
export type AgentPage = z.infer<typeof AgentPage>;

const ServiceAccount = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.literal("service_account") })],
  otherVariants("the only identity is service_account"),
);

/** The fields that a session may replace for itself. */
export const AgentOverrides = z.strictObject({
  model: orNull(ModelParams).optional(),
  system: z.string().max(LIMITS.systemPromptChars).nullish(),
  tools: ToolsParams.nullish(),
  mcp_servers: McpServers.nullish(),
  skills: SkillsParams.nullish(),
});
export type AgentOverrides = z.infer<typeof AgentOverrides>;

const definition = {
  ...AgentOverrides.shape,
  description: Description.nullish(),
  multiagent: MultiagentParams.nullish(),
  execution_identity: ServiceAccount.nullish(),
  belay: orNull(AgentSettingsParams).optional(),
};

export const AgentCreate = namedStrictObject("AgentCreate", {
  name: Name,
  ...definition,
  model: ModelParams,
  metadata: orNull(Metadata).optional(),
});
export type AgentCreate = z.infer<typeof AgentCreate>;

export const AgentUpdate = namedStrictObject("AgentUpdate", {
  name: Name.nullish(),
  ...definition,
  metadata: orNull(MetadataPatch).optional(),
  version: Version.nullish().describe("The update fails unless this is the agent's current version."),
});
export type AgentUpdate = z.infer<typeof AgentUpdate>;
