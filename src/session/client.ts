import { backoffMs } from "../core/policy/retry.ts";
import type { RequestIdentity } from "../core/ports/receipts.ts";
import type { Answer, SessionApi, SessionEndpoint } from "../core/ports/session.ts";
import type { Env } from "../env.ts";
import { LIMITS } from "../limits.ts";
import { CodedError } from "../protocol/coded-error.ts";
import { ApiError, noSuchSession } from "../protocol/errors.ts";
import type { Requester } from "../protocol/feed.ts";
import { isId, newId } from "../protocol/ids.ts";
import { locationOf } from "./location.ts";
import { pack, unpack } from "./wire.ts";

type SessionStub = DurableObjectStub & SessionEndpoint;

/** What workerd sets on an error that is the platform's doing, not the code's. */
interface PlatformError extends Error {
  retryable?: boolean;
  durableObjectReset?: boolean;
  overloaded?: boolean;
}

type Invoke = (name: keyof SessionApi, args: unknown[], isRepeatable: boolean) => Promise<Answer<unknown>>;

export function sessionObject(env: Env, id: string, requester?: Requester): SessionApi {
  return sessionThrough((name, args, isRepeatable) =>
    reachSession(env, id, isRepeatable, (stub) => stub.invoke(name, args, requester)),
  );
}

/** For code in the object itself. By a stub, each call would add to a depth of calls that Cloudflare limits. */
export function ownSession(object: SessionEndpoint): SessionApi {
  return sessionThrough((name, args) => object.invoke(name, args));
}

function sessionThrough(invoke: Invoke): SessionApi {
  function method<Name extends keyof SessionApi>(name: Name, isRepeatable: boolean): SessionApi[Name] {
    const call = async (...args: Parameters<SessionApi[Name]>): Promise<unknown> =>
      unpack(valueOf(await invoke(name, args.map(pack), isRepeatable)));
    return call as SessionApi[Name];
  }
  const [always, never] = [true, false];
  // Its own id lets the object tell a second try of this very request from another one just like it.
  const identified = (request: RequestIdentity): RequestIdentity => ({ ...request, id: newId("req") });
  return {
    create: method("create", always),
    retrieve: method("retrieve", always),
    update: method("update", always),
    archive: method("archive", always),
    remove: method("remove", never),
    addResource: (resource, request) => method("addResource", always)(resource, identified(request)),
    replaceToken: (resourceId, token, request) =>
      method("replaceToken", always)(resourceId, token, identified(request)),
    removeResource: method("removeResource", never),
    send: (inputs, request, filePlaces) => method("send", always)(inputs, identified(request), filePlaces),
    listEvents: method("listEvents", always),
    readLoggedFile: method("readLoggedFile", always),
    listThreads: method("listThreads", always),
    retrieveThread: method("retrieveThread", always),
    archiveThread: method("archiveThread", always),
    readTrace: method("readTrace", always),
    readFile: method("readFile", always),
    listCheckpoints: method("listCheckpoints", always),
    diff: method("diff", always),
    upload: method("upload", never),
    listOutputs: method("listOutputs", always),
    findOutput: method("findOutput", always),
    readOutput: method("readOutput", always),
    removeOutput: method("removeOutput", never),
    rewind: (eventId, request) => method("rewind", always)(eventId, identified(request)),
    planFork: method("planFork", always),
    shareWithFork: method("shareWithFork", always),
    lendSecrets: method("lendSecrets", always),
    admitRequest: method("admitRequest", always),
    checkpoint: method("checkpoint", always),
    reviewClaim: method("reviewClaim", always),
    reviewRun: method("reviewRun", always),
    killSandbox: method("killSandbox", never),
  };
}

export async function crashSession(env: Env, id: string): Promise<void> {
  await sessionObject(env, id).retrieve();
  // An abort fails the very call that asked for it.
  await (env.SESSIONS.getByName(id) as SessionStub).crash().catch(() => undefined);
}

/** Rides out a restart of the object, if the call may be repeated. Each try takes a new stub: an error breaks one. */
export async function reachSession<T>(
  env: Env,
  id: string,
  repeatable: boolean,
  call: (stub: SessionStub) => Promise<T>,
): Promise<T> {
  if (!isId("sesn", id)) throw noSuchSession();
  for (let tries = 1; ; tries++) {
    try {
      return await call(env.SESSIONS.getByName(id, { locationHint: locationOf(env) }) as SessionStub);
    } catch (error) {
      const { retryable, durableObjectReset, overloaded } = error as PlatformError;
      if (overloaded) throw new ApiError(503, "The session is overloaded. Try again later.");
      if (!retryable && !durableObjectReset) throw error;
      if (!repeatable || tries >= LIMITS.objectTries) throw new ApiError(503, "The session is restarting. Try again.");
      if (tries > 1) await scheduler.wait(backoffMs(tries - 2, LIMITS.heartbeatMs, Math.random()));
    }
  }
}

function valueOf<Value>(answer: Answer<Value>): Value {
  if ("value" in answer) return answer.value;
  const { status, code, message } = answer.refusal;
  throw code ? new CodedError(status, code, message) : new ApiError(status, message);
}
