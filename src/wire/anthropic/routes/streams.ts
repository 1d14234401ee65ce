import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { orWorker, WATCH } from "../../../features/keys/access.ts";
import { adminKeyBehind } from "../../../features/keys/authenticate.ts";
import { LIMITS } from "../../../limits.ts";
import type { FeedOptions } from "../../../runtime/feed.ts";
import { Feed } from "../../http/feed.ts";
import { type FeedReader, whileAuthentic, whileLeased } from "../../http/guard.ts";
import { type ApiContext, arrayParam, Routes, strictQuery } from "../../http/router.ts";
import { serveSse } from "../../http/sse.ts";
import { parseOrRefuse } from "../../http/validation.ts";
import { PreviewEvent, SessionEvent } from "../schemas/events.ts";
import { sessionObject } from "../session.ts";
import { clientOf } from "./client.ts";
import { IncludeParam, ThreadsParam } from "./events.ts";
import { sendingAs, serveWebSocket } from "./websocket.ts";

export const streamRoutes = new Routes("Events");

const Cursor = z
  .string()
  .max(LIMITS.nameChars)
  .regex(/^[\w.]*$/, "is not a cursor")
  .optional();
const DeltasParam = arrayParam(z.enum(["agent.message", "agent.thinking"]));

const StreamQuery = strictQuery({
  after: Cursor.describe("Start after this cursor, or with `start` at the first event."),
  include: IncludeParam,
  threads: ThreadsParam,
  "event_deltas[]": DeltasParam,
  event_deltas: DeltasParam,
  access_token: z.string().optional().describe("A session token, from a client that cannot set headers. Never a key."),
});

const ResumeHeaders = z.object({ "last-event-id": Cursor });

const SSE_RESPONSES = {
  200: {
    description: "Server-sent events. Each `id:` is a cursor.",
    content: { "text/event-stream": { schema: z.union([SessionEvent, PreviewEvent]) } },
  },
};

function feedOptions(query: z.output<typeof StreamQuery>, lastEventId?: string): FeedOptions {
  const previewed = query["event_deltas[]"] ?? query.event_deltas ?? [];
  return {
    encoder: "anthropic",
    // A reconnecting EventSource sends its first address again, so the header is the newer cursor.
    after: lastEventId || query.after || undefined,
    includeBelay: query.include === "belay",
    thread: query.threads,
    previews: previewed.includes("agent.message"),
    announcesReasoning: previewed.includes("agent.thinking"),
  };
}

async function openFeed(c: ApiContext, id: string, options: FeedOptions): Promise<FeedReader> {
  const caller = c.var.caller;
  const requester = { client: options.after ? undefined : clientOf(c), adminKeyDigest: adminKeyBehind(c.env, caller) };
  const feed = whileAuthentic(await Feed.open(c.env, id, { ...options, ...requester }), c.env, caller);
  return c.var.requireLease ? whileLeased(feed, c.var.requireLease) : feed;
}

async function streamEvents(
  c: ApiContext,
  id: string,
  query: z.output<typeof StreamQuery>,
  thread: string | undefined,
): Promise<Response> {
  const { "last-event-id": lastEventId } = parseOrRefuse(ResumeHeaders, c.req.header());
  return serveSse(await openFeed(c, id, { ...feedOptions(query, lastEventId), thread }), c);
}

streamRoutes.add(
  "GET /v1/sessions/{id}/events/stream",
  "Stream a session's events",
  {
    id: "streamEvents",
    scopes: orWorker(WATCH, "calls"),
    query: StreamQuery,
    headers: ResumeHeaders,
    responses: SSE_RESPONSES,
  },
  ({ c, params, query }) => streamEvents(c, params.id, query, query.threads),
);

streamRoutes.add(
  "GET /v1/sessions/{id}/threads/{thread_id}/stream",
  "Stream a thread's events",
  {
    id: "streamThreadEvents",
    scopes: WATCH,
    query: StreamQuery.omit({ threads: true }),
    headers: ResumeHeaders,
    responses: SSE_RESPONSES,
  },
  ({ c, params: { id, thread_id }, query }) => streamEvents(c, id, query, thread_id),
);

streamRoutes.add(
  "GET /v1/belay/sessions/{id}/ws",
  "Stream and send a session's events over a WebSocket",
  {
    id: "openSocket",
    scopes: WATCH,
    query: StreamQuery,
    responses: { 101: { description: "One JSON event a frame, with its `cursor`." } },
  },
  async ({ c, env, caller, params: { id }, query }) => {
    if (c.req.header("upgrade")?.toLowerCase() !== "websocket") {
      throw new RequestError("invalid", "Upgrade: must be websocket on this route");
    }
    const session = sessionObject(env, id, { adminKeyDigest: adminKeyBehind(env, caller) });
    const sender = sendingAs(session, env, caller);
    return serveWebSocket(await openFeed(c, id, feedOptions(query)), sender, c);
  },
);
