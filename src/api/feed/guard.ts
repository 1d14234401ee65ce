import type { RequestIdentity } from "../../core/ports/receipts.ts";
import type { SessionApi } from "../../core/ports/session.ts";
import type { Env } from "../../env.ts";
import { requireToSend } from "../../identity/access.ts";
import { reauthenticate } from "../../identity/authenticate.ts";
import { actorOf, type Caller } from "../../identity/caller.ts";
import { countRequest } from "../../identity/rate-limit.ts";
import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { Input } from "../../protocol/inputs.ts";
import type { Feed } from "./feed.ts";

export type FeedReader = Pick<Feed, "read" | "close">;

export interface Sender {
  send(events: Input[], request: Omit<RequestIdentity, "actor">): Promise<SessionEvent[]>;
}

/** Ends the stream of a client that has stopped reading, which frees its place among the session's watchers. */
export function tooSlow(): ApiError {
  const problem = `The client left events unread for ${LIMITS.streamStallMs / 1000} s.`;
  return new ApiError(429, `${problem} None is lost: connect again with your last cursor.`);
}

/** The feed, for as long as the caller's key or token is good. After that, or if D1 cannot tell, `read` throws. */
export function whileAuthentic(feed: FeedReader, env: Env, caller: Caller): FeedReader {
  const nextCheck = (): number => Math.min(Date.now() + LIMITS.credentialCheckMs, caller.token?.expiresAt ?? Infinity);
  let checkAt = nextCheck();
  return {
    async read(waitMs) {
      const frames = await feed.read(Math.max(0, Math.min(waitMs, checkAt - Date.now())));
      if (Date.now() >= checkAt) {
        checkAt = nextCheck();
        await reauthenticate(env, caller);
      }
      return frames;
    },
    close: () => feed.close(),
  };
}

/** Judges each of a socket's messages as if it were a request of its own. */
export function sendingAs(session: SessionApi, env: Env, caller: Caller): Sender {
  return {
    async send(events, request) {
      await reauthenticate(env, caller);
      await countRequest(env, caller);
      requireToSend(caller, events);
      // Files are left out only on request.
      return (await session.send(events, { ...request, actor: actorOf(caller) })) as SessionEvent[];
    },
  };
}
