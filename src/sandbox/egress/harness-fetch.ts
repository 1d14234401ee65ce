// Requests that a session's object sends itself, for `web_fetch` and MCP, under the policy that binds its sandbox.
import { LIMITS } from "../../limits.ts";
import type { RequestLedger } from "./ledger.ts";
import { isSafe, judgedUrl, type Outside, tryRoute } from "./route.ts";

/** The request was not sent. The message says why, and is written for the model and the user. */
export class RequestRefused extends Error {}

interface HarnessFetchOptions {
  /** Whether the request only reads, for a protocol in which the method does not say. */
  safe?: boolean;
  /** The names of the credentials that the request carries, for the log. */
  credentials?: string[];
  /** The agent's tool server that it is for, which `Network.toolServers` opens. */
  server?: string;
  /** The caller's own reason to refuse the request, which is logged like any other refusal. */
  refusal?: string | null;
}

/**
 * Sends a request, with no retry, after it is judged and recorded, or throws `RequestRefused`. A redirect comes back
 * unfollowed, so that each hop is judged. The answer is not redacted until it is logged.
 */
export type HarnessFetch = (request: Request, options?: HarnessFetchOptions) => Promise<Response>;

export function harnessFetch(ledger: Pick<RequestLedger, "admitOwn">, outside: Outside): HarnessFetch {
  return async (request, { safe = isSafe(request), credentials, server, refusal: objection = null } = {}) => {
    const url = new URL(request.url);
    const route = tryRoute(url, outside.hosts);
    const refused = (reason: string): Error =>
      new RequestRefused(`Belay refused ${request.method} ${judgedUrl(url).slice(0, LIMITS.grantUrlChars)}. ${reason}`);

    const refusal = await ledger.admitOwn({
      method: request.method,
      url: judgedUrl(url),
      safe,
      refusal: "refusal" in route ? route.refusal : objection,
      ...(credentials?.length && { credentials }),
      ...(server && { server }),
    });
    if ("refusal" in route) throw refused(refusal ?? route.refusal);
    if (refusal !== null) throw refused(refusal);

    const send = route.mapped ? outside.sendMapped : outside.sendPublic;
    const { signal } = request;
    return send(new Request(new Request(route.url, request), { redirect: "manual", cache: "no-store", signal }));
  };
}
