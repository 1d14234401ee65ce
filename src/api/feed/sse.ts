import type { Context } from "hono";
import { LIMITS } from "../../limits.ts";
import type { Frame } from "../../protocol/feed.ts";
import { failureJson } from "../failures.ts";
import type { ApiEnv } from "../router.ts";
import { type FeedReader, tooSlow } from "./guard.ts";

type Controller = ReadableStreamDefaultController<Uint8Array>;

const PING = 'event: ping\ndata: {"type":"ping"}\n\n';

function format({ cursor, type, json }: Frame): string {
  return `${cursor && `id: ${cursor}\n`}event: ${type}\ndata: ${json}\n\n`;
}

/** The feed is read only as fast as the client reads. */
export function serveSse(feed: FeedReader, c: Context<ApiEnv>): Response {
  const encoder = new TextEncoder();
  let isCancelled = false;
  let stall: ReturnType<typeof setTimeout> | undefined;

  function end(stream: Controller, lastText: string): void {
    feed.close();
    if (isCancelled) return;
    stream.enqueue(encoder.encode(lastText));
    stream.close();
  }

  /** The SDK takes a plain end for success, and throws on this frame. */
  function fail(stream: Controller, error: unknown): void {
    end(stream, format({ cursor: "", type: "error", json: failureJson(error, c) }));
  }

  function offer(stream: Controller, text: string): void {
    if (isCancelled) return;
    stall = setTimeout(() => fail(stream, tooSlow()), LIMITS.streamStallMs);
    stream.enqueue(encoder.encode(text));
  }

  const source: UnderlyingSource<Uint8Array> = {
    // Clients wait for the headers before they send, and headers leave with the first bytes.
    start: (stream) => offer(stream, PING),
    async pull(stream) {
      clearTimeout(stall);
      await feed.read(LIMITS.streamPingMs).then(
        (frames) => (frames ? offer(stream, frames.map(format).join("") || PING) : end(stream, PING)),
        (error: unknown) => fail(stream, error),
      );
    },
    cancel() {
      isCancelled = true;
      clearTimeout(stall);
      feed.close();
    },
  };
  const headers = { "content-type": "text/event-stream", "cache-control": "no-store, no-transform" };
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers });
}
