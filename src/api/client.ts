import type { Context } from "hono";
import type { SessionApi } from "../core/ports/session.ts";
import { actorOf } from "../identity/caller.ts";
import { LIMITS } from "../limits.ts";
import type { Client } from "../protocol/feed.ts";
import { sessionObject } from "../session/client.ts";
import type { ApiEnv } from "./router.ts";

export function clientOf(c: Context<ApiEnv>): Client {
  const caller = c.get("caller");
  const userAgent = (c.req.header("user-agent") ?? "").slice(0, LIMITS.nameChars);
  // It travels in a header, which holds only ASCII.
  return { keyId: caller.key.id, program: `${actorOf(caller).id} ${userAgent.replaceAll(/[^ -~]/g, "?")}` };
}

/** The session, for a request that sends input or shows an answer. */
export function sessionForClient(c: Context<ApiEnv>, id: string): SessionApi {
  return sessionObject(c.env, id, { client: clientOf(c) });
}
