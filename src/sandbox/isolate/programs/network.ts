// The requests of the isolate tier's `curl` and `belay-checkpoint`. Both go through the gateway, as on the other tiers.
import { Buffer } from "node:buffer";
import { messageOf, StepFailed } from "../../../core/errors.ts";
import { LIMITS } from "../../../limits.ts";
import { untilAborted, within } from "../../../util/deadline.ts";
import { peekBody } from "../../../util/peek.ts";
import { CHECKPOINT_URL } from "../../egress/wire.ts";
import { Failure, overLimit } from "../system/errors.ts";
import type { Meter } from "../system/meter.ts";
import type { Process } from "../system/process.ts";

export interface Outgoing {
  url: URL;
  method: string;
  /** By `-X`. No redirect changes such a method. */
  isMethodForced: boolean;
  /** By `-T`. Only a 303 drops such a body. */
  isUpload: boolean;
  headers: Headers;
  body: Uint8Array<ArrayBuffer> | undefined;
}

export interface Answer {
  url: URL;
  /** Of each redirect, and then of the last response. */
  heads: Pick<Response, "status" | "statusText" | "headers">[];
  body: Uint8Array;
}

const CURL_TIMED_OUT = 28;
const CURL_TOO_MANY_REDIRECTS = 47;
const REQUEST_COST = 200_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

function toRequest({ url, method, headers, body }: Outgoing, signal: AbortSignal): Request {
  const request = new Request(url.origin + url.pathname + url.search, {
    method,
    headers,
    body,
    signal,
    redirect: "manual",
  });
  // The gateway checks a body by this header, and there is no HTTP transport here to set it.
  if (body === undefined) request.headers.delete("content-length");
  else request.headers.set("content-length", String(body.length));
  if (url.username !== "") {
    const login = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`));
    request.headers.set("authorization", `Basic ${login.toString("base64")}`);
  }
  return request;
}

/** The request that curl would make next. Credentials stay with the origin that they were meant for. */
function redirected(previous: Outgoing, status: number, location: string): Outgoing {
  const next = { ...previous, url: new URL(location, previous.url), headers: new Headers(previous.headers) };
  if (next.url.origin !== previous.url.origin)
    for (const name of ["authorization", "cookie"]) next.headers.delete(name);
  if (status > 303 || (status < 303 && next.isUpload)) return next;
  return { ...next, method: next.isMethodForced || next.method === "HEAD" ? next.method : "GET", body: undefined };
}

async function readBody(response: Response, meter: Meter): Promise<Uint8Array> {
  const { head, complete } = await peekBody(response, LIMITS.isolateValueBytes);
  if (!complete) throw overLimit(`the response has more than ${LIMITS.isolateValueBytes} bytes`);
  meter.reserve(head.length);
  meter.charge(head.length);
  return head;
}

/** With no number of `redirects`, none is followed. */
export function transfer(
  { meter, setting }: Process,
  first: Outgoing,
  { ms, redirects }: { ms: number; redirects: number | undefined },
): Promise<Answer> {
  let deadline: AbortSignal | undefined;
  const follow = async (signal: AbortSignal): Promise<Answer> => {
    deadline = signal;
    const heads: Answer["heads"] = [];
    for (let outgoing = first; heads.length <= (redirects ?? 0);) {
      meter.charge(REQUEST_COST);
      const response = await setting.system.gateway(toRequest(outgoing, signal));
      const location = response.headers.get("location");
      heads.push(response);
      if (redirects === undefined || !REDIRECTS.has(response.status) || location === null) {
        return { url: outgoing.url, heads, body: await readBody(response, meter) };
      }
      await response.body?.cancel();
      outgoing = redirected(outgoing, response.status, location);
    }
    throw new Failure(`Too many redirects (${redirects})`, CURL_TOO_MANY_REDIRECTS);
  };
  return within({ what: "The request", ms, signal: meter.signal }, follow).catch((error: unknown) => {
    throw error instanceof StepFailed && deadline?.aborted ? new Failure(error.message, CURL_TIMED_OUT) : error;
  });
}

export async function checkpoint({ args, meter, setting }: Process): Promise<void> {
  if (args.length > 0)
    throw new Failure("It takes no arguments. It saves the files, and returns when they are durable.");
  const failure = async (): Promise<string | null> => {
    const response = await setting.system.gateway(new Request(CHECKPOINT_URL, { method: "POST" }));
    return response.ok ? null : (await response.text()).trim();
  };
  meter.charge(REQUEST_COST);
  const cause = await untilAborted(meter.signal, failure).catch(messageOf);
  meter.signal.throwIfAborted();
  if (cause !== null) throw new Failure(cause);
}
