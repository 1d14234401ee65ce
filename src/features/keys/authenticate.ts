import { createHash, timingSafeEqual } from "node:crypto";
import { type ErrorCode, RequestError } from "../../core/errors.ts";
import { isId } from "../../core/ids.ts";
import type { Env, Settings } from "../../env.ts";
import { providerSecrets } from "../../models/settings.ts";
import { DEFAULT_NAMESPACE, objectName } from "../../store/namespace.ts";
import { serverStore } from "../../store/store.ts";
import { getNamespace } from "../namespaces/namespaces.ts";
import { ADMIN_KEY, type Caller, type NamespacedCaller, type TokenGrant } from "./caller.ts";
import { type FoundKey, KEY_PREFIX, keyWithId, keyWithSecret } from "./keys.ts";
import { findToken, TOKEN_PREFIX } from "./tokens.ts";

/** Anthropic's and OpenAI's keys, then Google's. */
const PROVIDER_KEY_PREFIXES = ["sk-", "AIza"];

const UNKNOWN_KEY = "The key is not this server's BELAY_API_KEY, nor one that was made with it.";
const DEAD_TOKEN = "The token has expired, or is not this server's. Get a new one.";

/** Hashing first makes the time independent of the lengths too. */
function sameSecret(presented: string, secret: string | undefined): boolean {
  const digest = (text: string): Uint8Array => createHash("sha256").update(text).digest();
  // A secret that was piped in often ends in a newline, which no header can carry.
  return secret !== undefined && timingSafeEqual(digest(presented), digest(secret.trim()));
}

function isProviderKey(key: string, settings: Settings): boolean {
  return (
    PROVIDER_KEY_PREFIXES.some((prefix) => key.startsWith(prefix)) ||
    providerSecrets(settings).some((secret) => sameSecret(key, secret))
  );
}

function explainUnknownKey(secrets: string[], settings: Settings): string {
  if (secrets.length === 0) {
    return "Send this server's BELAY_API_KEY, or a key made with it, as Authorization: Bearer KEY or as x-api-key: KEY.";
  }
  if (!secrets.some((secret) => isProviderKey(secret, settings))) return UNKNOWN_KEY;
  return (
    "That is a model provider's key, and Belay takes its own: the server's BELAY_API_KEY. " +
    "The Anthropic SDK sends ANTHROPIC_API_KEY by default, so pass BELAY_API_KEY to it as apiKey."
  );
}

function holderOf(found: FoundKey | undefined): NamespacedCaller {
  if (!found) throw new RequestError("unauthenticated", UNKNOWN_KEY);
  const { key, requestsPerMinute } = found;
  if (key.revoked_at !== null)
    throw new RequestError("unauthenticated", `The key ${key.id} was revoked at ${key.revoked_at}.`);
  return { key, namespace: { id: key.namespace_id, requests_per_minute: requestsPerMinute } };
}

/** `BELAY_API_KEY` in a namespace. In `default` it needs no D1. */
async function serverKeyIn(env: Env, id: string, needsNoD1 = false): Promise<NamespacedCaller> {
  const isTrusted = id === DEFAULT_NAMESPACE || (needsNoD1 && isId("ns", id));
  const namespace = isTrusted ? { id, requests_per_minute: null } : await getNamespace(serverStore(env), id);
  return { key: ADMIN_KEY, namespace };
}

/** Throws `unauthenticated` if the token has expired or the key is revoked. */
export async function liveCaller(
  env: Env,
  namespace: string,
  keyId: string,
  token: TokenGrant | undefined,
): Promise<NamespacedCaller> {
  if (token && token.expiresAt <= Date.now()) throw new RequestError("unauthenticated", DEAD_TOKEN);
  const holder =
    keyId === ADMIN_KEY.id ? await serverKeyIn(env, namespace) : holderOf(await keyWithId(serverStore(env), keyId));
  return { ...holder, token };
}

