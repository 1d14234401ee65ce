import { z } from "zod";
import { RequestError } from "../../core/errors.ts";
import { authorOf } from "../../core/log/records.ts";
import { fleetObject } from "../../features/fleet/object.ts";
import { SERVER_KEY } from "../../features/keys/access.ts";
import { actorOf } from "../../features/keys/caller.ts";
import { closeNamespace } from "../../features/namespaces/erase.ts";
import {
  createNamespace,
  getNamespace,
  listNamespaces,
  updateNamespace,
} from "../../features/namespaces/namespaces.ts";
import { Namespace, NamespaceCreate, NamespacePage, NamespaceUpdate } from "../../features/namespaces/schemas.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { Store } from "../../store/store.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const namespaceRoutes = new Routes("Namespaces");

namespaceRoutes.add(
  "POST /v1/belay/namespaces",
  "Create a namespace",
  { id: "createNamespace", scopes: SERVER_KEY, body: NamespaceCreate, answer: Namespace },
  ({ store, env, identity, body }) => createNamespace(store, env, body, identity),
);

namespaceRoutes.add(
  "GET /v1/belay/namespaces",
  "List namespaces",
  { id: "listNamespaces", scopes: SERVER_KEY, query: strictQuery(PAGE_PARAMS), answer: NamespacePage },
  ({ store, query }) => listNamespaces(store, query),
);

namespaceRoutes.add(
  "GET /v1/belay/namespaces/{id}",
  "Get a namespace",
  { id: "getNamespace", scopes: SERVER_KEY, answer: Namespace },
  ({ store, params }) => getNamespace(store, params.id),
);

namespaceRoutes.add(
  "POST /v1/belay/namespaces/{id}",
  "Change a namespace's name, caps or provider keys",
  { id: "updateNamespace", scopes: SERVER_KEY, body: NamespaceUpdate, answer: Namespace },
  async ({ store, env, identity, params, body }) => {
    const namespace = await updateNamespace(store, env, params.id, body, identity);
    if (body.spend_limit !== undefined)
      await fleetObject(env, new Store(env, namespace.id)).reviewCaps(namespace.id, namespace.spend_limit !== null);
    return namespace;
  },
);

namespaceRoutes.add(
  "DELETE /v1/belay/namespaces/{id}",
  "Delete a namespace, with all that it stored",
  {
    id: "deleteNamespace",
    scopes: SERVER_KEY,
    answer: z.object({ type: z.literal("namespace_deleted"), id: z.string() }),
    says: "Its keys no longer work. The deletion is durable, and finishes by itself.",
  },
  async ({ store, env, caller, params }) => {
    const { id } = await getNamespace(store, params.id);
    if (id === DEFAULT_NAMESPACE) throw new RequestError("invalid", "The namespace default cannot be deleted.");
    const itsStore = new Store(env, id);
    // The fleet's object comes first, so that no namespace is ever closed with nothing to erase it.
    await fleetObject(env, itsStore).erase(authorOf(actorOf(caller)));
    await closeNamespace(itsStore);
    return { type: "namespace_deleted", id };
  },
);
