import { LIMITS } from "../../limits.ts";
import { newestFirst, type PageRequest } from "../../store/pages.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import { getWebhook } from "./endpoints.ts";
import type { WebhookDelivery, WebhookDeliveryPage } from "./schemas.ts";

interface History {
  /** The earlier tries of this event. */
  earlier: WebhookDelivery | undefined;
  /** The webhook's newest event, from any session or schedule. */
  newest: WebhookDelivery | undefined;
}

export async function readHistory(store: Store, webhookId: string, eventId: string): Promise<History> {
  const own = "SELECT format, body FROM webhook_deliveries WHERE namespace = $namespace AND webhook_id = ?";
  const answers = await store.transact<{ body: string }>([
    [`${own} AND id = ?`, webhookId, eventId],
    [`${own} ORDER BY created_at DESC, id DESC LIMIT 1`, webhookId],
  ]);
  const [earlier, newest] = answers.map(({ results: [row] }) => row && (JSON.parse(row.body) as WebhookDelivery));
  return { earlier, newest };
}

/** Keeps each webhook's newest, and none of a webhook that was deleted meanwhile. */
export async function recordDelivery(store: Store, delivery: WebhookDelivery): Promise<void> {
  const { webhook_id, event, attempts } = delivery;
  const upsert: Statement = [
    `INSERT INTO webhook_deliveries (namespace, webhook_id, id, created_at, body_bytes, body)
     SELECT namespace, id, ?, ?, ?, ? FROM webhooks WHERE namespace = $namespace AND id = ?
     ON CONFLICT DO UPDATE SET body_bytes = excluded.body_bytes, body = excluded.body`,
    event.id,
    Date.parse(event.created_at),
    ...bodyColumns(delivery),
    webhook_id,
  ];
  const prune: Statement = [
    `DELETE FROM webhook_deliveries WHERE rowid IN (
       SELECT rowid FROM webhook_deliveries WHERE namespace = $namespace AND webhook_id = ?
       ORDER BY created_at DESC, id DESC LIMIT -1 OFFSET ?)`,
    webhook_id,
    LIMITS.webhookDeliveries,
  ];
  await store.transact(attempts === 1 ? [upsert, prune] : [upsert]);
}

/** Newest event first. */
export async function listDeliveries(
  store: Store,
  webhookId: string,
  query: PageRequest & { status?: WebhookDelivery["status"] | undefined },
): Promise<WebhookDeliveryPage> {
  await getWebhook(store, webhookId);
  const conditions: Statement[] = [["webhook_id = ?", webhookId]];
  if (query.status) conditions.push(["body ->> 'status' = ?", query.status]);
  return newestFirst(store, "webhook_deliveries", query, conditions);
}
