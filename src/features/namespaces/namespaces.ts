import { RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Settings } from "../../env.ts";
import { patched, patchMetadata } from "../../store/fields.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { once } from "../../store/once.ts";
import { newestFirst, type PageRequest } from "../../store/pages.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import type { Stored } from "../../store/resources.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import { concealed } from "../vaults/credentials.ts";
import { Keyring } from "../vaults/keyring.ts";
import { writeProviderKeys } from "./provider-keys.ts";
import { type Namespace, type NamespaceCreate, type NamespacePage, type NamespaceUpdate, Provider } from "./schemas.ts";

type Identity = Pick<Namespace, "id" | "name" | "created_at" | "updated_at">;

/** The migration stores no more of `default` than its identity. */
export function withDefaults(stored: Identity): Namespace {
  return {
    type: "namespace",
    metadata: {},
    spend_limit: null,
    max_sandboxes: null,
    requests_per_minute: null,
    providers: [],
    ...stored,
  };
}

export function noSuchNamespace(id: string): RequestError {
  return new RequestError("not_found", `There is no namespace with the id ${JSON.stringify(id)}.`);
}

async function loadNamespace(store: Store, id: string): Promise<Stored<Namespace>> {
  const sql = "SELECT revision, format, body FROM namespaces WHERE id = ? AND NOT deleted";
  const [row] = await store.select<{ revision: number; body: string }>(sql, id);
  if (!row) throw noSuchNamespace(id);
  return { resource: withDefaults(JSON.parse(row.body) as Identity), revision: row.revision };
}

export async function getNamespace(store: Store, id: string): Promise<Namespace> {
  return (await loadNamespace(store, id)).resource;
}

export async function hasOtherNamespaces(store: Store): Promise<boolean> {
  return (await store.select("SELECT 1 FROM namespaces WHERE id <> $namespace LIMIT 1")).length > 0;
}

/** Newest first. */
export async function listNamespaces(store: Store, request: PageRequest): Promise<NamespacePage> {
  const { data, next_page } = await newestFirst<Identity>(store, "namespaces", request, [["NOT deleted"]]);
  return { data: data.map(withDefaults), next_page };
}

function revise(current: Namespace, params: NamespaceUpdate, now: string): Namespace {
  const keys = params.provider_keys ?? {};
  const revised: Namespace = {
    ...current,
    name: params.name ?? current.name,
    metadata: patchMetadata(current.metadata, params.metadata),
    spend_limit: patched(current.spend_limit, params.spend_limit, null),
    max_sandboxes: patched(current.max_sandboxes, params.max_sandboxes, null),
    requests_per_minute: patched(current.requests_per_minute, params.requests_per_minute, null),
    providers: Provider.options.filter((name) => (name in keys ? keys[name] : current.providers.includes(name))),
    updated_at: now,
  };
  // That is how `default` goes on working while D1 is down.
  if (
    current.id === DEFAULT_NAMESPACE &&
    (revised.max_sandboxes ?? revised.requests_per_minute ?? revised.providers[0])
  ) {
    const advice = "Its caps on sandboxes and requests, and its provider keys, are the server's settings.";
    throw new RequestError("invalid", `The namespace default cannot have these. ${advice}`);
  }
  return revised;
}

function identityOf(request: RequestIdentity, params: NamespaceUpdate, settings: Settings): RequestIdentity {
  const hasSecret = Object.values(params.provider_keys ?? {}).some(Boolean);
  return hasSecret ? concealed(request, new Keyring(settings.BELAY_VAULT_KEY)) : request;
}

export function createNamespace(
  store: Store,
  settings: Settings,
  params: NamespaceCreate,
  request: RequestIdentity,
): Promise<Namespace> {
  return once(store, identityOf(request, params, settings), async () => {
    const now = new Date().toISOString();
    const blank = withDefaults({ id: newId("ns"), name: params.name, created_at: now, updated_at: now });
    const outcome = revise(blank, params, now);
    const insert: Statement = [
      "INSERT INTO namespaces (id, created_at, revision, body_bytes, body) VALUES (?, ?, 1, ?, ?)",
      outcome.id,
      Date.parse(now),
      ...bodyColumns(outcome),
    ];
    return { outcome, statements: [insert, ...writeProviderKeys(settings, outcome.id, params.provider_keys)] };
  });
}

export function updateNamespace(
  store: Store,
  settings: Settings,
  id: string,
  params: NamespaceUpdate,
  request: RequestIdentity,
): Promise<Namespace> {
  return once(store, identityOf(request, params, settings), async () => {
    const { resource, revision } = await loadNamespace(store, id);
    const outcome = revise(resource, params, new Date().toISOString());
    const update: Statement = [
      "UPDATE namespaces SET revision = CASE revision WHEN ? THEN revision + 1 END, body_bytes = ?, body = ? WHERE id = ?",
      revision,
      ...bodyColumns(outcome),
      id,
    ];
    return { outcome, statements: [update, ...writeProviderKeys(settings, id, params.provider_keys)] };
  });
}
