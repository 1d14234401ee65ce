import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { ToolsParams } from "./agent-tool-params.ts";
import { AgentTool } from "./agent-tools.ts";
import { Description, EmptyList, Name, notSupported, otherVariants, RESOURCE_FIELDS } from "./fields.ts";
import { unsupportedList, Version } from "./fields.ts";
import { Metadata, MetadataPatch } from "./metadata.ts";
import { ModelConfig, ModelParams } from "./model-config.ts";
import { PageCursor } from "./paging.ts";
import { AgentSettings, AgentSettingsParams } from "./run-settings.ts";

export const Agent = z
  .object({
    type: z.literal("agent"),
    ...RESOURCE_FIELDS,
    version: Version,
    name: z.string(),
    description: z.string().nullable(),
    model: ModelConfig,
    system: z.string().nullable(),
    tools: z.array(AgentTool),
    mcp_servers: EmptyList,
    skills: EmptyList,
    multiagent: z.null(),
    execution_identity: z.object({ type: z.literal("service_account") }),
    metadata: Metadata,
    belay: AgentSettings,
  })
  .meta({ id: "Agent" });
export type Agent = z.infer<typeof Agent>;

export const AgentPage = z.object({ data: z.array(Agent), next_page: PageCursor }).meta({ id: "AgentPage" });
export type AgentPage = z.infer<typeof AgentPage>;

const ONE_THREAD = "an agent runs alone, so subagents, workflows and advisor must each be disabled";
const Disabled = z.discriminatedUnion("type", [z.strictObject({ type: z.literal("disabled") })], {
  error: notSupported(ONE_THREAD),
});
/** `subagents` and `workflows` are on unless they are switched off. */
const NoMultiagent = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      type: z.literal("multiagent_20261001"),
      subagents: Disabled,
      workflows: Disabled,
      advisor: Disabled.nullish(),
    }),
  ],
  otherVariants(ONE_THREAD),
);

const ServiceAccount = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.literal("service_account") })],
  otherVariants("the only identity is service_account"),
);

/** The fields that a session may replace for itself. */
export const AgentOverrides = z.strictObject({
  model: ModelParams.nullish(),
  system: z.string().max(LIMITS.systemPromptChars).nullish(),
  tools: ToolsParams.nullish(),
  mcp_servers: unsupportedList("Belay has no MCP client"),
  skills: unsupportedList("Belay does not load skills"),
});
export type AgentOverrides = z.infer<typeof AgentOverrides>;

const definition = {
  ...AgentOverrides.shape,
  description: Description.nullish(),
  multiagent: NoMultiagent.nullish(),
  execution_identity: ServiceAccount.nullish(),
  belay: AgentSettingsParams.nullish(),
};

export const AgentCreate = z
  .strictObject({ name: Name, ...definition, model: ModelParams, metadata: Metadata.nullish() })
  .meta({ id: "AgentCreate" });
export type AgentCreate = z.infer<typeof AgentCreate>;

export const AgentUpdate = z
  .strictObject({
    name: Name.nullish(),
    ...definition,
    metadata: MetadataPatch.nullish(),
    version: Version.nullish().describe("The update fails unless this is the agent's current version."),
  })
  .meta({ id: "AgentUpdate" });
export type AgentUpdate = z.infer<typeof AgentUpdate>;
