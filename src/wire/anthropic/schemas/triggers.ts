import { z } from "zod";
import { Grading } from "../../../features/outcomes/schemas.ts";
import { TRIGGER_BOUNDS, TriggerState } from "../../../features/triggers/schemas.ts";
import { SourceParams, SourcePatch } from "../../../features/triggers/sources/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { namedStrictObject, orNull, PRECONDITION } from "../../../store/fields.ts";
import { Deployment, DeploymentCreate } from "./deployments.ts";
import { SessionSettings, SessionSettingsParams } from "./run-settings.ts";

const SHARED = { agent: true, environment_id: true, resources: true, vault_ids: true, budget: true } as const;

export const Trigger = z
  .object({ ...TriggerState.shape, ...Deployment.pick(SHARED).shape, belay: SessionSettings })
  .meta({ id: "Trigger" });
export type Trigger = z.infer<typeof Trigger>;

export const NewTrigger = Trigger.extend({
  secret: z
    .string()
    .nullable()
    .describe("Shown once: it is null when the request repeats an earlier one, or if the source has its own."),
}).meta({ id: "NewTrigger" });
export type NewTrigger = z.infer<typeof NewTrigger>;

export const TriggerCreate = namedStrictObject("TriggerCreate", {
  ...DeploymentCreate.pick({ ...SHARED, name: true }).shape,
  instructions: z
    .string()
    .max(LIMITS.triggerInstructionChars)
    .regex(/\S/, "must not be blank")
    .describe("What the agent is told before each event."),
  outcome: Grading.nullish(),
  source: SourceParams,
  max_working_sessions: TRIGGER_BOUNDS.max_working_sessions.nullish(),
  max_daily_sessions: TRIGGER_BOUNDS.max_daily_sessions.nullish(),
  belay: orNull(SessionSettingsParams).optional(),
});
export type TriggerCreate = z.infer<typeof TriggerCreate>;

export const TriggerUpdate = TriggerCreate.partial()
  .extend({ ...PRECONDITION, source: SourcePatch.optional() })
  .meta({ id: "TriggerUpdate" });
export type TriggerUpdate = z.infer<typeof TriggerUpdate>;

export const SecretRotation = namedStrictObject("SecretRotation", {
  overlap_s: z
    .int()
    .min(0)
    .max(LIMITS.secretOverlapMs / 1000)
    .nullish()
    .describe("How long the old secret still works. By default it stops at once."),
});
export type SecretRotation = z.infer<typeof SecretRotation>;
