import { z } from "zod";
import { namedObject } from "../../../store/fields.ts";

export const DependentType = z.enum(["agent", "deployment", "trigger", "session"]);

export const Dependency = namedObject("Dependency", {
  dependent: z.object({
    type: DependentType,
    id: z.string(),
    name: z.string().nullable().describe("Null for a session with no title."),
  }),
  on: z.object({
    type: z.enum([
      "agent",
      "environment",
      "vault",
      "skill",
      "skill_version",
      "memory_store",
      "file",
      "github_app",
      "key",
    ]),
    id: z.string(),
    name: z.string().nullable().describe("Null once it is deleted. Of a key, its id."),
    state: z.enum(["usable", "archived", "expired", "revoked", "deleted"]),
  }),
});
export type Dependency = z.infer<typeof Dependency>;

export const DependencyList = namedObject("DependencyList", { data: z.array(Dependency), has_more: z.boolean() });
export type DependencyList = z.infer<typeof DependencyList>;
