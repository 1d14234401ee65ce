import { createHash } from "node:crypto";
import { RequestError } from "../../core/errors.ts";
import { newId, randomToken } from "../../core/ids.ts";
import { LIMITS } from "../../limits.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { once } from "../../store/once.ts";
import { newestFirst, type PageRequest } from "../../store/pages.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import { ADMIN_KEY } from "./caller.ts";
import {
  type ApiKey,
  type ApiKeyCreate,
  type ApiKeyPage,
  type ApiKeyUpdate,
  KeyScope,
  type NewApiKey,
} from "./schemas.ts";

export const KEY_PREFIX = "belay_key_";

/** A secret is random and long, so a slow or salted hash would add nothing. */
function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** Release 0.1.0 stored neither of these. */
function withDefaults(stored: Omit<ApiKey, "namespace_id" | "spend_limit">): ApiKey {
  return { namespace_id: DEFAULT_NAMESPACE, spend_limit: null, ...stored };
}

/** A build that knows no namespaces would take any key for one of the whole server. This way it finds only `default`'s. */
const OTHERS_HASH_PREFIX = "namespaced:";

export interface FoundKey {
  key: ApiKey;
  /** The rate limit of the key's namespace. */
  requestsPerMinute: number | null;
}

/** Finds no key of a namespace that is being deleted. */
async function findKey(store: Store, ...[condition, ...values]: Statement): Promise<FoundKey | undefined> {
  const sql = `SELECT keys.format, keys.body, namespaces.body ->> '$.requests_per_minute' AS rate
    FROM keys CROSS JOIN namespaces ON namespaces.id = keys.namespace AND NOT deleted
    WHERE namespace = $namespace AND ${condition}`;
  const [row] = await store.select<{ body: string; rate: number | null }>(sql, ...values);
  return row && { key: withDefaults(JSON.parse(row.body) as ApiKey), requestsPerMinute: row.rate };
}

export function keyWithId(store: Store, id: string): Promise<FoundKey | undefined> {
  return findKey(store, "keys.id = ?", id);
}

export function keyWithSecret(store: Store, secret: string): Promise<FoundKey | undefined> {
  const hash = hashOf(secret);
  return findKey(store, "hash IN (?, ?)", hash, OTHERS_HASH_PREFIX + hash);
}

export async function getKey(store: Store, id: string): Promise<ApiKey> {
  const found = await keyWithId(store, id);
  if (found) return found.key;
  const hint = id === ADMIN_KEY.id ? " BELAY_API_KEY is a setting, and ends when it is changed." : "";
  throw new RequestError("not_found", `There is no key with this id.${hint}`);
}

/** Newest first, revoked ones included. */
export async function listKeys(store: Store, request: PageRequest): Promise<ApiKeyPage> {
  const { data, next_page } = await newestFirst<ApiKey>(store, "keys", request);
  return { data: data.map(withDefaults), next_page };
}

/** The secret stays out of the receipt, so a repeat of the request cannot show it. */
export async function createKey(store: Store, params: ApiKeyCreate, request: RequestIdentity): Promise<NewApiKey> {
  const secret = KEY_PREFIX + randomToken(LIMITS.secretChars);
  const now = new Date();
  const fresh: ApiKey = {
    type: "api_key",
    id: newId("key"),
    name: params.name,
    namespace_id: store.namespace,
    scopes: KeyScope.options.filter((scope) => params.scopes.includes(scope)),
    ...(params.environment_id && { environment_id: params.environment_id }),
    spend_limit: params.spend_limit ?? null,
    created_at: now.toISOString(),
    created_by: request.actor.id,
    revoked_at: null,
  };
  const insert: Statement = [
    "INSERT INTO keys (namespace, id, created_at, hash, body_bytes, body) VALUES ($namespace, ?, ?, ?, ?, ?)",
    fresh.id,
    now.getTime(),
    (store.namespace === DEFAULT_NAMESPACE ? "" : OTHERS_HASH_PREFIX) + hashOf(secret),
    ...bodyColumns(fresh),
  ];
  const key = await once(store, request, () => Promise.resolve({ outcome: fresh, statements: [insert] }));
  return { ...withDefaults(key), secret: key.id === fresh.id ? secret : null };
}

/** It writes only the fields that change, so that an update and a revocation at once cannot undo each other. */
function changeKey(
  store: Store,
  id: string,
  request: RequestIdentity,
  changesOf: (key: ApiKey) => Partial<ApiKey>,
): Promise<ApiKey> {
  return once(store, request, async () => {
    const key = await getKey(store, id);
    const changes = changesOf(key);
    const sql = `UPDATE keys SET body = json_patch(body, ?1), body_bytes = length(CAST(json_patch(body, ?1) AS BLOB))
      WHERE namespace = $namespace AND id = ?2`;
    return { outcome: { ...key, ...changes }, statements: [[sql, JSON.stringify(changes), id]] };
  });
}

export function updateKey(store: Store, id: string, params: ApiKeyUpdate, request: RequestIdentity): Promise<ApiKey> {
  return changeKey(store, id, request, () => params);
}

/** Revoking again keeps the original `revoked_at`. */
export function revokeKey(store: Store, id: string, request: RequestIdentity): Promise<ApiKey> {
  return changeKey(store, id, request, (key) => ({ revoked_at: key.revoked_at ?? new Date().toISOString() }));
}
