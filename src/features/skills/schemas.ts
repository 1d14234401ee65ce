import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, otherVariants, Reference, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

export const LATEST = "latest";

export const Skill = namedObject("Skill", {
  type: z.literal("skill"),
  id: z.string(),
  display_name: z.string(),
  latest_version_id: z.string(),
  source: z.object({ type: z.literal("custom") }),
  created_at: Timestamp,
  updated_at: Timestamp,
});
export type Skill = z.infer<typeof Skill>;

export const SkillVersion = namedObject("SkillVersion", {
  type: z.literal("skill_version"),
  id: z.string(),
  skill_id: z.string(),
  name: z.string().describe("The same in every version. It names the skill's folder under /mnt/skills."),
  description: z.string(),
  created_at: Timestamp,
});
export type SkillVersion = z.infer<typeof SkillVersion>;

export const SkillPage = pageOf(Skill, "SkillPage");

export const SkillVersionPage = pageOf(SkillVersion, "SkillVersionPage");
export type SkillVersionPage = z.infer<typeof SkillVersionPage>;

export const DeletedSkill = namedObject("DeletedSkill", {
  type: z.literal("skill_deleted"),
  id: z.string(),
  skill_id: z.string(),
});

export const DeletedSkillVersion = namedObject("DeletedSkillVersion", {
  type: z.literal("skill_version_deleted"),
  id: z.string(),
  skill_version_id: z.string(),
});

export const SkillDisplayName = z
  .string()
  .max(LIMITS.skillDisplayNameChars)
  .regex(/^\P{Cc}*$/u, "must be one line");

export const AgentSkill = namedObject("AgentSkill", {
  type: z.enum(["custom", "anthropic"]).describe("An agent or a session has only `custom` ones."),
  skill_id: z.string(),
  version: z.string().describe("A version's id, or `latest`. In a session it is always an id."),
});
export type AgentSkill = z.infer<typeof AgentSkill>;

const SkillParams = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.enum(["custom", "anthropic"]), skill_id: Reference, version: Reference.nullish() })],
  otherVariants("a skill is custom or anthropic"),
);

export const SkillsParams = z
  .array(SkillParams)
  .max(LIMITS.agentSkills)
  .transform((skills): AgentSkill[] => skills.map((skill) => ({ ...skill, version: skill.version ?? LATEST })));

declare module "../../core/agent.ts" {
  interface AgentSpec {
    skills: { id: string; version: string }[];
  }
}
