// Agents name skills. A session pins each to the version that it found.
import { ApiError } from "../protocol/errors.ts";
import { rosterOf, withMembers } from "../protocol/multiagent.ts";
import type { SessionAgent } from "../protocol/sessions.ts";
import type { AgentSkill, SkillVersion } from "../protocol/skills.ts";
import { getSkillVersion } from "./catalog.ts";

/** Throws a 400 that names `field` if a skill does not exist, or if two would need the same folder. */
export async function resolveSkills(db: D1Database, field: string, skills: AgentSkill[]): Promise<SkillVersion[]> {
  const versions = await Promise.all(
    skills.map(({ skill_id, version }, index) =>
      getSkillVersion(db, skill_id, version).catch((error: unknown) => {
        if (!(error instanceof ApiError) || error.status !== 404) throw error;
        throw new ApiError(400, `${field}[${index}]: ${error.message}`);
      }),
    ),
  );
  for (const [index, { name }] of versions.entries()) {
    const first = versions.findIndex((other) => other.name === name);
    if (first < index) throw new ApiError(400, `${field}[${index}]: is named ${name}, as ${field}[${first}] is`);
  }
  return versions;
}

/** The agent and its roster, with ids in place of `latest`. They share /mnt/skills, so they must agree on each name. */
export async function withSkillsPinned(db: D1Database, agent: SessionAgent): Promise<SessionAgent> {
  const taken = new Map<string, string>();
  async function pin<Agent extends { skills: AgentSkill[] }>(field: string, skilled: Agent): Promise<Agent> {
    const versions = await resolveSkills(db, field, skilled.skills);
    for (const { name, id } of versions) {
      if ((taken.get(name) ?? id) !== id) {
        throw new ApiError(
          400,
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
    rosterOf(multiagent).map((member) => pin(`multiagent: ${member.id}: skills`, member)),
  );
  return { ...pinned, multiagent: multiagent && withMembers(multiagent, members) };
}
