// The isolate tier's `curl` and `belay-checkpoint`. Both go through the gateway, as on the other tiers.
import { Buffer } from "node:buffer";
import { type BashOptions, type Command, defineCommand, TooManyRedirectsError } from "just-bash/browser";
import { messageOf } from "../../core/ports/faults.ts";
import { CHECKPOINT_URL } from "../../egress/wire.ts";
import { LIMITS } from "../../limits.ts";
import { untilAborted, within } from "../../util/deadline.ts";
import { peekBody } from "../../util/peek.ts";

export type Send = (request: Request) => Promise<Response>;
type CurlFetch = NonNullable<BashOptions["fetch"]>;

interface Outgoing {
  url: URL;
  method: string;
  headers: Headers;
  body: string | Uint8Array<ArrayBuffer> | undefined;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

function toRequest({ url, method, headers, body }: Outgoing, signal: AbortSignal): Request {
  const request = new Request(url.origin + url.pathname + url.search, {
    method,
    headers,
    body,
    signal,
    redirect: "manual",
  });
  // The gateway judges a body by this header, and no transport lies between to set it.
  if (body === undefined) request.headers.delete("content-length");
  else request.headers.set("content-length", String(Buffer.byteLength(body)));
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
  const becomesGet = status === 303 ? previous.method !== "HEAD" : status < 303 && previous.method === "POST";
  return becomesGet ? { ...next, method: "GET", body: undefined } : next;
}

async function readBody(response: Response): Promise<Uint8Array> {
  const { head, complete } = await peekBody(response, LIMITS.isolateValueBytes);
  if (!complete)
    throw new Error(`the response has more than ${LIMITS.isolateValueBytes} bytes, a limit of this sandbox`);
  return head;
}

/** What just-bash's `curl` sends its requests with. */
export function curlFetch(send: Send, stop: AbortSignal): CurlFetch {
  return (url, options = {}) => {
    const { method = "GET", headers, body, followRedirects, timeoutMs } = options;
    const deadline = {
      what: "The request was aborted, because it",
      ms: Math.min(timeoutMs || Infinity, LIMITS.commandMs),
      signal: options.signal ? AbortSignal.any([stop, options.signal]) : stop,
    };
    const redirects = Math.min(options.maxRedirects ?? Infinity, LIMITS.isolateRedirects);
    return within(deadline, async (signal) => {
      let outgoing: Outgoing = { url: new URL(url), method, headers: new Headers(headers), body };
      for (let followed = 0; followed <= redirects; followed++) {
        const response = await send(toRequest(outgoing, signal));
        const { status, statusText } = response;
        const location = response.headers.get("location");
        if (!followRedirects || !REDIRECTS.has(status) || location === null) {
          const received = { headers: Object.fromEntries(response.headers), body: await readBody(response) };
          return { status, statusText, url: outgoing.url.href, ...received };
        }
        await response.body?.cancel();
        outgoing = redirected(outgoing, status, location);
      }
      throw new TooManyRedirectsError(redirects);
    });
  };
}

export function checkpointCommand(send: Send, stop: AbortSignal): Command {
  const failure = async (args: string[]): Promise<string | null> => {
    if (args.length > 0)
      return "It takes no arguments. It saves /workspace and /mnt, and returns when they are durable.";
    const response = await send(new Request(CHECKPOINT_URL, { method: "POST" }));
    return response.ok ? null : (await response.text()).trim();
  };
  return defineCommand("belay-checkpoint", async (args) => {
    const cause = await untilAborted(stop, () => failure(args)).catch(messageOf);
    return {
      stdout: "",
      stderr: cause === null ? "" : `belay-checkpoint: ${cause}\n`,
      exitCode: cause === null ? 0 : 1,
    };
  });
}
