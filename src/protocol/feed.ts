// The feed is the socket between a Worker and a session's object. The Worker turns it into SSE or a public WebSocket,
// which lets the object hibernate under either. A Worker and an object may be of different deploys, so only add to it.

import { z } from "zod";

export const FeedOptions = z.object({
  /** Where to start: after a cursor, or else at a seq that an earlier answer gave. With neither, the object picks. */
  after: z.string().optional(),
  fromSeq: z.int().optional(),
  includeBelay: z.boolean(),
  /** As in `EventQuery`. */
  thread: z.string().optional(),
  previews: z.boolean(),
});
export type FeedOptions = z.infer<typeof FeedOptions>;

export const FEED_OPTIONS_HEADER = "belay-feed-options";
/** On the answer: the seq at which the feed starts. */
export const FEED_START_HEADER = "belay-feed-start";
/** The close code for a session that will have no more events. After any other, the Worker connects again. */
export const FEED_ENDED = 1000;

/** One event. The Worker passes `json` on without parsing it. A preview has an empty cursor. */
export interface Frame {
  cursor: string;
  type: string;
  json: string;
}

export function encodeFrame(cursor: string, event: { type: string }): string {
  return `${cursor} ${event.type} ${JSON.stringify(event)}`;
}

export function decodeFrame(text: string): Frame {
  const typeAt = text.indexOf(" ") + 1;
  const jsonAt = text.indexOf(" ", typeAt) + 1;
  return { cursor: text.slice(0, typeAt - 1), type: text.slice(typeAt, jsonAt - 1), json: text.slice(jsonAt) };
}
