// All that a preview's host serves. It runs in the Worker, and hands each request that has a live link to the session.

import { WorkerEntrypoint } from "cloudflare:workers";
import type { Env } from "../../env.ts";
import { logLine } from "../../logging.ts";
import { reachSession } from "../../runtime/rpc.ts";
import { inNamespace } from "../../store/namespace.ts";
import { handOver, TAB_COUNTER_PATH, tabCounter } from "./handover.ts";
import { headersForApp, isFromElsewhere, tokenCookie, tokenIn } from "./headers.ts";
import { findLink, type Link, OPEN_PATH } from "./links.ts";
import { MAYBE_WRITTEN, notice } from "./notice.ts";
import { isOwnHost, labelOf } from "./origins.ts";
import { VISIT_HEADER } from "./receive.ts";
import { isWrite } from "./visits.ts";

const NO_LINK = "This preview needs a link that has not expired. Get one from the console, or with `belay preview`.";

/** On a shared origin the cookie outlasts its token and the app's own cookies, to show that those are still there. */
const LONGEST_COOKIE_MS = 400 * 24 * 60 * 60 * 1000;

/** For a second Worker, whose address gives previews an origin where there is no wildcard domain. */
export class Previews extends WorkerEntrypoint<Env> {
  override fetch(request: Request): Promise<Response> {
    return servePreview(request, this.env);
  }
}

export async function servePreview(request: Request, env: Env): Promise<Response> {
  const url = new URL(request.url);
  try {
    if (url.pathname === OPEN_PATH) return await openLink(request, url, env);
    if (url.pathname === TAB_COUNTER_PATH) return tabCounter();
    const link = await linkAt(url, env, tokenIn(request.headers, url));
    if (!link) return notice(401, NO_LINK);
    if (isFromElsewhere(request, url)) return notice(403, "Another origin's page may not use this preview.");
    // It would see the next link, and answer in place of whatever is served here later.
    if (request.headers.has("service-worker")) return notice(403, "A preview cannot have a service worker.");
    return await forward(request, url, env, link);
  } catch (error) {
    logLine("warn", "A request to a preview failed.", {}, error);
    if (isWrite(request)) return notice(503, `Belay could not see this through. ${MAYBE_WRITTEN}`);
    return notice(503, "Belay could not reach the session.", { passes: true });
  }
}

async function linkAt(url: URL, env: Env, token: string | null | undefined): Promise<Link | null> {
  const link = await findLink(env, token);
  return link && (!isOwnHost(url) || url.hostname.startsWith(`${labelOf(link)}.`)) ? link : null;
}

/** Moves the token from the address, which the app could read, to a cookie that it cannot. */
async function openLink(request: Request, url: URL, env: Env): Promise<Response> {
  const token = url.searchParams.get("token") ?? "";
  const link = await linkAt(url, env, token);
  if (!link) return notice(401, NO_LINK);
  const last = isOwnHost(url) ? link : await findLink(env, tokenIn(request.headers, url));
  const pending = last && labelOf(last) === labelOf(link) ? null : handOver(request, url);
  if (pending) return pending;
  const headers = {
    location: "/",
    "set-cookie": tokenCookie(url, token, isOwnHost(url) ? link.expiresAt - Date.now() : LONGEST_COOKIE_MS),
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
  };
  return new Response(null, { status: 303, headers });
}

function forward(request: Request, url: URL, env: Env, link: Link): Promise<Response> {
  const sent = headersForApp(request.headers, url, link.port);
  sent.set(VISIT_HEADER, JSON.stringify(link));
  const body = ["GET", "HEAD"].includes(request.method) ? null : request.body;
  if (body === null) sent.delete("content-length");
  const init = { method: request.method, headers: sent, body, redirect: "manual" } as const;
  const mayRepeat = !isWrite(request) && body === null;
  return reachSession(inNamespace(env, link.namespace), link.sessionId, mayRepeat, (stub) => stub.fetch(url, init));
}
