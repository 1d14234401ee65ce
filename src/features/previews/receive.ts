// Where the Worker hands a visit to the session's object. It is a `fetch`, because RPC carries no WebSocket.

import { isNotFound } from "../../core/errors.ts";
import { networkOf } from "../../core/policy/network.ts";
import type { Env } from "../../env.ts";
import type { SessionParts } from "../../runtime/parts.ts";
import type { SessionHost } from "../../runtime/session-host.ts";
import { NO_POPUPS } from "./handover.ts";
import { contentPolicy, headersForVisitor } from "./headers.ts";
import { isLive, type Link } from "./links.ts";
import { notice } from "./notice.ts";
import { isOwnHost } from "./origins.ts";
import { visit } from "./visits.ts";

/** Holds the visitor's `Link`. A visitor's own header of this name is dropped. */
export const VISIT_HEADER = "belay-visit";

export async function receiveVisit(host: SessionHost<SessionParts>, env: Env, handed: Request): Promise<Response> {
  const link = JSON.parse(handed.headers.get(VISIT_HEADER) ?? "") as Link;
  const request = new Request(handed);
  request.headers.delete(VISIT_HEADER);
  const url = new URL(request.url);
  const visitor = { port: link.port, isWelcome: () => isLive(env, link) };
  try {
    return await host.serve(false, async (session) => {
      const answer = await visit(session, visitor, request);
      const headers = headersForVisitor(answer.headers, url, link.port);
      // A browser obeys every policy that it is given, so the app's own cannot loosen these.
      const policy = contentPolicy(networkOf(session.log.state.config));
      if (policy !== null) headers.append("content-security-policy", policy);
      if (!isOwnHost(url)) {
        headers.append("content-security-policy", NO_POPUPS);
        headers.set("cache-control", "no-store");
      }
      return new Response(answer.body, { status: answer.status, headers, webSocket: answer.webSocket });
    });
  } catch (error) {
    if (isNotFound(error)) return notice(404, "The session has been deleted.");
    throw error;
  }
}
