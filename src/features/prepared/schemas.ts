import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { RepositoryResource } from "../repositories/schemas.ts";

export const PreparedRepository = RepositoryResource.pick({ url: true, mount_path: true, checkout: true }).meta({
  id: "PreparedRepository",
});
export type PreparedRepository = z.infer<typeof PreparedRepository>;

export const RebuildInterval = z
  .int()
  .min(LIMITS.buildReviewMs / 1000)
  .max(LIMITS.rebuildIntervalMs / 1000)
  .describe("Seconds from one build to the next. The last good build stays in use meanwhile.");

declare module "../../core/config.ts" {
  interface SandboxSettings {
    prepare?: string;
    repositories?: PreparedRepository[];
    rebuild_interval_s?: number;
  }
}

export const Build = namedObject("EnvironmentBuild", {
  type: z.literal("environment_build"),
  id: z.string(),
  environment_id: z.string(),
  version: z
    .string()
    .describe("A digest of all that decides its files. Sessions take the newest good build of theirs."),
  status: z.enum(["building", "ready", "failed"]),
  error: z.string().nullable().describe("Why it failed, with the end of the step's output."),
  created_at: Timestamp,
  finished_at: Timestamp.nullable(),
});
export type Build = z.infer<typeof Build>;

export const BuildPage = pageOf(Build, "EnvironmentBuildPage");
