// The agents that an agent may delegate to: pinned to a version when it is saved, and frozen into each session.

import { LIMITS } from "../limits.ts";
import type { Agent } from "../protocol/agents.ts";
import { ApiError, isNotFound } from "../protocol/errors.ts";
import { jsonBytes } from "../protocol/fields.ts";
import {
  type AgentReference,
  canDelegate,
  type MemberParams,
  type Roster,
  rosterOf,
  type ThreadAgent,
  withMembers,
} from "../protocol/multiagent.ts";
import type { SessionAgent } from "../protocol/sessions.ts";
import { freezeAgent } from "./agent-definition.ts";

type FindAgent = (id: string, version?: number | null) => Promise<Agent>;

function refusal(problem: string): ApiError {
  return new ApiError(400, `multiagent: ${problem}.`);
}

/** The roster that `params` asks for. Like them, it may be null or left out. */
export async function pinRoster(
  params: Roster<MemberParams> | null | undefined,
  self: AgentReference,
  find: FindAgent,
): Promise<Roster<AgentReference> | null | undefined> {
  if (!params) return params;
  const members = await Promise.all(
    rosterOf(params).map(async (member): Promise<AgentReference> => {
      const asked = typeof member === "string" ? { id: member, version: null } : member;
      if (!("id" in asked) || asked.id === self.id) return self;
      const { id, version, multiagent } = await usable(find, asked.id, asked.version);
      if (canDelegate(multiagent)) throw refusal(`${id} has subagents of its own, and they go only one level deep`);
      return { type: "agent", id, version };
    }),
  );
  const twice = members.find(({ id }, index) => members.findIndex((other) => other.id === id) !== index);
  if (twice) throw refusal(`${twice.id === self.id ? "self" : twice.id} is listed twice`);
  return withMembers(params, members);
}

/** `agent` as a session runs it, with the whole definition of each agent in `roster`. */
export async function withRoster(
  agent: SessionAgent,
  roster: Roster<AgentReference> | null,
  find: FindAgent,
): Promise<SessionAgent> {
  if (!roster) return agent;
  const members = await Promise.all(
    rosterOf(roster).map(async ({ id, version }): Promise<ThreadAgent> => {
      const { multiagent: _, ...member } = id === agent.id ? agent : freezeAgent(await usable(find, id, version), {});
      return member;
    }),
  );
  const whole = { ...agent, multiagent: withMembers(roster, members) };
  if (jsonBytes(whole) <= LIMITS.agentBytes) return whole;
  throw refusal(`an agent and its roster may together be at most ${LIMITS.agentBytes} bytes as JSON`);
}

async function usable(find: FindAgent, id: string, version?: number | null): Promise<Agent> {
  const agent = await find(id, version).catch((error: unknown) => {
    throw isNotFound(error) ? new ApiError(400, `multiagent: ${error.message}`) : error;
  });
  if (agent.archived_at !== null) throw refusal(`${id} is archived`);
  return agent;
}
