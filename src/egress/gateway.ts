import { messageOf } from "../core/ports/faults.ts";
import type { SessionApi } from "../core/ports/session.ts";
import { LIMITS } from "../limits.ts";
import { ApiError } from "../protocol/errors.ts";
import { hostOf } from "../protocol/hosts.ts";
import { parseHostMap } from "./host-map.ts";
import { isSafe, type Route, routeOf } from "./route.ts";
import { CHECKPOINT_URL, hopHeaders, INTERNAL_HOST, isWebSocket } from "./wire.ts";

type Send = (request: Request) => Promise<Response>;

/** All that the gateway needs to serve one sandbox. */
export interface GatewayPorts {
  generation: number;
  session: Pick<SessionApi, "admitRequest" | "checkpoint">;
  /** The setting `BELAY_EGRESS_HOSTS`. */
  hosts: unknown;
  /** Reaches public addresses only, whatever a name resolves to. */
  sendPublic: Send;
  sendMapped: Send;
}

function answer(status: number, text: string): Response {
  return new Response(`${text}\n`, { status, headers: { "content-type": "text/plain; charset=utf-8" } });
}

/** Closing a connection with a body still coming would show the client a broken pipe in place of the reason. */
async function turnAway(request: Request, status: number, text: string): Promise<Response> {
  const signal = AbortSignal.timeout(LIMITS.refusedBodyMs);
  await request.body?.pipeTo(new WritableStream(), { signal }).catch(() => {});
  return answer(status, text);
}

/** Serves one request of a sandbox. It sends the request at most once, and only after the session has admitted it. */
export async function serveSandbox(request: Request, ports: GatewayPorts): Promise<Response> {
  const url = new URL(request.url);
  if (hostOf(url) === INTERNAL_HOST) return serveInternal(request, ports);

  const what = `${request.method} ${url.origin}`;
  let route: Route;
  try {
    route = await admit(request, url, ports);
  } catch (error) {
    return turnAway(request, 503, `Belay did not send ${what}, because it could not record it. ${causeOf(error)}`);
  }
  if ("refusal" in route) return turnAway(request, 403, `Belay refused ${what}. ${route.refusal}`);

  const send = route.mapped ? ports.sendMapped : ports.sendPublic;
  try {
    return await send(onward(request, route.url));
  } catch (error) {
    return answer(502, `Belay got no answer to ${what}, which may or may not have arrived. ${messageOf(error)}`);
  }
}

async function admit(request: Request, url: URL, { session, generation, hosts }: GatewayPorts): Promise<Route> {
  const route = tryRoute(url, hosts);
  const refusal = await session.admitRequest(generation, {
    method: request.method,
    url: url.origin + url.pathname + url.search,
    safe: isSafe(request),
    refusal: "refusal" in route ? route.refusal : null,
  });
  return refusal === null ? route : { refusal };
}

/** With a faulty map nothing is sent, since any host may be one that was meant to go elsewhere. */
function tryRoute(url: URL, hosts: unknown): Route {
  try {
    return routeOf(url, parseHostMap(hosts));
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

/** A redirect goes back to the client, whose next request is judged like any other. */
function onward(request: Request, url: string): Request {
  const headers = new Headers(request.headers);
  for (const name of ["host", ...hopHeaders(headers.get("connection"))]) headers.delete(name);
  if (isWebSocket(request.headers.get("upgrade"))) headers.set("upgrade", "websocket");
  // Otherwise the platform may ask for a compression that the client does not know.
  if (!headers.has("accept-encoding")) headers.set("accept-encoding", "identity");
  // Only a copy of a request keeps the body of a GET.
  return new Request(new Request(url, request), { headers, redirect: "manual", cache: "no-store" });
}

async function serveInternal(request: Request, { session, generation }: GatewayPorts): Promise<Response> {
  if (request.method !== "POST" || request.url !== CHECKPOINT_URL) return answer(404, "Belay has no such route.");
  try {
    await session.checkpoint(generation);
    return new Response(null, { status: 204 });
  } catch (error) {
    return answer(error instanceof ApiError ? error.status : 500, causeOf(error));
  }
}

/** Only an `ApiError` is written for others to read. */
function causeOf(error: unknown): string {
  if (error instanceof ApiError) return error.message;
  console.error(JSON.stringify({ message: "The gateway could not reach a session.", cause: messageOf(error) }));
  return "The session did not answer. The server's log has the cause.";
}
