import { actorOf } from "../../../features/keys/caller.ts";
import { LIMITS } from "../../../limits.ts";
import type { Client } from "../../../runtime/feed.ts";
import type { ApiContext } from "../../http/router.ts";
import { type SessionApi, sessionObject } from "../session.ts";

export function clientOf(c: ApiContext): Client {
  const caller = c.var.caller;
  const userAgent = (c.req.header("user-agent") ?? "").slice(0, LIMITS.nameChars);
  // It travels in a header, which holds only ASCII.
  return { keyId: caller.key.id, program: `${actorOf(caller).id} ${userAgent.replaceAll(/[^ -~]/g, "?")}` };
}

/** The session, for a request that sends input or shows an answer. */
export function sessionForClient(c: ApiContext, id: string): SessionApi {
  return sessionObject(c.env, id, { client: clientOf(c) });
}
