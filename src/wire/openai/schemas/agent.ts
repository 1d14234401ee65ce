import { z } from "zod";
import { OutputSchema } from "../../../features/structured-output/schemas.ts";
import { endpointUrl } from "../../../features/vaults/mcp-schemas.ts";
import { LOCATION_FIELDS, SEARCH_PARAMS } from "../../../features/web/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { Metadata, Name, notSupported, orNull, otherVariants, Reference } from "../../../store/fields.ts";
import { lacking, only } from "./fields.ts";

const USE_A_VAULT = "put the server's token in a vault, which matches it by its URL";

const FunctionTool = z.strictObject({
  type: z.literal("function"),
  name: z
    .string()
    .regex(/^[A-Za-z_][\w-]{0,63}$/, "must be 1 to 64 letters, digits, _ or -, and start with a letter or _"),
  description: z.string(),
  parameters: z.looseObject({ type: z.literal("object").default("object") }),
  async: lacking("the agent always waits for its calls"),
  defer_loading: lacking("the model is given every tool at once"),
});

const McpTool = z.strictObject({
  type: z.literal("mcp"),
  server_label: Name,
  transport: z.discriminatedUnion(
    "type",
    [
      z.strictObject({
        type: z.literal("http"),
        server_url: endpointUrl("http", "https"),
        authorization: lacking(USE_A_VAULT),
        headers: lacking(USE_A_VAULT),
      }),
    ],
    otherVariants("Belay reaches MCP servers over HTTP"),
  ),
  allowed_tools: z.array(z.string().min(1).max(LIMITS.mcpToolNameChars)).max(LIMITS.mcpToolConfigs).nullish(),
  connection_origin: only(["service"], "Belay itself connects to the server"),
  credential_id: lacking(USE_A_VAULT),
  request_metadata: lacking("Belay adds nothing to a server's requests"),
  required: lacking("a turn goes on without a server that is out of reach"),
});

const WebSearchTool = z.strictObject({
  type: z.literal("web_search"),
  allowed_domains: SEARCH_PARAMS.allowed_domains,
  context_size: only(["medium"], "the provider chooses how much it reads"),
  location: z.strictObject(LOCATION_FIELDS).nullish(),
  mode: only(["live", "disabled"], "Belay has no cache of the web"),
});

const Tool = z.discriminatedUnion(
  "type",
  [FunctionTool, McpTool, WebSearchTool],
  otherVariants("a tool is a function, mcp or web_search"),
);
export type Tool = z.infer<typeof Tool>;

function labelOf(tool: Tool): string {
  if (tool.type === "mcp") return `the server ${tool.server_label}`;
  return tool.type === "function" ? tool.name : tool.type;
}

const Tools = z
  .array(Tool)
  .max(LIMITS.agentTools)
  .superRefine((tools, context) => {
    const labels = tools.map(labelOf);
    for (const [index, label] of labels.entries())
      if (labels.indexOf(label) < index)
        context.addIssue({ code: "custom", path: [index], message: `repeats ${label}` });
    if (tools.filter(({ type }) => type === "mcp").length > LIMITS.mcpServers)
      context.addIssue({ code: "custom", message: `may hold at most ${LIMITS.mcpServers} MCP servers` });
  });

const TextFormat = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("text") }),
  z.strictObject({ type: z.literal("json_schema"), schema: OutputSchema }),
]);

export const AgentFields = z.strictObject({
  model: Reference.optional(),
  name: Name.nullish(),
  instructions: z.string().max(LIMITS.systemPromptChars).nullish(),
  tools: Tools.nullish(),
  reasoning: z
    .strictObject({
      effort: only(["low", "medium", "high", "xhigh", "max"], "the effort goes from low to max"),
      summary: only(["auto"], "a summary is what the provider shows"),
    })
    .nullish(),
  text: z
    .strictObject({ format: TextFormat.nullish(), verbosity: only(["medium"], "say it in the instructions") })
    .nullish(),
  multi_agent: z
    .strictObject({
      enabled: z.boolean(),
      max_concurrent_subagents: z
        .int()
        .min(1)
        .max(LIMITS.parallelThreads, notSupported(`up to ${LIMITS.parallelThreads} subagents run at once`))
        .nullish(),
    })
    .nullish(),
  service_tier: only(["auto", "default"], "models run at their provider's standard tier"),
  compaction: z.strictObject({ async: lacking("a turn waits for its compaction") }).nullish(),
  experimental: z.strictObject({ time_awareness: lacking("the model is not told the time") }).optional(),
  default_environment: z
    .discriminatedUnion(
      "type",
      [z.strictObject({ type: z.literal("none") })],
      otherVariants("give each session its environment, or a template"),
    )
    .nullish(),
});
export type AgentFields = z.infer<typeof AgentFields>;

export const AgentUpdate = AgentFields.extend({ metadata: orNull(Metadata).optional() });
export const AgentCreate = AgentUpdate.extend({ model: Reference });

/** A session also takes an agent as it was read, whose other fields change nothing. */
export const AgentOverrides = AgentUpdate.extend({
  id: Reference.optional(),
  object: z.literal("agent").optional(),
  created_at: z.int().optional(),
  updated_at: z.int().optional(),
});
export type AgentOverrides = z.infer<typeof AgentOverrides>;
