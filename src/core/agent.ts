// What an agent is, whichever protocol defined it.

import type { JsonObject } from "./json.ts";

export type Effort = "low" | "medium" | "high" | "xhigh" | "max";

export type PolicyName = "always_allow" | "always_ask" | "auto";

export const REF_CHANGES = ["create", "update", "force", "delete"] as const;
export type RefChange = (typeof REF_CHANGES)[number];

/** It has exactly one of `command`, `path` and `host`. */
export interface Rule {
  action: "allow" | "ask" | "deny";
  command?: string;
  path?: string;
  host?: string;
  access?: "read" | "write";
  methods?: string[];
  git_refs?: string[];
  git_changes?: RefChange[];
}

export interface RunLimits {
  max_steps?: number;
  max_tokens?: number;
  max_active_s?: number;
}

export interface ToolSetting {
  enabled: boolean;
  /** Without one, calls are allowed. */
  policy?: PolicyName;
}

export interface ToolChoice extends ToolSetting {
  name: string;
  /** Only the tool's source reads these. */
  options?: JsonObject;
}

export interface ToolServer {
  name: string;
  url: string;
  /** If the prompt lacks room for all servers' tools, a lower rank comes first. */
  rank: number;
}

/** The toolset that Belay provides: the sandbox's tools, and those that features add to it. */
export const BUILT_IN = "builtin";
/** The source of the tools that the client carries out. */
export const CLIENT = "client";

/** The source of the calls by which a feature starts an auxiliary thread. Clients are shown the feature's events instead. */
export const AUXILIARY = "auxiliary";

/** Tools from one place, and what the agent says about them. */
export interface Toolset {
  /** `BUILT_IN`, `CLIENT`, or a name that a feature has chosen. */
  source: string;
  server?: ToolServer;
  /** For the tools that `tools` does not name. Without it, there are no others. */
  defaults?: ToolSetting;
  tools: ToolChoice[];
}

export interface Subagents {
  roster: AgentSpec[];
  /** Whether the model may write a subagent's instructions itself. */
  inline?: boolean;
}

/** A feature adds its own fields to this, by declaration merging. */
export interface AgentSpec {
  id: string;
  version: number;
  name: string;
  description: string | null;
  model: { id: string; effort?: Effort };
  system: string | null;
  toolsets: Toolset[];
  rules?: Rule[];
  limits?: RunLimits;
  approvalTimeoutS?: number;
  /** How many subagents work at a time. Without it, as many as Belay allows. */
  concurrentSubagents?: number;
  subagents: Subagents | null;
}

export function rosterOf({ subagents }: AgentSpec): AgentSpec[] {
  return subagents?.roster ?? [];
}

export function canDelegate(agent: AgentSpec): boolean {
  return rosterOf(agent).length > 0 || agent.subagents?.inline === true;
}

/** The agent first, then the others that it may delegate to. */
export function agentsOf(agent: AgentSpec): AgentSpec[] {
  return [agent, ...rosterOf(agent).filter(({ id }) => id !== agent.id)];
}

export function toolsetsOf({ toolsets }: Pick<AgentSpec, "toolsets">, source: string): Toolset[] {
  return toolsets.filter((toolset) => toolset.source === source);
}

/** With no `tool`, the setting of the tools that the toolset does not name. */
export function settingOf({ tools, defaults }: Toolset, tool?: string): ToolSetting | undefined {
  return tools.find(({ name }) => name === tool) ?? defaults;
}

/** The case of the host, a default port and a slash at the end of the path make no difference. */
export function isSameEndpoint(one: string, other: string): boolean {
  const spell = ({ origin, pathname, search }: URL): string => origin + pathname.replace(/\/$/, "") + search;
  return spell(new URL(one)) === spell(new URL(other));
}

/** Where a tool is in an agent's toolsets. With no `toolset`, it is built in. */
export interface ToolAddress {
  name: string;
  toolset?: string;
  /** For a server's tool: the names that the agent gives the server, and the server the tool. */
  served?: { server: string; tool: string };
}

/** What `agent` says about a tool that `caller` uses, or null if nothing. The two may give a server different names. */
export function policyOf(agent: AgentSpec, address: ToolAddress, caller = agent): PolicyName | "off" | null {
  const { name, toolset: source = BUILT_IN, served } = address;
  let toolsets = toolsetsOf(agent, source);
  if (served) {
    const isNamed = ({ server }: Toolset): boolean => server?.name === served.server;
    const url = toolsetsOf(caller, source).find(isNamed)?.server?.url;
    toolsets = toolsets.filter(({ server }) => server && url !== undefined && isSameEndpoint(server.url, url));
    if (toolsets.some(isNamed)) toolsets = toolsets.filter(isNamed);
  }
  const [setting] = toolsets.flatMap((toolset) => settingOf(toolset, served?.tool ?? name) ?? []);
  if (!setting) return null;
  return setting.enabled ? (setting.policy ?? "always_allow") : "off";
}

/** The `options` of a tool that the client carries out. */
export type ClientToolOptions = { description: string; inputSchema: JsonObject };
