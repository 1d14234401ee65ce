import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { Budget } from "./budget.ts";
import { LastingError, PinnedAgent } from "./deployment-runs.ts";
import { Description, Name, orNull, otherVariants, Reference, RESOURCE_FIELDS, Timestamp, Version } from "./fields.ts";
import { checkSystemMessages, SystemMessageInput, UserMessageInput } from "./inputs.ts";
import { MemoryResourceParams } from "./memory-stores.ts";
import { Metadata, MetadataPatch } from "./metadata.ts";
import { pageOf } from "./paging.ts";
import { RepositoryParams } from "./repositories.ts";
import { FileResourceParams } from "./resources.ts";
import { SessionSettings, SessionSettingsParams } from "./run-settings.ts";
import { SessionCreate } from "./sessions.ts";

export const CronSchedule = z.strictObject({
  type: z.literal("cron"),
  expression: z.string().max(LIMITS.cronChars).describe("Minute, hour, day of month, month and day of week."),
  timezone: Reference.describe("An IANA name, such as Europe/Berlin."),
});
export type CronSchedule = z.infer<typeof CronSchedule>;

const Overlap = z.enum(["skip", "allow"]).describe("What becomes of a slot while an earlier run is still working.");

const InitialEvent = z.discriminatedUnion(
  "type",
  [UserMessageInput, SystemMessageInput],
  otherVariants("a run can start only with user.message and system.message events"),
);

/** A resource as a deployment keeps and shows it, so it never holds a secret. */
const ResourceConfig = z.discriminatedUnion("type", [
  FileResourceParams,
  MemoryResourceParams,
  RepositoryParams.omit({ authorization_token: true }),
]);

export const DeploymentStatus = z.enum(["active", "paused"]);

const PausedReason = z.discriminatedUnion("type", [
  z.object({ type: z.literal("manual") }),
  z.object({ type: z.literal("error"), error: z.object({ type: z.enum([...LastingError.options, "unknown_error"]) }) }),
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

export const Deployment = z
  .object({
    type: z.literal("deployment"),
    ...RESOURCE_FIELDS,
    name: z.string(),
    description: z.string().nullable(),
    metadata: Metadata,
    agent: PinnedAgent,
    environment_id: z.string(),
    initial_events: z.array(InitialEvent),
    resources: z.array(ResourceConfig),
    vault_ids: z.array(z.string()),
    budget: orNull(Budget).describe("Of each run. With none, a default applies."),
    async_tools: z.object({ type: z.literal("disabled") }),
    schedule: z
      .object({
        ...CronSchedule.shape,
        last_run_at: Timestamp.nullable(),
        upcoming_runs_at: z.array(Timestamp).optional(),
      })
      .nullable(),
    status: DeploymentStatus,
    paused_reason: PausedReason.nullable(),
    belay: DeploymentState.extend(SessionSettings.shape),
  })
  .meta({ id: "Deployment" });
export type Deployment = z.infer<typeof Deployment>;

export const DeploymentPage = pageOf(Deployment, "DeploymentPage");
export type DeploymentPage = z.infer<typeof DeploymentPage>;

const AgentChoice = z.union([
  Reference,
  z.strictObject({ type: z.literal("agent"), id: Reference, version: Version.nullish() }),
]);

const fields = z.strictObject({
  name: Name,
  agent: AgentChoice,
  environment_id: Reference,
  initial_events: z.array(InitialEvent).min(1).max(LIMITS.requestEvents).superRefine(checkSystemMessages),
  description: Description.nullish(),
  schedule: CronSchedule.nullish(),
  budget: orNull(Budget).optional(),
  resources: SessionCreate.shape.resources,
  vault_ids: z.array(Reference).max(LIMITS.sessionVaults).nullish(),
  async_tools: SessionCreate.shape.async_tools,
  belay: SessionSettingsParams.extend({ overlap: Overlap.nullish() }).nullish(),
});

export const DeploymentCreate = fields
  .extend({ metadata: orNull(Metadata).optional() })
  .meta({ id: "DeploymentCreate" });
export type DeploymentCreate = z.infer<typeof DeploymentCreate>;

export const DeploymentUpdate = fields
  .partial()
  .extend({ metadata: orNull(MetadataPatch).optional() })
  .meta({ id: "DeploymentUpdate" });
export type DeploymentUpdate = z.infer<typeof DeploymentUpdate>;
