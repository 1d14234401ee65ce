import { z } from "zod";
import { Timestamp } from "./fields.ts";
import { pageOf } from "./paging.ts";

export const PinnedAgent = z.object({ type: z.literal("agent"), id: z.string(), version: z.int() });

/** Something that a deployment names is gone, so no later run could start either. */
export const LastingError = z.enum([
  "agent_archived_error",
  "environment_archived_error",
  "environment_not_found_error",
  "vault_archived_error",
  "vault_not_found_error",
  "file_not_found_error",
  "memory_store_archived_error",
  "skill_not_found_error",
  "session_resource_not_found_error",
]);
export type LastingError = z.infer<typeof LastingError>;

const RunError = z.object({
  type: z.enum([
    ...LastingError.options,
    "session_rate_limited_error",
    "session_creation_rejected_error",
    "unknown_error",
  ]),
  message: z.string(),
});
export type RunError = z.infer<typeof RunError>;

export const RunStatus = z.enum(["starting", "running", "succeeded", "failed", "cancelled", "skipped"]);
export type RunStatus = z.infer<typeof RunStatus>;

export const DeploymentRun = z
  .object({
    type: z.literal("deployment_run"),
    id: z.string(),
    created_at: Timestamp,
    deployment_id: z.string(),
    agent: PinnedAgent,
    trigger_context: z.discriminatedUnion("type", [
      z.object({ type: z.literal("schedule"), scheduled_at: Timestamp }),
      z.object({ type: z.literal("manual") }),
    ]),
    session_id: z.string().nullable(),
    error: RunError.nullable().describe("Why the run has no session."),
    belay: z.object({
      status: RunStatus,
      message: z.string().nullable().describe("Why it failed, or was cancelled or skipped."),
      ended_at: Timestamp.nullable(),
      key_id: z.string().describe("The key that it acts as."),
      merged_from: Timestamp.nullable().describe("The first of the missed slots that this run also stands for."),
    }),
  })
  .meta({ id: "DeploymentRun" });
export type DeploymentRun = z.infer<typeof DeploymentRun>;

export const DeploymentRunPage = pageOf(DeploymentRun, "DeploymentRunPage");
export type DeploymentRunPage = z.infer<typeof DeploymentRunPage>;
