import type { SessionEvent } from "../../src/wire/anthropic/schemas/events.ts";
import { type Api, route } from "./api.ts";

interface EventFilter {
  order?: "desc";
  limit?: number;
  types?: string[];
  threads?: "all";
  "created_at[gte]"?: string;
}

/** A session's events so far, by default oldest first. */
export function storedEvents(api: Api, sessionId: string, filter: EventFilter = {}): AsyncGenerator<SessionEvent> {
  return api.list(route`/v1/sessions/${sessionId}/events`, { order: "asc", ...filter, include: "belay" });
}

export async function newestEvent(api: Api, sessionId: string): Promise<SessionEvent | undefined> {
  for await (const event of storedEvents(api, sessionId, { order: "desc", limit: 1 })) return event;
  return undefined;
}
