import { type Position, positionAfter } from "../src/core/events/cursors.ts";
import { type Audience, audienceOf, isShownTo } from "../src/core/events/project-threads.ts";
import { project } from "../src/core/events/project.ts";
import type { UnseenTurn } from "../src/core/events/unseen-turn.ts";
import type { Log } from "../src/core/log/log.ts";
import { eventId, messagePlace } from "../src/core/log/places.ts";
import { type Entry, PRIMARY_THREAD } from "../src/core/log/records.ts";
import { LIMITS } from "../src/limits.ts";
import { ApiError } from "../src/protocol/errors.ts";
import type { PreviewEvent } from "../src/protocol/events.ts";
import { encodeFrame, FEED_ENDED, FEED_START_HEADER, type FeedOptions } from "../src/protocol/feed.ts";

/** Attached to each socket, so that it outlives hibernation. */
interface Watcher extends Position, Audience {
  previews: boolean;
  /** Characters sent that the Worker has not acknowledged. */
  unread: number;
  /** The attempt whose preview this watcher has had from its start. */
  previewing: number | null;
}

/**
 * The feed sockets of one session. A watcher is only a position in the log, and replay and live delivery are the same
 * pump, so nothing can fall between them. A slow reader lags; nothing piles up in memory for it.
 */
export class Watchers {
  readonly #ctx: DurableObjectState;
  readonly #log: Log;
  readonly #unseen: UnseenTurn;
  /** By thread. */
  readonly #previewedAttempts = new Map<number, number>();

  constructor(ctx: DurableObjectState, log: Log, unseen: UnseenTurn) {
    this.#ctx = ctx;
    this.#log = log;
    this.#unseen = unseen;
  }

  accept({ after, fromSeq, previews, ...asked }: FeedOptions): Response {
    const audience = audienceOf(this.#log.state, asked);
    if (this.#sockets().length >= LIMITS.sessionWatchers) {
      throw new ApiError(429, `The session has ${LIMITS.sessionWatchers} open streams, which is the limit.`);
    }
    const start =
      after === undefined
        ? { seq: fromSeq ?? this.#unseen.streamStart(this.#log.state.seq, Date.now()), skip: 0 }
        : positionAfter(this.#log, after);
    const { 0: client, 1: server } = new WebSocketPair();
    this.#ctx.acceptWebSocket(server);
    this.#pump(server, { ...start, ...audience, previews, unread: 0, previewing: null });
    return new Response(null, { status: 101, webSocket: client, headers: { [FEED_START_HEADER]: String(start.seq) } });
  }

  acknowledge(socket: WebSocket, chars: number): void {
    const watcher = watcherOf(socket);
    this.#pump(socket, { ...watcher, unread: watcher.unread - chars });
  }

  /** The object's output gate holds each frame back until its entry is durable. */
  publish(entries: readonly Entry[]): void {
    for (const socket of this.#sockets()) this.#pump(socket, watcherOf(socket), entries);
  }

  /** Only a watcher that is up to date when the text begins gets it: the SDK throws on a delta with no start. */
  preview(thread: number, startSeq: number, text: string): void {
    const begins = this.#previewedAttempts.get(thread) !== startSeq;
    this.#previewedAttempts.set(thread, startSeq);
    const id = eventId(this.#log.state.config.id, messagePlace(startSeq));
    const delta = { type: "content_delta", index: 0, content: { type: "text", text } } as const;
    const events: PreviewEvent[] = [{ type: "event_delta", event_id: id, delta }];
    if (begins) events.unshift({ type: "event_start", event: { type: "agent.message", id } });

    for (const socket of this.#sockets()) {
      const watcher = watcherOf(socket);
      if (thread !== (watcher.thread === "all" ? PRIMARY_THREAD : watcher.thread)) continue;
      if (!watcher.previews || !(begins || watcher.previewing === startSeq)) continue;
      watcher.previewing = hasRoom(watcher) ? startSeq : null;
      if (watcher.previewing) for (const event of events) send(socket, watcher, encodeFrame("", event));
      socket.serializeAttachment(watcher);
    }
  }

  closeAll(): void {
    for (const socket of this.#sockets()) socket.close(FEED_ENDED);
  }

  #sockets(): WebSocket[] {
    return this.#ctx.getWebSockets().filter((socket) => socket.readyState === WebSocket.OPEN);
  }

  #pump(socket: WebSocket, watcher: Watcher, fresh: readonly Entry[] = []): void {
    if (hasRoom(watcher)) {
      for (const entry of fresh[0]?.seq === watcher.seq ? fresh : this.#log.read({ from: watcher.seq })) {
        for (const { cursor, event } of project(this.#log, entry).slice(watcher.skip)) {
          if (isShownTo(watcher, entry, event)) send(socket, watcher, encodeFrame(cursor, event));
        }
        this.#unseen.seen(entry.seq);
        watcher.seq = entry.seq + 1;
        watcher.skip = 0;
        if (!hasRoom(watcher)) break;
      }
    }
    socket.serializeAttachment(watcher);
    const { seq, archivedAt, deleted } = this.#log.state;
    if (watcher.seq > seq && (deleted || archivedAt !== null)) socket.close(FEED_ENDED);
  }
}

function watcherOf(socket: WebSocket): Watcher {
  return socket.deserializeAttachment() as Watcher;
}

function hasRoom(watcher: Watcher): boolean {
  return watcher.unread < LIMITS.streamWindowBytes;
}

function send(socket: WebSocket, watcher: Watcher, frame: string): void {
  watcher.unread += frame.length;
  try {
    socket.send(frame);
  } catch {
    // The socket closed a moment ago. That must not fail the step whose entry this is.
  }
}
