// The feed is the socket between a Worker and a session's object. The Worker turns it into SSE or a public WebSocket,
// which lets the object hibernate under either. A Worker and an object may be of different deploys, so only add to it.

import { z } from "zod";

/** Tells a session's clients apart. A console and a script often share a key, so the program counts too. */
const Client = z.object({ keyId: z.string(), program: z.string() });
export type Client = z.infer<typeof Client>;

/** What the object is told of whoever a call or a feed is for. */
const Requester = z.object({
  /** Given if it may open a stream with no cursor, or is doing so. */
  client: Client.optional(),
  /** A digest of `BELAY_API_KEY`, if the caller's right ends when that changes. */
  adminKeyDigest: z.string().optional(),
});
export type Requester = z.infer<typeof Requester>;

export const FeedOptions = z.object({
  /** Where to start: after a cursor, or else at a seq that an earlier answer gave. With neither, the object picks. */
  after: z.string().optional(),
  fromSeq: z.int().optional(),
  includeBelay: z.boolean(),
  /** As in `EventQuery`. */
  thread: z.string().optional(),
  previews: z.boolean(),
  /** The `json` of an event with large files may be a `SplicedJson`, which is an array. Its files count in the window. */
  filePlaces: z.boolean().optional(),
  ...Requester.shape,
});
export type FeedOptions = z.infer<typeof FeedOptions>;

export const FEED_OPTIONS_HEADER = "belay-feed-options";
/** On the answer: the seq at which the feed starts. */
export const FEED_START_HEADER = "belay-feed-start";
/** The close code for a session that will have no more events. After any other, the Worker connects again. */
export const FEED_ENDED = 1000;
/** Makes the Worker write to an SSE client. Only a feed that names its client gets one. */
export const FEED_PING = { type: "ping" };

/** One event. The Worker passes `json` on without parsing it. A preview has an empty cursor. */
export interface Frame {
  cursor: string;
  type: string;
  json: string;
}

export function encodeFrame(cursor: string, event: { type: string }, json: object = event): string {
  return `${cursor} ${event.type} ${JSON.stringify(json)}`;
}

export function decodeFrame(text: string): Frame {
  const typeAt = text.indexOf(" ") + 1;
  const jsonAt = text.indexOf(" ", typeAt) + 1;
  return { cursor: text.slice(0, typeAt - 1), type: text.slice(typeAt, jsonAt - 1), json: text.slice(jsonAt) };
}
