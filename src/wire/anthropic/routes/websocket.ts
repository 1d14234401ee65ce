import { createHash } from "node:crypto";
import { waitUntil } from "cloudflare:workers";
import { type ErrorCode, RequestError } from "../../../core/errors.ts";
import type { Env } from "../../../env.ts";
import { requireToSend } from "../../../features/keys/access.ts";
import { reauthenticate } from "../../../features/keys/authenticate.ts";
import { actorOf, type NamespacedCaller } from "../../../features/keys/caller.ts";
import { countRequest } from "../../../features/keys/rate-limit.ts";
import { LIMITS } from "../../../limits.ts";
import { FEED_PING, type Frame } from "../../../runtime/feed.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import { failureJson } from "../../http/failures.ts";
import type { FeedFrame } from "../../http/feed.ts";
import { type FeedReader, tooSlow } from "../../http/guard.ts";
import type { ApiContext } from "../../http/router.ts";
import { parseJsonText, parseOrRefuse } from "../../http/validation.ts";
import type { SessionEvent } from "../schemas/events.ts";
import { type InputEvent, SocketMessage } from "../schemas/inputs.ts";
import type { SessionApi } from "../session.ts";

/** How often a socket whose client is a full window behind is checked for room. */
const DRAIN_POLL_MS = 50;

const CLOSE = { ended: 1000, failed: 1011 } as const;
/** The close codes that say more than `failed`, by the code of the failure. */
const CLOSE_FOR: Partial<Record<ErrorCode, number>> = { unauthenticated: 1008, too_large: 1009 };

type Message = string | ArrayBuffer;

/** Like an SSE stream, the socket gets events only as fast as its client reads them. */
export function serveWebSocket(feed: FeedReader, session: Sender, c: ApiContext): Response {
  const { 0: client, 1: socket } = new WebSocketPair();
  socket.binaryType = "arraybuffer";
  socket.accept();

  function fail(error: unknown): void {
    const json = failureJson(error, c);
    if (!isOpen(socket)) return;
    socket.send(json);
    socket.close((error instanceof RequestError && CLOSE_FOR[error.code]) || CLOSE.failed);
    feed.close();
  }

  /** A frame's files are read only once there is room, so a client that has stalled holds none. */
  async function send(message: string | FeedFrame): Promise<void> {
    if (!(await findsRoom(socket))) return fail(tooSlow());
    const text = typeof message === "string" ? message : withCursor(await whole(message));
    if (isOpen(socket)) socket.send(text);
  }

  async function relay(): Promise<void> {
    for (;;) {
      const frames = await feed.read(LIMITS.streamPingMs);
      if (!frames) return socket.close(CLOSE.ended);
      for (const frame of frames) if (frame.type !== FEED_PING.type) await send(frame);
    }
  }

  const enqueue = inOrder(async (message) => {
    try {
      const answer = await deliver(session, message);
      if (answer !== null) await send(answer);
    } catch (error) {
      if (error instanceof RequestError && error.code === "unauthenticated") fail(error);
      else await send(failureJson(error, c));
    }
  });
  socket.addEventListener("message", ({ data }) => {
    if (!isOpen(socket) || enqueue(data as Message)) return;
    // Close the socket, since continuing would run later messages without this one.
    const limits = `${LIMITS.socketBacklogMessages} messages and ${LIMITS.requestBodyBytes} bytes`;
    fail(new RequestError("too_large", `A socket's unhandled messages are limited to ${limits}.`));
  });
  socket.addEventListener("close", () => feed.close());
  socket.addEventListener("error", () => feed.close());

  void relay().catch(fail);
  return new Response(null, { status: 101, webSocket: client });
}

function isOpen(socket: WebSocket): boolean {
  return socket.readyState === WebSocket.OPEN;
}

/** Polls until the socket has room. workerd queues sent messages without limit, and has no drain event. */
async function findsRoom(socket: WebSocket): Promise<boolean> {
  for (let waitedMs = 0; waitedMs < LIMITS.streamStallMs; waitedMs += DRAIN_POLL_MS) {
    if (!isOpen(socket) || socket.bufferedAmount < LIMITS.streamWindowBytes) return true;
    await scheduler.wait(DRAIN_POLL_MS);
  }
  return false;
}

/** workerd sends a message only whole. */
async function whole({ json, ...frame }: FeedFrame): Promise<Frame> {
  return { ...frame, json: typeof json === "string" ? json : (await Array.fromAsync(json)).join("") };
}

function withCursor({ cursor, json }: Frame): string {
  return cursor ? `{"cursor":${JSON.stringify(cursor)},${json.slice(1)}` : json;
}

/** Handles a client's messages one after the other. The result is false for one that the backlog has no room for. */
function inOrder(handle: (message: Message) => Promise<void>): (message: Message) => boolean {
  let tail = Promise.resolve();
  const backlog = { messages: 0, bytes: 0 };
  return (message) => {
    const bytes = (typeof message === "string" ? new TextEncoder().encode(message) : message).byteLength;
    if (backlog.messages >= LIMITS.socketBacklogMessages || backlog.bytes + bytes > LIMITS.requestBodyBytes) {
      return false;
    }
    backlog.messages += 1;
    backlog.bytes += bytes;
    tail = tail.then(async () => {
      await handle(message);
      backlog.messages -= 1;
      backlog.bytes -= bytes;
    });
    // A client may close right after its last message.
    waitUntil(tail);
    return true;
  };
}

/** Returns an acknowledgement if the message has an idempotency key, since a repeat is not echoed on the stream. */
async function deliver(session: Sender, message: Message): Promise<string | null> {
  if (typeof message !== "string") throw new RequestError("invalid", "A message must be JSON text, not binary.");
  const { events, idempotency_key: key = null } = parseOrRefuse(SocketMessage, parseJsonText(message));
  const fingerprint = createHash("sha256").update(JSON.stringify(events)).digest("hex");
  const accepted = await session.send(events, { key, fingerprint, retries: 0 });
  if (key === null) return null;
  return JSON.stringify({ type: "belay.accepted", idempotency_key: key, event_ids: accepted.map(({ id }) => id) });
}

export interface Sender {
  send(events: InputEvent[], request: Omit<RequestIdentity, "actor">): Promise<SessionEvent[]>;
}

/** Judges each of a socket's messages as if it were a request of its own. */
export function sendingAs(session: SessionApi, env: Env, caller: NamespacedCaller): Sender {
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
