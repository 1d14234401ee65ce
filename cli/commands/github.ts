import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { canReceiveEvents, manifestFor, registrationUrl } from "../../src/features/github/manifest.ts";
import { type GitHubApp, GitHubAppCreate } from "../../src/features/github/schemas.ts";
import { within } from "../../src/util/deadline.ts";
import { route } from "../client/api.ts";
import { printList } from "../output/table.ts";
import type { Context } from "./context.ts";

const APPS = "/v1/belay/github_apps";
/** GitHub gives its manifest flow an hour. */
const FLOW_MS = 3_600_000;

interface CreateOptions {
  org?: string;
  host: string;
}

export async function listApps({ api, terminal }: Context): Promise<void> {
  await printList(terminal, api.list<GitHubApp>(APPS), {
    cells: { APP: (app) => app.id, MENTION: (app) => `@${app.slug}`, "INSTALL AT": (app) => app.install_url },
    empty: "No GitHub Apps yet. Make one with `belay github create`.",
  });
}

function escaped(text: string): string {
  return text.replaceAll(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** GitHub takes a manifest only from a form that a browser posts. */
function formPage(action: string, manifest: object): string {
  return `<!doctype html><title>Belay</title><form method="post" action="${escaped(action)}">
<input type="hidden" name="manifest" value="${escaped(JSON.stringify(manifest))}">
<p>GitHub will ask for the App's name, which is what people will mention.</p><button>Continue to GitHub</button></form>`;
}

/** Serves the form on loopback until GitHub sends the browser back, and resolves to the code that it brings. */
async function obtainCode({ api, terminal }: Context, { host, org }: CreateOptions): Promise<string> {
  const state = randomUUID();
  const code = Promise.withResolvers<string>();
  await using server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const form = formPage(`${registrationUrl(host, org)}?state=${state}`, manifestFor(api.sdk.baseURL, `${origin}/`));
  server.on("request", (request, response) => {
    const query = URL.parse(request.url ?? "", origin)?.searchParams;
    response.setHeader("content-type", "text/html; charset=utf-8").setHeader("connection", "close");
    // Without this, any page could have its own App stored.
    if (query?.get("state") !== state) return void response.writeHead(404).end();
    const given = query.get("code");
    if (given === null) response.end(form);
    else response.end("GitHub has made the App. Go back to the terminal.", () => code.resolve(given));
  });
  terminal.note(`Open ${origin}/?state=${state} in a browser that is signed in to ${host}.`, "bold");
  // A browser keeps spare connections open, and the server would wait for them.
  return await within({ what: "Registering the App", ms: FLOW_MS }, () => code.promise).finally(() =>
    server.closeAllConnections(),
  );
}

export async function createApp(context: Context, options: CreateOptions): Promise<void> {
  const { api, terminal } = context;
  const { host } = options;
  if (!GitHubAppCreate.safeParse({ host }).success) throw new Error("--host takes a host, such as github.example.com.");
  // Find out now that the server would refuse, and not once the App exists.
  const { key } = await api.get<{ key: { scopes: string[] } }>("/v1/belay/caller");
  if (!key.scopes.includes("admin")) throw new Error("Storing a GitHub App needs a key with the scope admin.");
  if (!canReceiveEvents(api.sdk.baseURL)) {
    const remedy = "For a trigger, set BELAY_URL to a public address.";
    terminal.note(`GitHub cannot reach ${api.sdk.baseURL}, so this App will only mint tokens. ${remedy}`, "yellow");
  }
  const body = { host, code: await obtainCode(context, options) };
  const app = await api.post<GitHubApp>(APPS, body);
  terminal.value(app);
  terminal.line(app.id);
  terminal.note(`Next, choose its repositories at ${app.install_url}`, "bold");
  terminal.note(
    `To answer @${app.slug}, make a trigger with this id as source.github_app_id, then run \`belay github connect TRIGGER\`.`,
  );
}

export async function connect({ api, terminal }: Context, trigger: string): Promise<void> {
  const app = await api.post<GitHubApp>(route`/v1/belay/triggers/${trigger}/connect_github`);
  terminal.value(app);
  terminal.line(`The events of @${app.slug} now go to ${trigger}.`);
}
