import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { Description, namedObject, namedStrictObject, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { BelayStatus } from "../fleet/schemas.ts";

/** The SDK's names. It has none for a turn that failed. */
const SessionEventType = z.enum([
  "session.status_idled",
  "session.requires_action",
  "session.budget_reached",
  "session.outcome_evaluation_ended",
  "belay.session_failed",
]);

const DeploymentEventType = z.enum([
  "deployment.created",
  "deployment.updated",
  "deployment.paused",
  "deployment.unpaused",
  "deployment.archived",
]);
export type DeploymentEventType = z.infer<typeof DeploymentEventType>;

const RunEventType = z.enum(["deployment_run.started", "deployment_run.succeeded", "deployment_run.failed"]);
export type RunEventType = z.infer<typeof RunEventType>;

export const WebhookEventType = z.enum([
  ...SessionEventType.options,
  ...DeploymentEventType.options,
  ...RunEventType.options,
]);
export type WebhookEventType = z.infer<typeof WebhookEventType>;

/** The SDK's types require these. A deployment of Belay is one organization with one workspace. */
export const TENANT = { organization_id: "belay", workspace_id: "belay" };

const DATA_FIELDS = {
  id: z.string().describe("The id of what the event is about."),
  organization_id: z.string(),
  workspace_id: z.string(),
};

const SessionEventData = z.object({
  type: SessionEventType,
  ...DATA_FIELDS,
  session_id: z.string(),
  session_thread_id: z.string().optional().describe("The subagent that waits, if it is one."),
  belay: z.object({
    event_id: z.string().describe("The event in the session's stream that caused this one."),
    stop_reason: z.string().optional().describe("If a turn has ended."),
    result: z.string().optional().describe("If an evaluation has ended."),
  }),
  belay_status: BelayStatus.optional().describe("As it was when the event happened."),
});

export const WebhookEvent = namedObject("WebhookEvent", {
  type: z.literal("event"),
  id: z.string().describe("The same on every try, and for every webhook."),
  created_at: Timestamp,
  data: z.discriminatedUnion("type", [
    SessionEventData,
    z.object({ type: DeploymentEventType, ...DATA_FIELDS, deployment_id: z.string() }),
    z.object({ type: RunEventType, ...DATA_FIELDS, deployment_run_id: z.string() }),
  ]),
});
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export const Webhook = namedObject("Webhook", {
  type: z.literal("webhook"),
  id: z.string(),
  url: z.string(),
  events: z.array(WebhookEventType),
  description: z.string().nullable(),
  created_at: Timestamp,
  created_by: z.string().describe("The id of the key that made it."),
});
export type Webhook = z.infer<typeof Webhook>;

export const NewWebhook = Webhook.extend({
  secret: z.string().nullable().describe("Shown once: it is null when the request repeats an earlier one."),
}).meta({ id: "NewWebhook" });
export type NewWebhook = z.infer<typeof NewWebhook>;

export const WebhookPage = pageOf(Webhook, "WebhookPage");
export type WebhookPage = z.infer<typeof WebhookPage>;

export const DeletedWebhook = namedObject("DeletedWebhook", { type: z.literal("webhook_deleted"), id: z.string() });
export type DeletedWebhook = z.infer<typeof DeletedWebhook>;

export const WebhookCreate = namedStrictObject("WebhookCreate", {
  url: z.string().max(LIMITS.webhookUrlChars),
  events: z
    .array(WebhookEventType)
    .min(1)
    .max(LIMITS.queryValues)
    .nullish()
    .describe("A null, or a new webhook without this, takes all the types that there are now."),
  description: Description.nullish(),
});
export type WebhookCreate = z.infer<typeof WebhookCreate>;

export const WebhookUpdate = WebhookCreate.partial().meta({ id: "WebhookUpdate" });
export type WebhookUpdate = z.infer<typeof WebhookUpdate>;

export const DeliveryStatus = z.enum(["delivered", "retrying", "failed"]);

export const WebhookDelivery = namedObject("WebhookDelivery", {
  type: z.literal("webhook_delivery"),
  webhook_id: z.string(),
  event: WebhookEvent,
  status: DeliveryStatus,
  attempts: z.int(),
  last_attempt_at: Timestamp,
  response_status: z.int().nullable().describe("The HTTP status of the last attempt, if it got one."),
  error: z.string().nullable().describe("Why the last attempt failed."),
});
export type WebhookDelivery = z.infer<typeof WebhookDelivery>;

export const WebhookDeliveryPage = pageOf(WebhookDelivery, "WebhookDeliveryPage");
export type WebhookDeliveryPage = z.infer<typeof WebhookDeliveryPage>;
