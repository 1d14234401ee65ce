import { z } from "zod";
import { FetchOptions, SearchOptions, UrlSources } from "../../../features/web/schemas.ts";
import { namedObject, orNull } from "../../../store/fields.ts";

export const TOOLSET_TYPE = "agent_toolset_20260401";

export const PermissionPolicy = z
  .union([
    z.strictObject({ type: z.literal("always_allow") }),
    z.strictObject({ type: z.literal("always_ask") }),
    z.strictObject({ type: z.literal("auto") }),
  ])
  .meta({ id: "PermissionPolicy" });
const ToolState = z.object({ enabled: z.boolean(), permission_policy: PermissionPolicy });
export type ToolState = z.infer<typeof ToolState>;

function configOf<const Name extends string>(
  name: Name,
): z.ZodObject<typeof ToolState.shape & { type: z.ZodLiteral<Name>; name: z.ZodLiteral<Name> }> {
  return z.object({ type: z.literal(name), name: z.literal(name), ...ToolState.shape });
}

const ToolConfig = z
  .discriminatedUnion("name", [
    configOf("bash"),
    configOf("read"),
    configOf("write"),
    configOf("edit"),
    configOf("glob"),
    configOf("grep"),
    configOf("web_fetch").extend({ ...FetchOptions.shape, url_sources: orNull(UrlSources) }),
    configOf("web_search").extend(SearchOptions.shape),
  ])
  .meta({ id: "ToolConfig" });
export type ToolConfig = z.infer<typeof ToolConfig>;

const BuiltInToolset = namedObject("Toolset", {
  type: z.literal(TOOLSET_TYPE),
  default_config: ToolState,
  configs: z.array(ToolConfig),
});
export type BuiltInToolset = z.infer<typeof BuiltInToolset>;

const McpToolset = namedObject("McpToolset", {
  type: z.literal("mcp_toolset"),
  mcp_server_name: z.string(),
  default_config: ToolState,
  configs: z.array(z.object({ name: z.string(), ...ToolState.shape })),
});

export const InputSchema = z
  .looseObject({
    type: z.literal("object", 'must be "object", because a tool takes its arguments as one'),
    properties: z.record(z.string(), z.unknown()).nullish(),
    required: z.array(z.string()).nullish(),
  })
  .meta({ id: "InputSchema", description: "A JSON Schema for the tool's arguments." });

const CustomTool = namedObject("CustomTool", {
  type: z.literal("custom"),
  name: z.string(),
  description: z.string(),
  input_schema: InputSchema,
  permission_policy: PermissionPolicy.optional(),
});

export const AgentTool = z.discriminatedUnion("type", [BuiltInToolset, McpToolset, CustomTool]);
export type AgentTool = z.infer<typeof AgentTool>;
