import { z } from "zod";
import { orWorker, requireToSend, SEND_OR_APPROVE, WATCH } from "../../../features/keys/access.ts";
import { LIMITS } from "../../../limits.ts";
import { CREATED_AT_PARAMS, PageParam, timeRange } from "../../http/list-query.ts";
import { type ApiContext, arrayParam, Routes, strictQuery } from "../../http/router.ts";
import { splicedAnswer } from "../../http/spliced.ts";
import { EventPage, type EventQuery, SessionEvent } from "../schemas/events.ts";
import { SendEvents } from "../schemas/inputs.ts";
import { sessionForClient } from "./client.ts";

export const eventRoutes = new Routes("Events");

export const IncludeParam = z.literal("belay").optional().describe("Also give the `belay.*` events.");

export const ThreadsParam = z.literal("all").optional().describe("Also give all the events of subagents.");

/** Any name is fine: clients ask for types of the vendor's that Belay never emits. */
const TypesParam = arrayParam(z.string().max(LIMITS.nameChars));

const EventListQuery = strictQuery({
  ...CREATED_AT_PARAMS,
  limit: z.coerce.number().int().min(1).max(LIMITS.pageEvents).default(LIMITS.pageEvents),
  page: PageParam,
  order: z.enum(["asc", "desc"]).default("asc"),
  "types[]": TypesParam,
  types: TypesParam,
  include: IncludeParam,
  threads: ThreadsParam,
});

function eventQuery(query: Omit<z.output<typeof EventListQuery>, "threads">, thread: string | undefined): EventQuery {
  const { limit, page, order, include, "types[]": types = query.types } = query;
  return {
    limit,
    page,
    order,
    types,
    thread,
    filePlaces: true,
    includeBelay: include === "belay",
    ...timeRange(query),
  };
}

async function answerList(c: ApiContext, id: string, query: EventQuery): Promise<EventPage | Response> {
  const session = sessionForClient(c, id);
  const page = await session.listEvents(query);
  return Array.isArray(page) ? splicedAnswer(c, page, session) : page;
}

eventRoutes.add(
  "POST /v1/sessions/{id}/events",
  "Send events to a session",
  {
    id: "sendEvents",
    scopes: orWorker(SEND_OR_APPROVE, "results"),
    body: SendEvents,
    answer: z.object({ data: z.array(SessionEvent) }),
    says: "The events are stored durably.",
  },
  async ({ c, caller, identity, params, body }) => {
    const { events } = body;
    requireToSend(caller, events);
    const session = sessionForClient(c, params.id);
    const sent = await session.send(events, identity, true);
    return "echo" in sent ? splicedAnswer(c, sent.echo, session) : { data: sent };
  },
);

eventRoutes.add(
  "GET /v1/sessions/{id}/events",
  "List a session's events",
  { id: "listEvents", scopes: orWorker(WATCH, "calls"), query: EventListQuery, answer: EventPage },
  ({ c, params, query }) => answerList(c, params.id, eventQuery(query, query.threads)),
);

eventRoutes.add(
  "GET /v1/sessions/{id}/threads/{thread_id}/events",
  "List a thread's events",
  { id: "listThreadEvents", scopes: WATCH, query: EventListQuery.omit({ threads: true }), answer: EventPage },
  ({ c, params: { id, thread_id }, query }) => answerList(c, id, eventQuery(query, thread_id)),
);
