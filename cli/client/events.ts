import { LIMITS } from "../../src/limits.ts";
import type { EventPage, SessionEvent } from "../../src/protocol/events.ts";
import type { Api } from "./api.ts";

function pageOf(api: Api, sessionId: string, query: object): Promise<EventPage> {
  const route = `/v1/sessions/${encodeURIComponent(sessionId)}/events`;
  return api.call(() => api.sdk.get<EventPage>(route, { query: { ...query, include: "belay" } }));
}

export async function newestEvent(api: Api, sessionId: string): Promise<SessionEvent | undefined> {
  return (await pageOf(api, sessionId, { order: "desc", limit: 1 })).data[0];
}

/** A session's events so far, oldest first. */
export async function* storedEvents(api: Api, sessionId: string, types?: string[]): AsyncGenerator<SessionEvent> {
  let page: string | undefined;
  do {
    const { data, next_page } = await pageOf(api, sessionId, { order: "asc", limit: LIMITS.pageItems, types, page });
    yield* data;
    page = next_page ?? undefined;
  } while (page !== undefined);
}