async function holderOfSecret(env: Env, secret: string): Promise<NamespacedCaller> {
  if (secret.startsWith(KEY_PREFIX)) return holderOf(await keyWithSecret(serverStore(env), secret));
  const token = await findToken(serverStore(env), env, secret);
  if (!token) throw new RequestError("unauthenticated", DEAD_TOKEN);
  return liveCaller(env, token.namespace, token.keyId, token.grant);
}

/**
 * Finds who holds one of the secrets, or throws `unauthenticated`. `BELAY_API_KEY` is checked without D1, and alone
 * may choose its `namespace`.
 */
export async function authenticate(
  env: Env,
  secrets: string[],
  namespace: string | undefined,
  needsNoD1: boolean,
): Promise<NamespacedCaller> {
  if (!env.BELAY_API_KEY?.trim()) {
    throw new RequestError(
      "unauthenticated",
      "This server has no BELAY_API_KEY, so it refuses every request. Run: wrangler secret put BELAY_API_KEY",
    );
  }
  if (secrets.some((secret) => sameSecret(secret, env.BELAY_API_KEY)))
    return serverKeyIn(env, namespace ?? DEFAULT_NAMESPACE, needsNoD1);

  const secret = secrets.find((text) => text.startsWith(KEY_PREFIX) || text.startsWith(TOKEN_PREFIX));
  if (secret === undefined) throw new RequestError("unauthenticated", explainUnknownKey(secrets, env));
  const caller = await holderOfSecret(env, secret);
  if (namespace === undefined || namespace === caller.namespace.id) return caller;
  throw new RequestError(
    "forbidden",
    `belay-namespace: only BELAY_API_KEY may choose. This key works in ${caller.namespace.id}.`,
  );
}

function adminKeyDigest({ BELAY_API_KEY = "" }: Settings): string {
  return createHash("sha256").update(BELAY_API_KEY.trim()).digest("hex");
}

/**
 * An open stream keeps the settings that it began with, so it cannot see `BELAY_API_KEY` change. A change does restart
 * the session's object, so the stream sends this digest for the object to check whenever it connects or sends.
 */
export function adminKeyBehind(settings: Settings, { key, token }: Caller): string | undefined {
  return token || key.id === ADMIN_KEY.id ? adminKeyDigest(settings) : undefined;
}

export function requireSameAdminKey(settings: Settings, digest: string | undefined): void {
  if (digest === undefined || digest === adminKeyDigest(settings)) return;
  throw new RequestError(
    "unauthenticated",
    "BELAY_API_KEY has changed, which ends the old key and every token. Get a new one.",
  );
}

type Refusal = { code: ErrorCode; message: string } | null;

/** The key's own object, where each call is an invocation of its own. */
export interface KeyChecker {
  refusalOf(caller: NamespacedCaller): Promise<Refusal>;
}

/** A value, since an error loses its class on the way out of an object. */
export async function refusalOf(env: Env, { key, token, namespace }: NamespacedCaller): Promise<Refusal> {
  try {
    await liveCaller(env, namespace.id, key.id, token);
    return null;
  } catch (error) {
    if (error instanceof RequestError) return { code: error.code, message: error.message };
    throw error;
  }
}

/** D1 allows an invocation 1,000 queries, and a stream is one invocation for as long as it lasts. */
const DIRECT_CHECKS = 500;
const checksMade = new WeakMap<NamespacedCaller, number>();

/** For a stream or a socket, which outlasts its request. Throws once the token expires or the key is revoked. */
export async function reauthenticate(env: Env, caller: NamespacedCaller): Promise<void> {
  const checks = (checksMade.get(caller) ?? 0) + 1;
  checksMade.set(caller, checks);
  const checker = (): KeyChecker =>
    env.RATE_LIMITERS.getByName(objectName(caller.namespace.id, caller.key.id)) as DurableObjectStub & KeyChecker;
  const refusal = await (checks <= DIRECT_CHECKS ? refusalOf(env, caller) : checker().refusalOf(caller));
  if (refusal) throw new RequestError(refusal.code, refusal.message);
}
