import { namingMissing, RequestError } from "../../core/errors.ts";
import type { Store } from "../../store/store.ts";
import { findSkillNamed, getSkillVersion } from "./catalog.ts";
import { type AgentSkill, LATEST, type SkillVersion } from "./schemas.ts";

/** Anthropic's prebuilt skills exist only on its own service, so an uploaded skill of the same name stands in. */
async function asUploaded(store: Store, field: string, skill: AgentSkill): Promise<AgentSkill> {
  if (skill.type === "custom") return skill;
  const found = await findSkillNamed(store, skill.skill_id);
  // The numbers of Anthropic's versions mean nothing here.
  if (found) return { type: "custom", skill_id: found.skill_id, version: LATEST };
  throw new RequestError(
    "invalid",
    `${field}: Belay has none of Anthropic's prebuilt skills. Upload a skill whose SKILL.md has the name ` +
      `${JSON.stringify(skill.skill_id)}, with POST /v1/skills or in the console, and it is used in this one's place.`,
  );
}

function allUploaded(store: Store, field: string, skills: AgentSkill[]): Promise<AgentSkill[]> {
  return Promise.all(skills.map((skill, index) => asUploaded(store, `${field}[${index}]`, skill)));
}

/** The skills as an agent keeps them. They are checked as by `resolveSkills`. */
export async function checkedSkills(store: Store, field: string, skills: AgentSkill[]): Promise<AgentSkill[]> {
  const uploaded = await allUploaded(store, field, skills);
  await resolveSkills(store, field, uploaded);
  return uploaded;
}

/** Throws an error that names `field` if a skill does not exist, or if two would need the same folder. */
export async function resolveSkills(store: Store, field: string, skills: AgentSkill[]): Promise<SkillVersion[]> {
  const versions = await Promise.all(
    (await allUploaded(store, field, skills)).map(({ skill_id, version }, index) =>
      getSkillVersion(store, skill_id, version).catch(namingMissing(`${field}[${index}]`)),
    ),
  );
  for (const [index, { name }] of versions.entries()) {
    const first = versions.findIndex((other) => other.name === name);
    if (first < index)
      throw new RequestError("invalid", `${field}[${index}]: is named ${name}, as ${field}[${first}] is`);
  }
  return versions;
}
