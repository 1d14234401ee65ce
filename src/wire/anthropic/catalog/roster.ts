// The agents that an agent may delegate to: pinned to a version when it is saved, and frozen into each session.

import { namingMissing, RequestError } from "../../../core/errors.ts";
import { jsonBytes } from "../../../core/json.ts";
import { ADVISOR_NAME } from "../../../features/advisors/setting.ts";
import { resolveSkills } from "../../../features/skills/references.ts";
import type { AgentSkill } from "../../../features/skills/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import type { Store } from "../../../store/store.ts";
import type { Agent } from "../schemas/agents.ts";
import {
  type AgentReference,
  allowsSubagents,
  type MemberParams,
  membersOf,
  type Roster,
  type ThreadAgent,
  withMembers,
} from "../schemas/multiagent.ts";
import type { SessionAgent } from "../schemas/sessions.ts";
import { freezeAgent } from "./agent-definition.ts";

type FindAgent = (id: string, version?: number | null) => Promise<Agent>;

function refusal(problem: string): RequestError {
  return new RequestError("invalid", `multiagent: ${problem}.`);
}

/** The roster that `params` asks for. Like them, it may be null or left out. */
export async function pinRoster(
  params: Roster<MemberParams> | null | undefined,
  self: AgentReference,
  find: FindAgent,
): Promise<Roster<AgentReference> | null | undefined> {
  if (!params) return params;
  const members = await Promise.all(
    membersOf(params).map(async (member): Promise<AgentReference> => {
      const asked = typeof member === "string" ? { id: member, version: null } : member;
      if (!("id" in asked) || asked.id === self.id) return self;
      const { id, name, version, multiagent } = await usable(find, asked.id, asked.version);
      if (name === ADVISOR_NAME) throw refusal(`${id} has the name ${name}, which is reserved for the advisor`);
      if (allowsSubagents(multiagent)) throw refusal(`${id} has subagents of its own, and they go only one level deep`);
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
    membersOf(roster).map(async ({ id, version }): Promise<ThreadAgent> => {
      const { multiagent: _, ...member } = id === agent.id ? agent : freezeAgent(await usable(find, id, version), {});
      return member;
    }),
  );
  const whole = { ...agent, multiagent: withMembers(roster, members) };
  if (jsonBytes(whole) <= LIMITS.agentBytes) return whole;
  throw refusal(`an agent and its roster may together be at most ${LIMITS.agentBytes} bytes as JSON`);
}

async function usable(find: FindAgent, id: string, version?: number | null): Promise<Agent> {
  const agent = await find(id, version).catch(namingMissing("multiagent"));
  if (agent.archived_at !== null) throw refusal(`${id} is archived`);
  return agent;
}

/** The agent and its roster, with ids in place of `latest`. They share /mnt/skills, so they must agree on each name. */
export async function withSkillsPinned(store: Store, agent: SessionAgent): Promise<SessionAgent> {
  const taken = new Map<string, string>();
  async function pin<Agent extends { skills: AgentSkill[] }>(field: string, skilled: Agent): Promise<Agent> {
    const versions = await resolveSkills(store, field, skilled.skills);
    for (const { name, id } of versions) {
      if ((taken.get(name) ?? id) !== id) {
        throw new RequestError(
          "invalid",
          `${field}: another agent of the session has a different skill or version named ${name}`,
        );
      }
      taken.set(name, id);
    }
    return { ...skilled, skills: versions.map(({ id, skill_id }) => ({ type: "custom", skill_id, version: id })) };
  }
  const pinned = await pin("agent.skills", agent);
  const { multiagent } = agent;
  const members = await Promise.all(
    membersOf(multiagent).map((member) => pin(`multiagent: ${member.id}: skills`, member)),
  );
  return { ...pinned, multiagent: multiagent && withMembers(multiagent, members) };
}
