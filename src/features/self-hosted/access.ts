// A worker has its environment's key, or the token of one work item. Either reaches a session only under a lease.

import { Buffer } from "node:buffer";
import { isNotFound, RequestError } from "../../core/errors.ts";
import { randomToken } from "../../core/ids.ts";
import type { Env } from "../../env.ts";
import { LIMITS } from "../../limits.ts";
import { type ClientOf, sessionClient } from "../../runtime/rpc.ts";
import type { Store } from "../../store/store.ts";
import type { WorkerReach } from "../keys/access.ts";
import type { Caller } from "../keys/caller.ts";
import { storeToken, TOKEN_PREFIX } from "../keys/tokens.ts";
import { noSuchWork, WORK_METHODS } from "./methods.ts";
import { offerWork, removeWork } from "./queue.ts";
import type { Work } from "./schemas.ts";
import { type Approach, parseWorkId } from "./state.ts";

/** Rows that one poll tries, since a row may be behind its session. */
const OFFERS = 4;

export function sessionOfWork(env: Env, id: string): ClientOf<typeof WORK_METHODS> {
  const { sessionId } = parseWorkId(id) ?? {};
  if (!sessionId) throw noSuchWork();
  return sessionClient(env, sessionId, WORK_METHODS);
}

/**
 * Throws unless the worker may use a route of that reach, with that `{id}` and `{work_id}` in its path. Returns a check
 * that it still may, under the same lease.
 */
export async function admitWorker(
  env: Env,
  { key, token }: Caller,
  reach: WorkerReach,
  path: { id: string; workId: string | undefined; isStream: boolean },
): Promise<() => Promise<unknown>> {
  const refuse = (message: string): RequestError => new RequestError("forbidden", message);
  const { id } = path;
  if (reach === "queue" || reach === "item") {
    if (token && (reach === "queue" || token.workId !== path.workId)) throw refuse("This token is for one work item.");
    if (!token && key.environment_id !== id) throw refuse("This key is for another environment.");
    return () => Promise.resolve();
  }
  const isAboutSession = reach === "session" || reach === "calls" || reach === "results";
  const sessionId = token?.sessionId ?? (isAboutSession ? id : null);
  if (sessionId === null) throw refuse("Skills and memory need the sessions_token in the work item's secret.");
  if (isAboutSession && sessionId !== id) throw refuse("This token is for another session.");
  const session = sessionClient(env, sessionId, WORK_METHODS);
  const by: Approach = token ? "token" : "key";
  const admission = { reach, id, by, environmentId: key.environment_id, workId: token?.workId };
  const workId = await session.admitWorker({ ...admission, isStream: path.isStream });
  return () => session.admitWorker({ ...admission, workId });
}

/** The oldest item that is still queued, with a token for it. */
export async function takeWork(
  env: Env,
  store: Store,
  { key }: Caller,
  environmentId: string,
  reclaimMs: number,
): Promise<Work | null> {
  for (let tries = 0; tries < OFFERS; tries++) {
    const workId = await offerWork(store, environmentId, reclaimMs);
    if (workId === undefined) return null;
    const work = await sessionOfWork(env, workId)
      .retrieveWork({ environmentId, workId })
      .catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
        return removeWork(store, parseWorkId(workId)?.sessionId ?? "");
      });
    if (!work || work.state !== "queued") continue;
    const token = TOKEN_PREFIX + randomToken(LIMITS.secretChars);
    const grant = { sessionId: work.data.id, workId, scopes: [], expiresAt: Date.now() + LIMITS.workTokenMs };
    await storeToken(store, env, token, key.id, grant);
    return { ...work, secret: Buffer.from(JSON.stringify({ sessions_token: token })).toString("base64url") };
  }
  return null;
}
