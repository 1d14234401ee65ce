import type { Context } from "hono";
import { LIMITS } from "../../limits.ts";
import type { Frame } from "../../protocol/feed.ts";
import { failureJson } from "../failures.ts";
import type { ApiEnv } from "../router.ts";
import type { FeedReader } from "./guard.ts";

const PING = 'event: ping\ndata: {"type":"ping"}\n\n';

function format({ cursor, type, json }: Frame): string {
  return `${cursor && `id: ${cursor}\n`}event: ${type}\ndata: ${json}\n\n`;
}

/** The feed is read only as fast as the client reads. */
export function serveSse(feed: FeedReader, c: Context<ApiEnv>): Response {
  const encoder = new TextEncoder();
  let cancelled = false;
  const body = new ReadableStream<Uint8Array>({
    // Clients wait for the headers before they send, and headers leave with the first bytes.
    start: (stream) => stream.enqueue(encoder.encode(PING)),
    async pull(stream) {
      const [text, isLast] = await nextText(feed, c);
      if (cancelled) return;
      stream.enqueue(encoder.encode(text));
      if (isLast) stream.close();
    },
    cancel() {
      cancelled = true;
      feed.close();
    },
  });
  const headers = { "content-type": "text/event-stream", "cache-control": "no-store, no-transform" };
  return new Response(body, { headers });
}

async function nextText(feed: FeedReader, c: Context<ApiEnv>): Promise<[text: string, isLast: boolean]> {
  try {
    const frames = await feed.read(LIMITS.streamPingMs);
    return [frames?.map(format).join("") || PING, frames === null];
  } catch (error) {
    feed.close();
    // The SDK takes a plain end for success, and throws on this.
    return [format({ cursor: "", type: "error", json: failureJson(error, c) }), true];
  }
}
