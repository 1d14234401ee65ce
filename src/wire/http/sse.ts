import { LIMITS } from "../../limits.ts";
import { failureJson } from "./failures.ts";
import type { FeedFrame } from "./feed.ts";
import { type FeedReader, tooSlow } from "./guard.ts";
import type { ApiContext } from "./router.ts";

type Controller = ReadableStreamDefaultController<Uint8Array>;

const PING = 'event: ping\ndata: {"type":"ping"}\n\n';

const EVENT_END = "\n\n";

/** All of a frame, or its start if its JSON comes in pieces. */
function format({ cursor, type, json }: FeedFrame): string {
  return `${cursor && `id: ${cursor}\n`}event: ${type}\ndata: ${typeof json === "string" ? json + EVENT_END : ""}`;
}

/** The feed is read only as fast as the client reads. */
export function serveSse(feed: FeedReader, c: ApiContext): Response {
  const encoder = new TextEncoder();
  const ping = c.var.dialect?.ping ?? PING;
  let isCancelled = false;
  let stall: ReturnType<typeof setTimeout> | undefined;
  /** What is left of an event that has begun. */
  let rest: AsyncIterator<string, void> | null = null;

  function end(stream: Controller, lastText: string): void {
    feed.close();
    if (isCancelled) return;
    stream.enqueue(encoder.encode(lastText));
    stream.close();
  }

  /** The SDK takes a plain end for success, and throws on this frame. */
  function fail(stream: Controller, error: unknown): void {
    const json = failureJson(error, c);
    if (!rest) return end(stream, format({ cursor: "", type: "error", json }));
    // An error frame cannot go in the middle of an event. Break the connection, and the client drops the partial event.
    feed.close();
    stream.error(error);
  }

  /** Null after the last event. */
  async function nextText(): Promise<string | null> {
    if (rest) {
      const { done, value } = await rest.next();
      if (!done) return value;
      rest = null;
      return EVENT_END;
    }
    const frames = await feed.read(LIMITS.streamPingMs);
    const last = frames?.at(-1)?.json;
    if (typeof last === "object") rest = last;
    return frames && (frames.map(format).join("") || ping);
  }

  function offer(stream: Controller, text: string): void {
    if (isCancelled) return;
    stall = setTimeout(() => fail(stream, tooSlow()), LIMITS.streamStallMs);
    stream.enqueue(encoder.encode(text));
  }

  const source: UnderlyingSource<Uint8Array> = {
    // Clients wait for the headers before they send, and headers leave with the first bytes.
    start: (stream) => offer(stream, ping),
    async pull(stream) {
      clearTimeout(stall);
      await nextText().then(
        (text) => (text === null ? end(stream, ping) : offer(stream, text)),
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
