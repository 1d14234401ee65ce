import type { Toolset } from "../../../core/agent.ts";
import { RequestError } from "../../../core/errors.ts";
import { jsonBytes } from "../../../core/json.ts";
import { checkSearch } from "../../../features/web/offer.ts";
import { LIMITS } from "../../../limits.ts";
import { modelNameProblem } from "../../../models/names.ts";
import { patched, patchMetadata } from "../../../store/fields.ts";
import type { Agent, AgentCreate, AgentOverrides, AgentUpdate } from "../schemas/agents.ts";
import { checkMcpSetup, type McpSetup } from "../schemas/mcp.ts";
import { type ModelConfig, type ModelParams, resolveModel } from "../schemas/model-config.ts";
import { membersOf, withMembers } from "../schemas/multiagent.ts";
import { patchSettings } from "../schemas/run-settings.ts";
import { checkServerToolNames } from "../schemas/server-tools.ts";
import type { SessionAgent } from "../schemas/sessions.ts";
import { decodeToolsets } from "../translate/agent.ts";

export function knownModel(field: string, params: ModelParams, previous?: ModelConfig): ModelConfig {
  const model = resolveModel(params, previous);
  const problem = modelNameProblem(model.id);
  if (problem === undefined) return model;
  throw new RequestError("invalid", `${typeof params === "string" ? field : `${field}.id`}: ${problem}`);
}

function checked<Definition extends Pick<Agent, "model" | "tools" | "mcp_servers" | "belay">>(
  agent: Definition,
): Definition {
  checkSearch(agent.model.id, decodeToolsets(agent));
  checkServerToolNames(agent);
  const bytes = jsonBytes(agent);
  if (bytes <= LIMITS.agentBytes) return agent;
  throw new RequestError(
    "invalid",
    `An agent may be at most ${LIMITS.agentBytes} bytes as JSON. This one would be ${bytes}.`,
  );
}

function patchTools(current: McpSetup, patch: AgentOverrides, prefix?: string): McpSetup {
  const tools = patched(current.tools, patch.tools, []);
  const setup = { tools, mcp_servers: patched(current.mcp_servers, patch.mcp_servers, []) };
  checkMcpSetup(setup, prefix);
  return setup;
}

/** An empty string clears a text, as null does. */
function patchText(current: string | null, patch: string | null | undefined): string | null {
  return patched(current, patch, null) || null;
}

/** Params whose roster is already pinned. Pinning needs the store, so the caller does it. */
export type Pinned<Params> = Omit<Params, "multiagent"> & { multiagent?: Agent["multiagent"] | undefined };

export function defineAgent(id: string, params: Pinned<AgentCreate>, now: string): Agent {
  return checked({
    type: "agent",
    id,
    version: 1,
    name: params.name,
    description: params.description || null,
    model: knownModel("model", params.model),
    system: params.system || null,
    ...patchTools({ tools: [], mcp_servers: [] }, params),
    skills: params.skills ?? [],
    multiagent: params.multiagent ?? null,
    execution_identity: { type: "service_account" },
    metadata: params.metadata ?? {},
    belay: patchSettings({}, params.belay),
    created_at: now,
    updated_at: now,
    archived_at: null,
  });
}

/** The agent's next version, or the agent itself if the update changes nothing. */
export function reviseAgent(agent: Agent, params: Pinned<AgentUpdate>, now: string): Agent {
  if (agent.archived_at !== null)
    throw new RequestError("invalid", `Agent ${agent.id} is archived, so it cannot be updated.`);
  if (params.version != null && params.version !== agent.version) {
    throw new RequestError("conflict", `version: the agent is at version ${agent.version}, not ${params.version}`);
  }
  const revised: Agent = {
    ...agent,
    name: params.name ?? agent.name,
    description: patchText(agent.description, params.description),
    model: params.model ? knownModel("model", params.model, agent.model) : agent.model,
    system: patchText(agent.system, params.system),
    skills: patched(agent.skills, params.skills, []),
    multiagent: patched(agent.multiagent, params.multiagent, null),
    ...patchTools(agent, params),
    metadata: patchMetadata(agent.metadata, params.metadata),
    belay: patchSettings(agent.belay, params.belay),
  };
  if (JSON.stringify(revised) === JSON.stringify(agent)) return agent;
  const version = agent.version + 1;
  // `self` in a roster is always the version that has it.
  const members = membersOf(revised.multiagent).map((member) =>
    member.id === agent.id ? { ...member, version } : member,
  );
  const multiagent = revised.multiagent && withMembers(revised.multiagent, members);
  return checked({ ...revised, multiagent, version, updated_at: now });
}

/** Without its roster, which `withRoster` adds. */
export function freezeAgent(agent: Agent, overrides: AgentOverrides): SessionAgent {
  const { created_at: _created, updated_at: _updated, archived_at: _archived, metadata: _metadata, ...frozen } = agent;
  return checked({
    ...frozen,
    multiagent: null,
    model: overrides.model ? knownModel("agent.model", overrides.model) : agent.model,
    system: patchText(agent.system, overrides.system),
    ...patchTools(agent, overrides, "agent."),
    skills: patched(agent.skills, overrides.skills, []),
  });
}

/** The toolsets of a session's agent after an update of the session. */
export function patchedToolsets(agent: SessionAgent, patch: Pick<AgentOverrides, "tools" | "mcp_servers">): Toolset[] {
  const revised = { ...agent, ...patchTools(agent, patch, "agent.") };
  const toolsets = decodeToolsets(revised);
  if (patch.tools) checkSearch(agent.model.id, toolsets);
  checkServerToolNames(revised);
  return toolsets;
}
