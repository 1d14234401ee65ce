import { z } from "zod";
import { authorOf } from "../../core/log/records.ts";
import { fleetObject } from "../../features/fleet/object.ts";
import { ADMIN, ANY_KEY } from "../../features/keys/access.ts";
import { ADMIN_KEY } from "../../features/keys/caller.ts";
import { createKey, getKey, listKeys, revokeKey, updateKey } from "../../features/keys/keys.ts";
import {
  ApiKey,
  ApiKeyCreate,
  ApiKeyPage,
  ApiKeyUpdate,
  CallerInfo,
  NewApiKey,
  SessionToken,
  SessionTokenCreate,
} from "../../features/keys/schemas.ts";
import { createToken } from "../../features/keys/tokens.ts";
import { getNamespace, noSuchNamespace } from "../../features/namespaces/namespaces.ts";
import { pauseRunsOf } from "../../features/runs/object.ts";
import { Store } from "../../store/store.ts";
import { requireSelfHosted } from "../anthropic/catalog/environments.ts";
import { planPorts } from "../anthropic/catalog/plan-run.ts";
import { sessionFilter } from "../anthropic/routes/session-filter.ts";
import { sessionObject } from "../anthropic/session.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const keyRoutes = new Routes("Access");

const RevokeParams = z.strictObject({
  stop_sessions: z.boolean().optional().describe("Also stops the sessions that the key started."),
});

keyRoutes.add(
  "GET /v1/belay/caller",
  "Get the name, the scopes and the namespace of the key that asks",
  { id: "getCaller", scopes: ANY_KEY, answer: CallerInfo },
  ({ caller }) => {
    const { key, namespace } = caller;
    const { id, name, scopes } = key;
    return { type: "caller", key: { id, name, scopes }, namespace_id: namespace.id };
  },
);

keyRoutes.add(
  "POST /v1/belay/keys",
  "Create a key",
  { id: "createKey", scopes: ADMIN, body: ApiKeyCreate, answer: NewApiKey, says: "The key, with its secret." },
  async ({ store, env, caller, identity, body }) => {
    const namespace = body.namespace_id ?? store.namespace;
    if (namespace !== store.namespace) {
      if (caller.key.id !== ADMIN_KEY.id) throw noSuchNamespace(namespace);
      await getNamespace(store, namespace);
    }
    const keyStore = new Store(env, namespace);
    if (body.environment_id) await requireSelfHosted(keyStore, body.environment_id);
    return createKey(keyStore, body, identity);
  },
);

keyRoutes.add(
  "GET /v1/belay/keys",
  "List keys, revoked ones included",
  { id: "listKeys", scopes: ADMIN, query: strictQuery(PAGE_PARAMS), answer: ApiKeyPage },
  ({ store, query }) => listKeys(store, query),
);

keyRoutes.add(
  "GET /v1/belay/keys/{id}",
  "Get a key",
  { id: "getKey", scopes: ADMIN, answer: ApiKey },
  ({ store, params }) => getKey(store, params.id),
);

keyRoutes.add(
  "POST /v1/belay/keys/{id}",
  "Change a key's name or spend_limit",
  { id: "updateKey", scopes: ADMIN, body: ApiKeyUpdate, answer: ApiKey },
  async ({ store, env, identity, params, body }) => {
    const key = await updateKey(store, params.id, body, identity);
    if (body.spend_limit !== undefined) await fleetObject(env, store).reviewCaps(key.id, key.spend_limit !== null);
    return key;
  },
);

keyRoutes.add(
  "POST /v1/belay/keys/{id}/revoke",
  "Revoke a key and its tokens, for good, and pause its schedules and triggers",
  { id: "revokeKey", scopes: ADMIN, body: RevokeParams, answer: ApiKey },
  async ({ store, env, identity, params, body }) => {
    const key = await revokeKey(store, params.id, identity);
    await pauseRunsOf(planPorts(store, env), key.id);
    if (body.stop_sessions) {
      await fleetObject(env, store).stop(sessionFilter({ belay_key_id: key.id }), authorOf(identity.actor));
    }
    return key;
  },
);

keyRoutes.add(
  "POST /v1/belay/sessions/{id}/tokens",
  "Make a short-lived token for this session alone",
  {
    id: "createSessionToken",
    scopes: ANY_KEY,
    body: SessionTokenCreate,
    answer: SessionToken,
    says: "The token. A repeat of the request makes another.",
  },
  async ({ store, env, caller, params, body }) => {
    const { id } = await sessionObject(env, params.id).retrieve();
    return createToken(store, env, caller, id, body);
  },
);
