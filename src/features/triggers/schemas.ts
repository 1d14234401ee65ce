import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, RESOURCE_FIELDS, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { Grading } from "../outcomes/schemas.ts";
import { SourceSettings } from "./sources/schemas.ts";

export const TRIGGER_BOUNDS = {
  max_working_sessions: z.int().min(1).max(LIMITS.triggerSessions).describe("Its sessions that may work at once."),
  max_daily_sessions: z
    .int()
    .min(1)
    .max(LIMITS.triggerSessions)
    .describe("The sessions that it may start in 24 hours."),
};

/** What receiving and handing on need. The protocol that defines a trigger adds what its sessions run. */
export const TriggerState = z.object({
  type: z.literal("trigger"),
  ...RESOURCE_FIELDS,
  name: z.string(),
  url: z.string().describe("Where the source sends its requests."),
  source: SourceSettings,
  instructions: z.string(),
  outcome: Grading.nullable().describe("What the work on each event is graded against."),
  ...TRIGGER_BOUNDS,
  status: z.enum(["active", "paused"]),
  paused_message: z.string().nullable().describe("Why it paused itself. Its deliveries wait meanwhile."),
  key_id: z.string().describe("The key that its sessions act as."),
});
export type TriggerState = z.infer<typeof TriggerState>;

export const TriggerDeliveryStatus = z.enum(["waiting", "delivered", "ignored", "cancelled", "failed"]);
export type TriggerDeliveryStatus = z.infer<typeof TriggerDeliveryStatus>;

export const TriggerDelivery = namedObject("TriggerDelivery", {
  type: z.literal("trigger_delivery"),
  id: z.string(),
  outside_id: z.string().describe("The sender's id for it."),
  thread: z.string().nullable().describe("Deliveries with the same value go to one session."),
  summary: z.string(),
  status: TriggerDeliveryStatus,
  reason: z.string().nullable().describe("What it waits for, or why it was not delivered."),
  session_id: z.string().nullable(),
  reply_error: z.string().nullable().describe("Why a reply to it has not been posted."),
  received_at: Timestamp,
  settled_at: Timestamp.nullable(),
});
export type TriggerDelivery = z.infer<typeof TriggerDelivery>;

export const TriggerDeliveryPage = pageOf(TriggerDelivery, "TriggerDeliveryPage");
export type TriggerDeliveryPage = z.infer<typeof TriggerDeliveryPage>;
