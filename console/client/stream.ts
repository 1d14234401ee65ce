import { LIMITS } from "../../src/limits.ts";
import type { PreviewEvent, SessionEvent } from "../../src/protocol/events.ts";
import { request, withParams } from "./api.ts";

export type Frame = { cursor: string; event: SessionEvent } | { cursor: null; event: PreviewEvent };

function parseFrame(text: string): Frame[] {
  const fields = new Map(text.split("\n").map((line) => [line.split(":", 1)[0], line.slice(line.indexOf(":") + 2)]));
  const [cursor, type, data = ""] = [fields.get("id"), fields.get("event"), fields.get("data")];
  if (cursor !== undefined) return [{ cursor, event: JSON.parse(data) as SessionEvent }];
  return type?.startsWith("event_") ? [{ cursor: null, event: JSON.parse(data) as PreviewEvent }] : [];
}

/** One connection's frames, in batches. It uses `fetch`, because an `EventSource` cannot send the key in a header. */
export async function* framesAfter(sessionId: string, after: string, stop: AbortSignal): AsyncGenerator<Frame[]> {
  const silence = new AbortController();
  const watchdog = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => silence.abort(), (LIMITS.consoleMissedPings + 1) * LIMITS.streamPingMs);
  let timer = watchdog();
  try {
    const params = { after, include: "belay", threads: "all", "event_deltas[]": "agent.message" };
    const path = withParams(`/v1/sessions/${sessionId}/events/stream`, params);
    const { body } = await request(path, { signal: AbortSignal.any([stop, silence.signal]) });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
      clearTimeout(timer);
      timer = watchdog();
      const texts = (rest + chunk.value).split("\n\n");
      rest = texts.pop() ?? "";
      yield texts.flatMap(parseFrame);
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}
