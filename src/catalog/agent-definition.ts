import { LIMITS } from "../limits.ts";
import { modelNameProblem } from "../models/names.ts";
import type { Agent, AgentCreate, AgentOverrides, AgentUpdate } from "../protocol/agents.ts";
import { ApiError } from "../protocol/errors.ts";
import { jsonBytes, patched } from "../protocol/fields.ts";
import { checkMcpSetup, type McpSetup } from "../protocol/mcp.ts";
import { patchMetadata } from "../protocol/metadata.ts";
import { type ModelConfig, type ModelParams, resolveModel } from "../protocol/model-config.ts";
import { rosterOf, withMembers } from "../protocol/multiagent.ts";
import { patchSettings } from "../protocol/run-settings.ts";
import { checkServerToolNames } from "../protocol/server-tools.ts";
import type { SessionAgent } from "../protocol/sessions.ts";
import { checkSearch } from "../web/offer.ts";

export function knownModel(field: string, params: ModelParams, previous?: ModelConfig): ModelConfig {
  const model = resolveModel(params, previous);
  const problem = modelNameProblem(model.id);
  if (problem === undefined) return model;
  throw new ApiError(400, `${typeof params === "string" ? field : `${field}.id`}: ${problem}`);
}

function checked<Definition extends Pick<Agent, "model" | "tools" | "belay">>(agent: Definition): Definition {
  checkSearch(agent);
  checkServerToolNames(agent);
  const bytes = jsonBytes(agent);
  if (bytes <= LIMITS.agentBytes) return agent;
  throw new ApiError(400, `An agent may be at most ${LIMITS.agentBytes} bytes as JSON. This one would be ${bytes}.`);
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

/** Params whose roster is pinned already, which takes the catalogue. */
type Pinned<Params> = Omit<Params, "multiagent"> & { multiagent?: Agent["multiagent"] | undefined };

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
  if (agent.archived_at !== null) throw new ApiError(400, `Agent ${agent.id} is archived, so it cannot be updated.`);
  if (params.version != null && params.version !== agent.version) {
    throw new ApiError(409, `version: the agent is at version ${agent.version}, not ${params.version}`);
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
  const members = rosterOf(revised.multiagent).map((member) =>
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
