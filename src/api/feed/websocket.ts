import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import type { Context } from "hono";
import type { SessionApi } from "../../core/ports/session.ts";
import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Frame } from "../../protocol/feed.ts";
import { SocketMessage } from "../../protocol/inputs.ts";
import type { ApiEnv } from "../router.ts";
import { parseJsonText, parseOrRefuse } from "../validation.ts";
import { publicFailure } from "./failure.ts";
import type { Feed } from "./feed.ts";

const CLOSE = { ended: 1000, failed: 1011 } as const;

export function serveWebSocket(feed: Feed, session: SessionApi, c: Context<ApiEnv>): Response {
  const { 0: client, 1: socket } = new WebSocketPair();
  socket.accept();
  const send = (text: string): void => {
    if (socket.readyState === WebSocket.OPEN) socket.send(text);
  };
  const sendError = (error: unknown): void => send(JSON.stringify(publicFailure(error, c).toBody(c.get("requestId"))));

  socket.addEventListener("close", () => feed.close());
  socket.addEventListener("error", () => feed.close());
  const receive = inOrder((text) => deliver(session, text, send).catch(sendError));
  socket.addEventListener("message", ({ data }) => {
    try {
      receive(data);
    } catch (error) {
      sendError(error);
    }
  });

  void relay(feed, send).then(
    () => socket.close(CLOSE.ended),
    (error: unknown) => {
      sendError(error);
      socket.close(CLOSE.failed);
    },
  );
  return new Response(null, { status: 101, webSocket: client });
}

async function relay(feed: Feed, send: (text: string) => void): Promise<void> {
  for (;;) {
    const frames = await feed.read(LIMITS.streamPingMs);
    if (!frames) return;
    for (const frame of frames) send(withCursor(frame));
  }
}

function withCursor({ cursor, json }: Frame): string {
  return cursor ? `{"cursor":${JSON.stringify(cursor)},${json.slice(1)}` : json;
}

/** Handles a client's messages one after the other, and refuses those that would make too long a backlog. */
function inOrder(handle: (text: string) => Promise<void>): (data: unknown) => void {
  let tail = Promise.resolve();
  let backlogBytes = 0;
  return (data) => {
    if (typeof data !== "string") throw new ApiError(400, "A message must be JSON text, not binary.");
    const bytes = Buffer.byteLength(data);
    if (backlogBytes + bytes > LIMITS.requestBodyBytes) {
      throw new ApiError(413, `A socket's unhandled messages may add up to ${LIMITS.requestBodyBytes} bytes.`);
    }
    backlogBytes += bytes;
    tail = tail.then(() => handle(data)).finally(() => (backlogBytes -= bytes));
  };
}

async function deliver(session: SessionApi, text: string, send: (text: string) => void): Promise<void> {
  const { events, idempotency_key: key = null } = parseOrRefuse(SocketMessage, parseJsonText(text));
  const fingerprint = createHash("sha256").update(JSON.stringify(events)).digest("hex");
  const accepted = await session.send(events, { key, fingerprint, retries: 0 });
  // A repeat is not echoed on the stream again, so a client that may repeat needs an answer of its own.
  if (key)
    send(JSON.stringify({ type: "belay.accepted", idempotency_key: key, event_ids: accepted.map(({ id }) => id) }));
}
