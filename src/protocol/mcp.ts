import { z } from "zod";
import { LIMITS } from "../limits.ts";
import type { AgentTool, McpToolset, PolicyName, ToolState } from "./agent-tools.ts";
import { ApiError } from "./errors.ts";
import { Name } from "./fields.ts";

/** An address that is shown in responses and logs, so it may hold no password. */
export function endpointUrl(...schemes: string[]): z.ZodString {
  const isValid = (text: string): boolean => {
    const url = /[\s#]/.test(text) ? null : URL.parse(text);
    return url !== null && schemes.includes(url.protocol.slice(0, -1)) && url.username + url.password === "";
  };
  return z
    .string()
    .max(LIMITS.mcpUrlChars)
    .refine(isValid, `must be an ${schemes.join(" or ")} URL, with no user name, password or #`);
}

/** The case of the host, a default port and a slash at the end of the path make no difference. */
export function isSameEndpoint(one: string, other: string): boolean {
  const spell = ({ origin, pathname, search }: URL): string => origin + pathname.replace(/\/$/, "") + search;
  return spell(new URL(one)) === spell(new URL(other));
}

export const McpServer = z
  .strictObject({ type: z.literal("url"), name: Name, url: endpointUrl("http", "https") })
  .meta({ id: "McpServer" });
export type McpServer = z.infer<typeof McpServer>;

export const McpServers = z.array(McpServer).max(LIMITS.mcpServers);

export interface McpSetup {
  tools: AgentTool[];
  mcp_servers: McpServer[];
}

export function mcpToolsets(tools: AgentTool[]): McpToolset[] {
  return tools.filter((tool) => tool.type === "mcp_toolset");
}

export function mcpToolset(tools: AgentTool[], server: string): McpToolset | undefined {
  return mcpToolsets(tools).find(({ mcp_server_name }) => mcp_server_name === server);
}

/** With no `tool`, the state of those that the toolset does not name. */
export function mcpToolState(toolset: McpToolset, tool?: string): ToolState {
  return toolset.configs.find(({ name }) => name === tool) ?? toolset.default_config;
}

/** What `agent` says of a tool that `caller` uses. It may know the server by another name, or, if null, not at all. */
export function mcpPolicy(
  agent: McpSetup,
  { server, tool }: { server: string; tool: string },
  caller: McpSetup = agent,
): PolicyName | "off" | null {
  const url = caller.mcp_servers.find(({ name }) => name === server)?.url;
  const same = agent.mcp_servers.filter((known) => url !== undefined && isSameEndpoint(known.url, url));
  const known = same.find(({ name }) => name === server) ?? same[0];
  const toolset = known && mcpToolset(agent.tools, known.name);
  if (!toolset) return null;
  const { enabled, permission_policy } = mcpToolState(toolset, tool);
  return enabled ? permission_policy.type : "off";
}

/** Throws a 400 unless servers and toolsets pair off. `prefix` is where the request has the two fields. */
export function checkMcpSetup({ tools, mcp_servers }: McpSetup, prefix = ""): void {
  const refusal = (field: string, problem: string): ApiError => new ApiError(400, `${prefix}${field}: ${problem}`);
  const names = mcp_servers.map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    const [field, shown] = [`mcp_servers[${index}].name`, JSON.stringify(name)];
    if (names.indexOf(name) < index) throw refusal(field, `another server is named ${shown}`);
    if (!mcpToolset(tools, name)) throw refusal(field, `no mcp_toolset in tools refers to ${shown}`);
  }
  for (const [index, tool] of tools.entries()) {
    if (tool.type !== "mcp_toolset") continue;
    const [field, name] = [`tools[${index}].mcp_server_name`, tool.mcp_server_name];
    if (!names.includes(name)) throw refusal(field, `mcp_servers has no server named ${JSON.stringify(name)}`);
    if (mcpToolset(tools, name) !== tool) throw refusal(field, `${JSON.stringify(name)} has another mcp_toolset`);
  }
}
