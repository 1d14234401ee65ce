import { RequestError } from "../../core/errors.ts";
import type { Env } from "../../env.ts";
import { fetchVia } from "../../features/github/api.ts";
import { type AppPorts, createApp, deleteApp, loadApp, pointWebhook, updateApp } from "../../features/github/apps.ts";
import {
  DeletedGitHubApp,
  GitHubApp,
  GitHubAppCreate,
  GitHubAppPage,
  GitHubAppUpdate,
} from "../../features/github/schemas.ts";
import { ADMIN, BROWSE } from "../../features/keys/access.ts";
import { deploymentObject } from "../../features/runs/object.ts";
import { configured } from "../../features/triggers/rows.ts";
import { concealed } from "../../features/vaults/credentials.ts";
import { Keyring } from "../../features/vaults/keyring.ts";
import { outsideOf } from "../../runtime/gateway.ts";
import { newestFirst } from "../../store/pages.ts";
import type { Store } from "../../store/store.ts";
import { loadTrigger } from "../anthropic/catalog/triggers.ts";
import { PAGE_PARAMS } from "../http/list-query.ts";
import { Routes, strictQuery } from "../http/router.ts";

export const githubRoutes = new Routes("GitHub Apps");

function portsOf(store: Store, env: Env): AppPorts {
  return { store, keyring: new Keyring(env.BELAY_VAULT_KEY), fetch: fetchVia(outsideOf(env)) };
}

githubRoutes.add(
  "POST /v1/belay/github_apps",
  "Store a GitHub App, once GitHub has accepted its key",
  { id: "createGitHubApp", scopes: ADMIN, body: GitHubAppCreate, answer: GitHubApp },
  ({ store, env, identity, body }) => {
    const ports = portsOf(store, env);
    return createApp(ports, body, concealed(identity, ports.keyring));
  },
);

githubRoutes.add(
  "GET /v1/belay/github_apps",
  "List GitHub Apps",
  { id: "listGitHubApps", scopes: BROWSE, query: strictQuery(PAGE_PARAMS), answer: GitHubAppPage },
  ({ store, query }) => newestFirst<GitHubApp>(store, "github_apps", query),
);

githubRoutes.add(
  "GET /v1/belay/github_apps/{id}",
  "Get a GitHub App",
  { id: "getGitHubApp", scopes: BROWSE, answer: GitHubApp },
  async ({ store, params }) => (await loadApp(store, params.id)).app,
);

githubRoutes.add(
  "POST /v1/belay/github_apps/{id}",
  "Change a GitHub App's private key, or who may use it",
  { id: "updateGitHubApp", scopes: ADMIN, body: GitHubAppUpdate, answer: GitHubApp },
  ({ store, env, identity, params, body }) => {
    const ports = portsOf(store, env);
    return updateApp(ports, params.id, body, concealed(identity, ports.keyring));
  },
);

githubRoutes.add(
  "DELETE /v1/belay/github_apps/{id}",
  "Erase a GitHub App's private key, so that no request gets its tokens any more",
  {
    id: "deleteGitHubApp",
    scopes: ADMIN,
    answer: DeletedGitHubApp,
    says: "It is gone from Belay, and still registered on GitHub.",
  },
  ({ store, params }) => deleteApp(store, params.id),
);

githubRoutes.add(
  "POST /v1/belay/triggers/{id}/connect_github",
  "Point the webhook of a trigger's GitHub App at the trigger, with its signing secret",
  { id: "connectGitHubTrigger", scopes: ADMIN, answer: GitHubApp },
  async ({ store, env, params }) => {
    const ports = portsOf(store, env);
    const stored = await loadTrigger(ports.store, params.id);
    const { source, url, archived_at } = stored.trigger;
    if (source.type !== "github" || archived_at !== null) {
      throw new RequestError("invalid", "The trigger is archived, or its source is not github.");
    }
    const [secret] = configured(ports.keyring, stored, Date.now()).signingSecrets;
    // From its first review on, the trigger fetches the events that GitHub fails to deliver.
    await deploymentObject(env, stored.trigger.id).wakeFor("connect", 0);
    return pointWebhook(ports, String(source.github_app_id), { url, secret });
  },
);
