import { z } from "zod";
import { orNull } from "./fields.ts";
import { UrlSources } from "./url-sources.ts";
import { FetchOptions, SearchOptions, WEB_TOOLS, webOptionsOf, type WebToolName } from "./web-tools.ts";

export const TOOLSET_TYPE = "agent_toolset_20260401";

/** The built-in tools that Belay runs. */
export const SANDBOX_TOOLS = ["bash", "read", "write", "edit", "glob", "grep"] as const;
type SandboxToolName = (typeof SANDBOX_TOOLS)[number];

/** Offered to an agent that has a rule which asks about hosts. */
export const GRANT_TOOL = "request_network";

export const PermissionPolicy = z
  .union([
    z.strictObject({ type: z.literal("always_allow") }),
    z.strictObject({ type: z.literal("always_ask") }),
    z.strictObject({ type: z.literal("auto") }),
  ])
  .meta({ id: "PermissionPolicy" });
export type PolicyName = z.infer<typeof PermissionPolicy>["type"];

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

const Toolset = z
  .object({ type: z.literal(TOOLSET_TYPE), default_config: ToolState, configs: z.array(ToolConfig) })
  .meta({ id: "Toolset" });
export type Toolset = z.infer<typeof Toolset>;

const McpToolset = z
  .object({
    type: z.literal("mcp_toolset"),
    mcp_server_name: z.string(),
    default_config: ToolState,
    configs: z.array(z.object({ name: z.string(), ...ToolState.shape })),
  })
  .meta({ id: "McpToolset" });
export type McpToolset = z.infer<typeof McpToolset>;

export const InputSchema = z
  .looseObject({
    type: z.literal("object", 'must be "object", because a tool takes its arguments as one'),
    properties: z.record(z.string(), z.unknown()).nullish(),
    required: z.array(z.string()).nullish(),
  })
  .meta({ id: "InputSchema", description: "A JSON Schema for the tool's arguments." });

const CustomTool = z
  .object({
    type: z.literal("custom"),
    name: z.string(),
    description: z.string(),
    input_schema: InputSchema,
    permission_policy: PermissionPolicy.optional(),
  })
  .meta({ id: "CustomTool" });

export const AgentTool = z.discriminatedUnion("type", [Toolset, McpToolset, CustomTool]);
export type AgentTool = z.infer<typeof AgentTool>;

/** The built-in tools that the model is offered, in a fixed order. */
export function enabledSandboxTools(tools: AgentTool[]): SandboxToolName[] {
  const toolset = tools.find((tool) => tool.type === TOOLSET_TYPE);
  if (toolset === undefined) return [];
  return SANDBOX_TOOLS.filter((name) => stateOf(toolset, name).enabled);
}

/** The policy of each built-in or custom tool that is enabled, by its name. */
export function policiesOf(tools: AgentTool[]): Map<string, PolicyName> {
  return new Map(
    tools.flatMap((tool): [string, PolicyName][] => {
      if (tool.type === "mcp_toolset") return [];
      if (tool.type === "custom") return [[tool.name, tool.permission_policy?.type ?? "always_allow"]];
      const names = [...enabledSandboxTools([tool]), ...enabledWebTools(tools).keys()];
      return names.map((name) => [name, stateOf(tool, name).permission_policy.type]);
    }),
  );
}

/** Whether there is a toolset, and the built-in tool `name` is not enabled in it. */
export function switchesOff(tools: AgentTool[], name: string): boolean {
  return tools.some((tool) => tool.type === TOOLSET_TYPE && !stateOf(tool, name).enabled);
}

function stateOf(toolset: Toolset, name: string): ToolState {
  return toolset.configs.find((config) => config.name === name) ?? toolset.default_config;
}

/** `named` says that the toolset's `configs` enable it, and not merely its default. */
export type WebTool = FetchOptions & SearchOptions & { named: boolean };

/** A custom tool takes the place of the web tool of its name. The model and the network may leave out more. */
export function enabledWebTools(tools: AgentTool[]): Map<WebToolName, WebTool> {
  const toolset = tools.find((tool) => tool.type === TOOLSET_TYPE);
  const isTaken = (name: string): boolean => tools.some((tool) => tool.type === "custom" && tool.name === name);
  return new Map(
    WEB_TOOLS.flatMap((name): [WebToolName, WebTool][] => {
      const state = toolset && stateOf(toolset, name);
      return state?.enabled && !isTaken(name) ? [[name, { ...webOptionsOf(state), named: "name" in state }]] : [];
    }),
  );
}
