import { randomBytes } from "node:crypto";
import { RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Settings } from "../../env.ts";
import { LIMITS } from "../../limits.ts";
import { tryRoute } from "../../sandbox/egress/route.ts";
import { once } from "../../store/once.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import { Keyring } from "../vaults/keyring.ts";
import {
  type DeletedWebhook,
  type NewWebhook,
  type Webhook,
  type WebhookCreate,
  WebhookEventType,
  type WebhookUpdate,
} from "./schemas.ts";

const SECRET_BYTES = 32;

export interface Endpoint {
  webhook: Webhook;
  sealed: string;
}

export function newSigningSecret(): string {
  return `whsec_${randomBytes(SECRET_BYTES).toString("base64")}`;
}

/** A sealed secret opens only for the address that it was made for. */
export function webhookSealContext({ id, url }: Webhook): string {
  return `webhook ${id} ${url}`;
}

/** All of them, or the one with that id. */
export async function readEndpoints(store: Store, id: string | null = null): Promise<Endpoint[]> {
  const sql = "SELECT sealed, format, body FROM webhooks WHERE namespace = $namespace AND id = coalesce(?, id)";
  const rows = await store.select<{ sealed: string; body: string }>(sql, id);
  return rows.map(({ sealed, body }) => ({ webhook: JSON.parse(body) as Webhook, sealed }));
}

async function getEndpoint(store: Store, id: string): Promise<Endpoint> {
  const [endpoint] = await readEndpoints(store, id);
  if (!endpoint) throw new RequestError("not_found", "There is no webhook with this id.");
  return endpoint;
}

export async function getWebhook(store: Store, id: string): Promise<Webhook> {
  return (await getEndpoint(store, id)).webhook;
}

/** The URL is checked again before each delivery, since the setting may change. */
function allowedUrl(text: string, hosts: unknown): string {
  const url = URL.parse(text);
  if (!url) throw new RequestError("invalid", "url: must be an address such as https://example.com/hooks/belay");
  if (url.username || url.password || url.hash) {
    throw new RequestError(
      "invalid",
      "url: must have no user name, password or fragment. The signature shows who sent a request.",
    );
  }
  const route = tryRoute(url, hosts);
  if ("refusal" in route) throw new RequestError("invalid", `url: ${route.refusal}`);
  return url.href;
}

function eventTypes(chosen: WebhookCreate["events"]): WebhookEventType[] {
  return WebhookEventType.options.filter((type) => chosen?.includes(type) ?? true);
}

/** The secret stays out of the receipt, so a repeat of the request cannot show it. */
export async function createWebhook(
  store: Store,
  { BELAY_VAULT_KEY, BELAY_EGRESS_HOSTS }: Settings,
  { url, events, description }: WebhookCreate,
  request: RequestIdentity,
): Promise<NewWebhook> {
  const secret = newSigningSecret();
  const id = newId("whk");
  const webhook = await once(store, request, async () => {
    if ((await readEndpoints(store)).length >= LIMITS.webhooks) {
      throw new RequestError(
        "invalid",
        `There are ${LIMITS.webhooks} webhooks already, which is the limit. Delete one.`,
      );
    }
    const outcome: Webhook = {
      type: "webhook",
      id,
      url: allowedUrl(url, BELAY_EGRESS_HOSTS),
      events: eventTypes(events),
      description: description ?? null,
      created_at: new Date().toISOString(),
      created_by: request.actor.id,
    };
    // If others have filled the table meanwhile, the null aborts the batch.
    const insert: Statement = [
      `INSERT INTO webhooks (namespace, id, created_at, sealed, body_bytes, body)
       VALUES ($namespace, ?, (SELECT CASE WHEN count(*) < ? THEN ? END FROM webhooks WHERE namespace = $namespace), ?, ?, ?)`,
      id,
      LIMITS.webhooks,
      Date.parse(outcome.created_at),
      new Keyring(BELAY_VAULT_KEY).seal(secret, webhookSealContext(outcome)),
      ...bodyColumns(outcome),
    ];
    return { outcome, statements: [insert] };
  });
  return { ...webhook, secret: webhook.id === id ? secret : null };
}

/** It keeps its secret, and its pending deliveries go to the new address. */
export function updateWebhook(
  store: Store,
  { BELAY_VAULT_KEY, BELAY_EGRESS_HOSTS }: Settings,
  id: string,
  { url, events, description }: WebhookUpdate,
  request: RequestIdentity,
): Promise<Webhook> {
  return once(store, request, async () => {
    const { webhook, sealed } = await getEndpoint(store, id);
    const outcome: Webhook = {
      ...webhook,
      ...(url !== undefined && { url: allowedUrl(url, BELAY_EGRESS_HOSTS) }),
      ...(events !== undefined && { events: eventTypes(events) }),
      ...(description !== undefined && { description }),
    };
    const keyring = new Keyring(BELAY_VAULT_KEY);
    const secret = keyring.open(sealed, webhookSealContext(webhook));
    if (secret === null) {
      throw new RequestError("invalid", "No key in BELAY_VAULT_KEY opens this webhook's secret. Register a new one.");
    }
    // Every write seals anew, so if another came first, the null aborts the batch.
    const update: Statement = [
      `UPDATE webhooks SET sealed = CASE WHEN sealed = ? THEN ? END, body_bytes = ?, body = ?
       WHERE namespace = $namespace AND id = ?`,
      sealed,
      keyring.seal(secret, webhookSealContext(outcome)),
      ...bodyColumns(outcome),
      id,
    ];
    return { outcome, statements: [update] };
  });
}

/** Pending deliveries to it are dropped at their next try. */
export async function deleteWebhook(store: Store, id: string): Promise<DeletedWebhook> {
  await getWebhook(store, id);
  await store.transact([
    ["DELETE FROM webhooks WHERE namespace = $namespace AND id = ?", id],
    ["DELETE FROM webhook_deliveries WHERE namespace = $namespace AND webhook_id = ?", id],
  ]);
  return { type: "webhook_deleted", id };
}
