import { z } from "zod";
import { GRANT_TOOL } from "../../../core/context/own-tools.ts";
import { jsonBytes } from "../../../core/json.ts";
import { TOOL_NAME } from "../../../core/ports/model.ts";
import { FETCH_PARAMS, SEARCH_PARAMS, toolsNamedBy, webOptionsOf } from "../../../features/web/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { SANDBOX_TOOLS } from "../../../sandbox/tools/names.ts";
import { Name, namedStrictObject, orNull, otherVariants } from "../../../store/fields.ts";
import {
  type AgentTool,
  type BuiltInToolset,
  InputSchema,
  PermissionPolicy,
  type ToolConfig,
  TOOLSET_TYPE,
  type ToolState,
} from "./agent-tools.ts";

const DEFAULT_STATE: ToolState = { enabled: true, permission_policy: { type: "always_allow" } };
const DEFAULT_MCP_STATE: ToolState = { enabled: true, permission_policy: { type: "always_ask" } };

const StateParams = z.strictObject({
  enabled: z.boolean().nullish(),
  permission_policy: orNull(PermissionPolicy).optional(),
});

const ToolConfigParams = z
  .discriminatedUnion("name", [
    z.strictObject({ name: z.enum(SANDBOX_TOOLS), type: z.enum(SANDBOX_TOOLS).nullish(), ...StateParams.shape }),
    z.strictObject({
      name: z.literal("web_fetch"),
      type: z.literal("web_fetch").nullish(),
      ...StateParams.shape,
      ...FETCH_PARAMS,
    }),
    z.strictObject({
      name: z.literal("web_search"),
      type: z.literal("web_search").nullish(),
      ...StateParams.shape,
      ...SEARCH_PARAMS,
    }),
  ])
  .refine((config) => (config.type ?? config.name) === config.name, { path: ["type"], error: "must equal name" });

const ToolsetParams = namedStrictObject("ToolsetParams", {
  type: z.literal(TOOLSET_TYPE),
  default_config: StateParams.nullish(),
  configs: z.array(ToolConfigParams).nullish(),
});

const McpToolsetParams = namedStrictObject("McpToolsetParams", {
  type: z.literal("mcp_toolset"),
  mcp_server_name: Name,
  default_config: StateParams.nullish(),
  configs: z
    .array(z.strictObject({ name: z.string().min(1).max(LIMITS.mcpToolNameChars), ...StateParams.shape }))
    .max(LIMITS.mcpToolConfigs)
    .refine((configs) => new Set(configs.map(({ name }) => name)).size === configs.length, "names a tool twice")
    .nullish(),
});

const CustomToolParams = namedStrictObject("CustomToolParams", {
  type: z.literal("custom"),
  name: z.string().regex(TOOL_NAME, "must be 1 to 128 letters, digits, _ or -"),
  description: z.string(),
  input_schema: InputSchema,
  permission_policy: orNull(PermissionPolicy).optional(),
});

const ToolParams = z.discriminatedUnion(
  "type",
  [ToolsetParams, McpToolsetParams, CustomToolParams],
  otherVariants(`a tool is ${TOOLSET_TYPE}, mcp_toolset or custom`),
);

function resolveState(params: z.infer<typeof StateParams> | null | undefined, fallback: ToolState): ToolState {
  return {
    enabled: params?.enabled ?? fallback.enabled,
    permission_policy: params?.permission_policy ?? fallback.permission_policy,
  };
}

function resolveConfig(params: z.infer<typeof ToolConfigParams>, fallback: ToolState): ToolConfig {
  const { name } = params;
  const extra = name === "web_fetch" ? { url_sources: null } : {};
  // The compiler cannot see that `type` and `name` are the same member of their union.
  return { type: name, name, ...resolveState(params, fallback), ...extra, ...webOptionsOf(params) } as ToolConfig;
}

function resolveTool(params: z.infer<typeof ToolParams>): AgentTool {
  if (params.type === "custom") {
    const { permission_policy, ...tool } = params;
    return permission_policy ? { ...tool, permission_policy } : tool;
  }
  if (params.type === "mcp_toolset") {
    const default_config = resolveState(params.default_config, DEFAULT_MCP_STATE);
    const configs = (params.configs ?? []).map(({ name, ...state }) => ({
      name,
      ...resolveState(state, default_config),
    }));
    return { type: params.type, mcp_server_name: params.mcp_server_name, default_config, configs };
  }
  const defaults = resolveState(params.default_config, DEFAULT_STATE);
  const configs = (params.configs ?? []).map((config) => resolveConfig(config, defaults));
  return { type: TOOLSET_TYPE, default_config: defaults, configs };
}

type Refuse = (path: PropertyKey[], message: string) => void;

function checkToolset(toolset: BuiltInToolset, tools: AgentTool[], refuse: Refuse): void {
  const named = new Set<string>();
  for (const [index, config] of toolset.configs.entries()) {
    if (named.has(config.name)) refuse(["configs", index, "name"], `${config.name} is configured twice`);
    named.add(config.name);
    if ("allowed_domains" in config && "blocked_domains" in config) {
      refuse(["configs", index, "blocked_domains"], "cannot be combined with allowed_domains");
    }
    for (const name of config.name === "web_fetch" ? toolsNamedBy(config.url_sources?.client_tool_results) : []) {
      if (tools.some((tool) => tool.type === "custom" && tool.name === name)) continue;
      refuse(["configs", index, "url_sources", "client_tool_results"], "may name only custom tools of this agent");
    }
  }
}

function checkTools(tools: AgentTool[], refuse: Refuse): void {
  const configs = tools.flatMap((tool) => (tool.type === TOOLSET_TYPE ? tool.configs : []));
  const named = configs.filter(({ enabled }) => enabled).map(({ name }) => name);
  const isOnByDefault = tools.find((tool) => tool.type === TOOLSET_TYPE)?.default_config.enabled;
  const unnamed = SANDBOX_TOOLS.filter((name) => isOnByDefault && !configs.some((config) => config.name === name));
  const offered = new Set<string>([...unnamed, ...named]);
  const firstToolset = tools.findIndex((tool) => tool.type === TOOLSET_TYPE);
  for (const [index, tool] of tools.entries()) {
    if (tool.type === "mcp_toolset") continue;
    if (tool.type === TOOLSET_TYPE) {
      if (index !== firstToolset) refuse([index], `${TOOLSET_TYPE} may be listed only once`);
      checkToolset(tool, tools, (path, message) => refuse([index, ...path], message));
      continue;
    }
    if (offered.has(tool.name)) refuse([index, "name"], `another enabled tool is named ${tool.name}`);
    offered.add(tool.name);
    if (tool.name === GRANT_TOOL) refuse([index, "name"], `${GRANT_TOOL} is the name of one of Belay's own tools`);
  }
  if (offered.size > LIMITS.agentTools) refuse([], `may hold at most ${LIMITS.agentTools} tools, built-ins included`);
  if (jsonBytes(tools) > LIMITS.agentBytes) refuse([], `may be at most ${LIMITS.agentBytes} bytes as JSON`);
}

/** Parses to the tools as responses show them, with every default filled in. */
export const ToolsParams = z.array(ToolParams).transform((params, context): AgentTool[] => {
  const tools = params.map(resolveTool);
  checkTools(tools, (path, message) => context.addIssue({ code: "custom", path, message }));
  return tools;
});
