// A namespace's GitHub Apps, each with its sealed private key.

import { z } from "zod";
import { isNotFound, isRefusal, RequestError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { once } from "../../store/once.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { bodyColumns, type Statement, type Store } from "../../store/store.ts";
import { ADMIN_KEY } from "../keys/caller.ts";
import { getKey } from "../keys/keys.ts";
import type { Keyring } from "../vaults/keyring.ts";
import { type Fetch, GitHubApi } from "./api.ts";
import {
  type DeletedGitHubApp,
  type GitHubApp,
  type GitHubAppCreate,
  type GitHubAppUpdate,
  isListed,
} from "./schemas.ts";
import { APP_ID_PREFIX, type AppCredentials, asApp, toPkcs8 } from "./tokens.ts";

export interface AppPorts {
  store: Store;
  keyring: Keyring;
  fetch: Fetch;
}

export interface StoredApp {
  app: GitHubApp;
  sealed: string;
}

export function appSealContext(id: string): string {
  return `github_app ${id}`;
}

export async function loadApp(store: Store, id: string): Promise<StoredApp> {
  const sql = "SELECT sealed, format, body FROM github_apps WHERE namespace = $namespace AND id = ?";
  const [row] = await store.select<{ sealed: string; body: string }>(sql, id);
  if (!row) throw new RequestError("not_found", `There is no GitHub App with the id ${JSON.stringify(id)}.`);
  return { app: JSON.parse(row.body) as GitHubApp, sealed: row.sealed };
}

export function credentialsOf({ app: { id, host, number }, sealed }: StoredApp, keyring: Keyring): AppCredentials {
  const privateKey = keyring.open(sealed, appSealContext(id));
  if (privateKey !== null) return { host, number, privateKey };
  throw new RequestError("invalid", `No key in BELAY_VAULT_KEY opens the private key of ${id}. Give it a new one.`);
}

/** Revoking a key does not stop its sessions, so it does not take the App from them either. */
export async function isAdminKey(store: Store, keyId: string): Promise<boolean> {
  return keyId === ADMIN_KEY.id || (await getKey(store, keyId)).scopes.includes("admin");
}

/** `fullName` is `OWNER/NAME`. */
export function requireUse({ id, run_repositories }: GitHubApp, isAdmin: boolean, fullName: string): void {
  if (isAdmin || isListed(run_repositories, fullName)) return;
  const remedy = "An admin can add the repository to its run_repositories.";
  throw new RequestError("forbidden", `Using the GitHub App ${id} for ${fullName} needs the scope admin. ${remedy}`);
}

const Registration = z.object({
  id: z.int(),
  slug: z.string().regex(/^[\w-]+$/),
  html_url: z.url({ protocol: /^https?$/ }),
});
type Registered = z.infer<typeof Registration> & { privateKey: string };

function namingField(field: string): (error: unknown) => never {
  return (error) => {
    throw isRefusal(error) ? new RequestError("invalid", `${field}: ${error.message}`) : error;
  };
}

/** Asking GitHub who the App is also proves the key. */
async function identify(fetch: Fetch, credentials: AppCredentials): Promise<Registered> {
  const api = await asApp(fetch, credentials);
  return {
    ...(await api.get("/app", Registration).catch(namingField("private_key"))),
    privateKey: credentials.privateKey,
  };
}

async function register(
  fetch: Fetch,
  host: string,
  { code, number, private_key }: GitHubAppCreate,
): Promise<Registered> {
  if (number && private_key && !code) return identify(fetch, { host, number, privateKey: toPkcs8(private_key) });
  if (!code || number || private_key) throw new RequestError("invalid", "Give either number and private_key, or code.");
  const { pem, ...registration } = await new GitHubApi(fetch, host, null)
    .send("POST", `/app-manifests/${code}/conversions`, {}, Registration.extend({ pem: z.string() }))
    .catch(namingField("code"));
  return { ...registration, privateKey: toPkcs8(pem) };
}

function namesOf({ slug, html_url }: Registered): Pick<GitHubApp, "slug" | "install_url"> {
  return { slug, install_url: `${html_url}/installations/new` };
}

export function createApp(
  { store, keyring, fetch }: AppPorts,
  params: GitHubAppCreate,
  request: RequestIdentity,
): Promise<GitHubApp> {
  const host = params.host ?? "github.com";
  // A code works once, and the plan may run again.
  let registered: Registered | undefined;
  return once(store, request, async () => {
    registered ??= await register(fetch, host, params);
    const now = new Date().toISOString();
    const app: GitHubApp = {
      type: "github_app",
      id: newId(APP_ID_PREFIX),
      host,
      number: registered.id,
      ...namesOf(registered),
      run_repositories: params.run_repositories ?? [],
      created_at: now,
      updated_at: now,
    };
    const insert: Statement = [
      "INSERT INTO github_apps (namespace, id, created_at, sealed, body_bytes, body) VALUES ($namespace, ?, ?, ?, ?, ?)",
      app.id,
      Date.parse(now),
      keyring.seal(registered.privateKey, appSealContext(app.id)),
      ...bodyColumns(app),
    ];
    return { outcome: app, statements: [insert] };
  });
}

/** A new key also picks up a new name of the App. */
export function updateApp(
  { store, keyring, fetch }: AppPorts,
  id: string,
  { private_key, run_repositories }: GitHubAppUpdate,
  request: RequestIdentity,
): Promise<GitHubApp> {
  return once(store, request, async () => {
    const { app } = await loadApp(store, id);
    const renewed =
      private_key === undefined ? null : await identify(fetch, { ...app, privateKey: toPkcs8(private_key) });
    const outcome: GitHubApp = {
      ...app,
      ...(renewed && namesOf(renewed)),
      ...(run_repositories !== undefined && { run_repositories: run_repositories ?? [] }),
      updated_at: new Date(Math.max(Date.now(), Date.parse(app.updated_at) + 1)).toISOString(),
    };
    // If another update came first, the null aborts the batch.
    const update: Statement = [
      `UPDATE github_apps SET sealed = CASE WHEN body ->> 'updated_at' = ? THEN coalesce(?, sealed) END,
       body_bytes = ?, body = ? WHERE namespace = $namespace AND id = ?`,
      app.updated_at,
      renewed && keyring.seal(renewed.privateKey, appSealContext(id)),
      ...bodyColumns(outcome),
      id,
    ];
    return { outcome, statements: [update] };
  });
}

export async function deleteApp(store: Store, id: string): Promise<DeletedGitHubApp> {
  await loadApp(store, id);
  await store.transact([["DELETE FROM github_apps WHERE namespace = $namespace AND id = ?", id]]);
  return { type: "github_app_deleted", id };
}

/** An App has one webhook, so this takes its events from wherever they went before. */
export async function pointWebhook(
  { store, keyring, fetch }: AppPorts,
  id: string,
  target: { url: string; secret: string | undefined },
): Promise<GitHubApp> {
  const stored = await loadApp(store, id);
  const api = await asApp(fetch, credentialsOf(stored, keyring));
  await api
    .send("PATCH", "/app/hook/config", { ...target, content_type: "json" }, z.unknown())
    .catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
      throw new RequestError(
        "invalid",
        "The App has no webhook. Turn it on in the App's settings on GitHub, and try again.",
      );
    });
  return stored.app;
}
