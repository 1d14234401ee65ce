import { enabledWebTools, policiesOf, type PolicyName, type ToolState } from "../../protocol/agent-tools.ts";
import { budgetUsd } from "../../protocol/budget.ts";
import { type McpSetup, mcpToolset, mcpToolsets, mcpToolState } from "../../protocol/mcp.ts";
import type { RunLimits } from "../../protocol/run-settings.ts";
import type { SessionConfig } from "../log/records.ts";
import { limitsOf } from "./budget.ts";

const FREEDOM: Record<PolicyName, number> = { always_ask: 1, auto: 2, always_allow: 3 };

/** The field of a limit that `after` raises or removes, if there is one. */
export function raisedLimit(before: SessionConfig, after: SessionConfig): string | null {
  if (budgetUsd(after.budget) > budgetUsd(before.budget)) return "budget";
  const [old, next] = [limitsOf(before), limitsOf(after)];
  const raised = (Object.keys(old) as (keyof RunLimits)[]).find((name) => next[name] > old[name]);
  return raised ? `belay.limits.${raised}` : null;
}

function addsServer(before: McpSetup, after: McpSetup): boolean {
  return after.mcp_servers.some(
    ({ name, url }) => !before.mcp_servers.some((old) => old.name === name && old.url === url),
  );
}

/** A server's tools are not known here, so the default counts as one, and dropping a tool's config may loosen it. */
function freesMcpTool(before: McpSetup, after: McpSetup): boolean {
  const freedom = ({ enabled, permission_policy }: ToolState): number =>
    enabled ? FREEDOM[permission_policy.type] : 0;
  return mcpToolsets(after.tools).some((next) => {
    const old = mcpToolset(before.tools, next.mcp_server_name);
    if (!old) return true;
    const tools = [undefined, ...[...old.configs, ...next.configs].map(({ name }) => name)];
    return tools.some((tool) => freedom(mcpToolState(next, tool)) > freedom(mcpToolState(old, tool)));
  });
}

/** Its options are bounds, and a search that is enabled by name is offered on any network. */
function changesWebTool(before: SessionConfig, after: SessionConfig): boolean {
  const old = enabledWebTools(before.agent.tools);
  return [...enabledWebTools(after.agent.tools)].some(([name, { named, ...options }]) => {
    const { named: wasNamed, ...earlier } = old.get(name) ?? { named: false };
    return (named && !wasNamed && name === "web_search") || JSON.stringify(options) !== JSON.stringify(earlier);
  });
}

function widenedNetwork({ settings: before }: SessionConfig, { settings: after }: SessionConfig): string | null {
  if (after.allowed_hosts?.some((host) => !before.allowed_hosts?.includes(host))) return "belay.allowed_hosts";
  return after.allow_package_managers && !before.allow_package_managers ? "belay.allow_package_managers" : null;
}

/** The field in which `after` lets the agent do more than `before`, if there is one. */
export function loosenedField(before: SessionConfig, after: SessionConfig): string | null {
  if (addsServer(before.agent, after.agent)) return "agent.mcp_servers";
  if (freesMcpTool(before.agent, after.agent) || changesWebTool(before, after)) return "agent.tools";
  const old = policiesOf(before.agent.tools);
  const isFreer = ([tool, policy]: [string, PolicyName]): boolean => {
    const earlier = old.get(tool);
    return earlier === undefined || FREEDOM[policy] > FREEDOM[earlier];
  };
  if (policiesOf(after.agent.tools).entries().some(isFreer)) return "agent.tools";
  return raisedLimit(before, after) ?? widenedNetwork(before, after);
}
