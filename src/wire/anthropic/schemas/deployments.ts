import { z } from "zod";
import { MemoryResourceParams } from "../../../features/memory/schemas.ts";
import { RepositoryParams } from "../../../features/repositories/schemas.ts";
import { CronSchedule, DeploymentState, Overlap, Schedule } from "../../../features/schedules/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import {
  Description,
  Metadata,
  MetadataPatch,
  Name,
  namedObject,
  orNull,
  otherVariants,
  PRECONDITION,
  Reference,
  Version,
} from "../../../store/fields.ts";
import { pageOf } from "../../../store/paging.ts";
import { FileResourceParams } from "../../planning/schemas.ts";
import { Budget } from "./budget.ts";
import {
  checkOneOutcome,
  checkSystemMessages,
  DefineOutcomeInput,
  SystemMessageInput,
  UserMessageInput,
} from "./inputs.ts";
import { SessionSettings, SessionSettingsParams } from "./run-settings.ts";
import { SessionCreate } from "./sessions.ts";

const InitialEvent = z.discriminatedUnion(
  "type",
  [UserMessageInput, SystemMessageInput, DefineOutcomeInput],
  otherVariants("a run can start only with user.message, system.message and user.define_outcome events"),
);

/** A resource as a deployment keeps and shows it, so it never holds a secret. */
const ResourceConfig = z.discriminatedUnion("type", [
  FileResourceParams,
  MemoryResourceParams,
  RepositoryParams.omit({ authorization_token: true }),
]);

export const Deployment = namedObject("Deployment", {
  ...Schedule.shape,
  name: z.string(),
  description: z.string().nullable(),
  metadata: Metadata,

  environment_id: z.string(),
  initial_events: z.array(InitialEvent),
  resources: z.array(ResourceConfig),
  vault_ids: z.array(z.string()),
  budget: orNull(Budget).describe("Of each run. With none, a default applies."),
  async_tools: z.object({ type: z.literal("disabled") }),

  belay: DeploymentState.extend(SessionSettings.shape),
});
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
  initial_events: z
    .array(InitialEvent)
    .min(1)
    .max(LIMITS.requestEvents)
    .superRefine(checkSystemMessages)
    .superRefine(checkOneOutcome),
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
  .extend({
    metadata: orNull(MetadataPatch).optional(),
    belay_keep_tokens: z
      .boolean()
      .nullish()
      .describe("A repository with no `authorization_token` keeps the one stored for its URL. A null still erases it."),
    ...PRECONDITION,
  })
  .meta({ id: "DeploymentUpdate" });
export type DeploymentUpdate = z.infer<typeof DeploymentUpdate>;
