// How MCP plugs into the loop: a briefing lists each server's tools, and a remote tool calls them.

import type { Tool } from "@modelcontextprotocol/client";
import { listedTools, threadPrompt } from "../core/context/thread-prompt.ts";
import { threadOf } from "../core/log/state.ts";
import { agentOf } from "../core/log/threads.ts";
import { listTools, note } from "../core/loop/briefing.ts";
import { answer } from "../core/loop/remote-calls.ts";
import type { Briefing, RemoteOutcome, RemoteTool, StepContext } from "../core/loop/steps.ts";
import { LIMITS } from "../limits.ts";
import type { McpToolset } from "../protocol/agent-tools.ts";
import { mcpPolicy, type McpServer, type McpSetup, mcpToolset } from "../protocol/mcp.ts";
import type { Refresh } from "./refresh.ts";
import { toContent } from "./results.ts";
import { type Failure, type Outcome, type SessionPorts, SessionServers } from "./session-servers.ts";
import { ToolRoom } from "./tool-specs.ts";

interface Source {
  server: McpServer;
  toolset: McpToolset;
}

/** Listings are kept by key in a plain object, and a server may be named `constructor`. */
const LISTING = "mcp:";

export function mcpAbilities(refresh: Refresh, ports: () => SessionPorts): { briefing: Briefing; tool: RemoteTool } {
  const servers = new SessionServers(refresh, ports);
  return { briefing: (step) => brief(step, servers), tool: (call, step) => callTool(call, step, servers) };
}

/** A server whose tools are all switched off is left alone. */
function sourcesOf({ mcp_servers, tools }: McpSetup): Source[] {
  return mcp_servers.flatMap((server) => {
    const toolset = mcpToolset(tools, server.name);
    const isUsed = toolset && [toolset.default_config, ...toolset.configs].some(({ enabled }) => enabled);
    return isUsed ? { server, toolset } : [];
  });
}

function report({ log, thread }: StepContext, { name }: McpServer, { reason, isUnauthorized }: Failure): void {
  const type = isUnauthorized ? "mcp_authentication_failed_error" : "mcp_connection_failed_error";
  const message = `The MCP server ${JSON.stringify(name)} failed. ${reason}`;
  // To a client, any other status would mean that the turn is over.
  const error = { type, message, mcp_server_name: name, retry_status: { type: "retrying" } } as const;
  log.append([{ type: "problem.reported", error }], thread);
}

async function askForTools(step: StepContext, servers: SessionServers): Promise<(Source & Outcome<Tool[]>)[]> {
  const sources = sourcesOf(agentOf(step.log.state, step.thread));
  if (sources.length === 0) return [];
  const use = await servers.open(step);
  const list = (server: McpServer): Promise<Outcome<Tool[]>> => use(server, LIMITS.mcpListMs, (open) => open.list());
  return Promise.all(sources.map(async (source) => ({ ...source, ...(await list(source.server)) })));
}

async function brief(step: StepContext, servers: SessionServers): Promise<void> {
  const { log, thread, signal } = step;
  const answers = await askForTools(step, servers);
  const earlier = Object.keys(threadOf(log.state, thread).context.listings).filter((key) => key.startsWith(LISTING));
  if (signal.aborted) return;
  for (const key of earlier) {
    if (!answers.some(({ server }) => LISTING + server.name === key)) listTools(step, key, []);
  }
  if (answers.length === 0) return note(step, "MCP servers", null);

  const room = new ToolRoom(threadPrompt(log, thread).tools.filter(({ mcp }) => !mcp));
  const remarks: string[] = [];
  for (const { server, toolset, ...outcome } of answers) {
    const name = JSON.stringify(server.name);
    const { specs, leftOut } = room.admit(toolset, "value" in outcome ? outcome.value : []);
    listTools(step, LISTING + server.name, specs);
    if (leftOut.length > 0) {
      const some = leftOut.slice(0, LIMITS.mcpNamedTools).join(", ");
      remarks.push(`Belay left out ${leftOut.length} of the tools of the MCP server ${name}, such as ${some}.`);
    }
    if ("failure" in outcome) {
      report(step, server, outcome.failure);
      remarks.push(`The MCP server ${name} is unavailable, so you lack its tools until a later turn.`);
    }
  }
  note(step, "MCP servers", remarks.length > 0 ? `[${remarks.join("\n")}]` : null);
}

async function callTool(
  { mcp, input, lease }: Parameters<RemoteTool>[0],
  step: StepContext,
  servers: SessionServers,
): Promise<RemoteOutcome> {
  const { log, thread, signal } = step;
  const agent = agentOf(log.state, thread);
  const server = agent.mcp_servers.find(({ name }) => name === mcp?.server);
  // The session may have been updated while the call waited for approval.
  if (!mcp || !server || mcpPolicy(agent, mcp) === "off")
    return answer("Not run: the agent no longer has the tool.", true);

  const spec = listedTools(log, thread, LISTING + server.name).find((listed) => listed.mcp?.tool === mcp.tool);
  const use = await servers.open(step, lease);
  const outcome = await use(server, LIMITS.mcpCallMs, (open) => open.call(mcp.tool, spec?.inputSchema ?? {}, input));
  if ("value" in outcome) {
    return { content: toContent(outcome.value, step.secrets.redactor), isError: outcome.value.isError === true };
  }
  const { reason, mayHaveRun } = outcome.failure;
  if (!signal.aborted) report(step, server, outcome.failure);
  const verdict = mayHaveRun ? "Outcome unknown: the call was sent, and may have taken effect, but" : "Not run:";
  return answer(`${verdict} the MCP server failed. ${reason}`, true);
}
