import { APIConnectionError } from "@anthropic-ai/sdk";
import { Stream } from "@anthropic-ai/sdk/core/streaming";
import type { PreviewEvent, SessionEvent } from "../../src/protocol/events.ts";
import type { Api } from "./api.ts";
import { guarded } from "./retry.ts";

export type Sighting =
  | { kind: "connected" }
  | { kind: "preview"; event: PreviewEvent }
  | { kind: "event"; event: SessionEvent; cursor: string };

/** The SDK's own iterator hides pings and cursors, so this reads the frames beneath it. */
async function* sightings(api: Api, response: Response): AsyncGenerator<Sighting | { kind: "ping" }> {
  for await (const frame of Stream.rawEvents(new Response(guarded(response, api.silenceMs)))) {
    const cursor = frame.raw.find((line) => line.startsWith("id:"))?.replace(/^id: ?/, "");
    if (frame.event === "event_start" || frame.event === "event_delta") {
      yield { kind: "preview", event: JSON.parse(frame.data) as PreviewEvent };
    } else if (frame.event === "ping") yield { kind: "ping" };
    else if (cursor !== undefined) yield { kind: "event", event: JSON.parse(frame.data) as SessionEvent, cursor };
  }
  throw new APIConnectionError({ message: "the server closed the stream" });
}

/** Every event of a session after a cursor, once and in order, over as many connections as that takes. */
export async function* watch(
  api: Api,
  sessionId: string,
  after: string,
  signal: AbortSignal,
): AsyncGenerator<Sighting, never> {
  let backOff = api.backoff();
  for (;;) {
    try {
      const query = { after, include: "belay", threads: "all", event_deltas: ["agent.message"] };
      const response = await api.sdk.beta.sessions.events.stream(sessionId, {}, { query, signal }).asResponse();
      yield { kind: "connected" };
      let frames = 0;
      for await (const sighting of sightings(api, response)) {
        // Every stream opens with a ping, even one that fails straight afterwards.
        if (++frames > 1 || sighting.kind !== "ping") backOff = api.backoff();
        if (sighting.kind === "event") after = sighting.cursor;
        if (sighting.kind !== "ping") yield sighting;
      }
    } catch (error) {
      signal.throwIfAborted();
      await backOff(error);
    }
  }
}
