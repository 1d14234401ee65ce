import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { endpointUrl } from "../../../features/vaults/mcp-schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { Name, namedStrictObject } from "../../../store/fields.ts";
import type { AgentTool } from "./agent-tools.ts";

export const McpServer = namedStrictObject("McpServer", {
  type: z.literal("url"),
  name: Name,
  url: endpointUrl("http", "https"),
});
export type McpServer = z.infer<typeof McpServer>;

export const McpServers = z.array(McpServer).max(LIMITS.mcpServers);

export interface McpSetup {
  tools: AgentTool[];
  mcp_servers: McpServer[];
}

function mcpToolset(tools: AgentTool[], server: string): AgentTool | undefined {
  return tools.find((tool) => tool.type === "mcp_toolset" && tool.mcp_server_name === server);
}

/** Throws a 400 unless servers and toolsets pair off. `prefix` is where the request has the two fields. */
export function checkMcpSetup({ tools, mcp_servers }: McpSetup, prefix = ""): void {
  const refusal = (field: string, problem: string): RequestError =>
    new RequestError("invalid", `${prefix}${field}: ${problem}`);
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
