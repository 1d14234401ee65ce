import { ADMIN } from "../../features/keys/access.ts";
import { listDeliveries } from "../../features/webhooks/deliveries.ts";
import { createWebhook, deleteWebhook, getWebhook, updateWebhook } from "../../features/webhooks/endpoints.ts";
import {
  DeletedWebhook,
  DeliveryStatus,
  NewWebhook,
  Webhook,
  WebhookCreate,
  WebhookDeliveryPage,
  WebhookPage,
  WebhookUpdate,
} from "../../features/webhooks/schemas.ts";
import { newestFirst } from "../../store/pages.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const webhookRoutes = new Routes("Webhooks");

webhookRoutes.add(
  "POST /v1/belay/webhooks",
  "Register a webhook",
  {
    id: "createWebhook",
    scopes: ADMIN,
    body: WebhookCreate,
    answer: NewWebhook,
    says: "The webhook, with its signing secret.",
  },
  ({ store, env, identity, body }) => createWebhook(store, env, body, identity),
);

webhookRoutes.add(
  "GET /v1/belay/webhooks",
  "List webhooks",
  { id: "listWebhooks", scopes: ADMIN, query: strictQuery(PAGE_PARAMS), answer: WebhookPage },
  ({ store, query }) => newestFirst<Webhook>(store, "webhooks", query),
);

webhookRoutes.add(
  "GET /v1/belay/webhooks/{id}",
  "Get a webhook",
  { id: "getWebhook", scopes: ADMIN, answer: Webhook },
  ({ store, params }) => getWebhook(store, params.id),
);

webhookRoutes.add(
  "POST /v1/belay/webhooks/{id}",
  "Change a webhook's url, events or description",
  {
    id: "updateWebhook",
    scopes: ADMIN,
    body: WebhookUpdate,
    answer: Webhook,
    says: "The webhook, whose secret is the same.",
  },
  ({ store, env, identity, params: { id }, body }) => updateWebhook(store, env, id, body, identity),
);

webhookRoutes.add(
  "DELETE /v1/belay/webhooks/{id}",
  "Delete a webhook, with its deliveries",
  { id: "deleteWebhook", scopes: ADMIN, answer: DeletedWebhook, says: "It is gone." },
  ({ store, params }) => deleteWebhook(store, params.id),
);

webhookRoutes.add(
  "GET /v1/belay/webhooks/{id}/deliveries",
  "List what was sent to a webhook, newest first",
  {
    id: "listWebhookDeliveries",
    scopes: ADMIN,
    query: strictQuery({ ...PAGE_PARAMS, status: DeliveryStatus.optional() }),
    answer: WebhookDeliveryPage,
  },
  ({ store, params, query }) => listDeliveries(store, params.id, query),
);
