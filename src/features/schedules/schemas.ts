import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, Reference, RESOURCE_FIELDS, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

const PinnedAgent = z.object({ type: z.literal("agent"), id: z.string(), version: z.int() });

/** Something that a deployment names is gone, so no later run could start either. */
export const PermanentRunError = z.enum([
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
export type PermanentRunError = z.infer<typeof PermanentRunError>;

const RunError = z.object({
  type: z.enum([
    ...PermanentRunError.options,
    "session_rate_limited_error",
    "session_creation_rejected_error",
    "unknown_error",
  ]),
  message: z.string(),
});
export type RunError = z.infer<typeof RunError>;

export const RunStatus = z.enum(["starting", "running", "succeeded", "failed", "cancelled", "skipped"]);
export type RunStatus = z.infer<typeof RunStatus>;

export const DeploymentRun = namedObject("DeploymentRun", {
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
});
export type DeploymentRun = z.infer<typeof DeploymentRun>;

export const DeploymentRunPage = pageOf(DeploymentRun, "DeploymentRunPage");
export type DeploymentRunPage = z.infer<typeof DeploymentRunPage>;

export const CronSchedule = z.strictObject({
  type: z.literal("cron"),
  expression: z.string().max(LIMITS.cronChars).describe("Minute, hour, day of month, month and day of week."),
  timezone: Reference.describe("An IANA name, such as Europe/Berlin."),
});

export type CronSchedule = z.infer<typeof CronSchedule>;

export const Overlap = z
  .enum(["skip", "allow"])
  .describe("What becomes of a slot while an earlier run is still working.");

export const DeploymentStatus = z.enum(["active", "paused"]);

const PausedReason = z.discriminatedUnion("type", [
  z.object({ type: z.literal("manual") }),
  z.object({
    type: z.literal("error"),
    error: z.object({ type: z.enum([...PermanentRunError.options, "unknown_error"]) }),
  }),
]);

export type PausedReason = z.infer<typeof PausedReason>;

/** The part of `belay` that is the deployment's own. The rest goes to its sessions. */
export const DeploymentState = z.object({
  overlap: Overlap,
  key_id: z.string().describe("The key that its runs act as."),
  paused_message: z.string().nullable().describe("Why it paused itself."),
  consecutive_failures: z.int().describe("Scheduled runs that have failed in a row."),
  last_slot_at: Timestamp.nullable().describe("The latest slot that has a run on record."),
  next_slot_at: Timestamp.nullable().describe("The slot that it waits for. Null while it is paused."),
});

/** What a deployment's clock and its count of failures need. The protocol that defines one adds what it runs. */
export const Schedule = z.object({
  type: z.literal("deployment"),
  ...RESOURCE_FIELDS,
  agent: PinnedAgent,
  schedule: z
    .object({
      ...CronSchedule.shape,
      last_run_at: Timestamp.nullable(),
      upcoming_runs_at: z.array(Timestamp).optional(),
    })
    .nullable(),
  status: DeploymentStatus,
  paused_reason: PausedReason.nullable(),
  belay: DeploymentState,
});
export type Schedule = z.infer<typeof Schedule>;
