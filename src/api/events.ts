import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { requireToSend } from "../identity/access.ts";
import { LIMITS } from "../limits.ts";
import { EventPage, SessionEvent } from "../protocol/events.ts";
import { SendEvents } from "../protocol/inputs.ts";
import { sessionObject } from "../session/client.ts";
import { CREATED_AT_PARAMS, PageParam, timeRange } from "./list-query.ts";
import { arrayParam, createRouter, IdParam, jsonBody, NoQuery, responsesOf, strictQuery } from "./router.ts";

export const eventRoutes = createRouter();
const tags = ["Events"];
const path = "/v1/sessions/{id}/events";

export const IncludeParam = z.literal("belay").optional().describe("Also give the `belay.*` events.");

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
});

eventRoutes.openapi(
  createRoute({
    method: "post",
    path,
    operationId: "sendEvents",
    summary: "Send events to a session",
    tags,
    request: { params: IdParam, query: NoQuery, body: jsonBody(SendEvents) },
    responses: responsesOf(z.object({ data: z.array(SessionEvent) }), "The events are stored durably."),
  }),
  async (c) => {
    const { events } = c.req.valid("json");
    requireToSend(c.get("caller"), events);
    const session = sessionObject(c.env, c.req.valid("param").id);
    return c.json({ data: await session.send(events, c.get("identity")) }, 200);
  },
);

eventRoutes.openapi(
  createRoute({
    method: "get",
    path,
    operationId: "listEvents",
    summary: "List a session's events",
    tags,
    request: { params: IdParam, query: EventListQuery },
    responses: responsesOf(EventPage, "A page of events."),
  }),
  async (c) => {
    const query = c.req.valid("query");
    const { limit, page, order } = query;
    const filter = {
      types: query["types[]"] ?? query.types,
      includeBelay: query.include === "belay",
      ...timeRange(query),
    };
    return c.json(
      await sessionObject(c.env, c.req.valid("param").id).listEvents({ limit, page, order, ...filter }),
      200,
    );
  },
);
