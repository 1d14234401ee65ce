import { z } from "zod";
import { WATCH } from "../../features/keys/access.ts";
import { Trace } from "../../features/trace/schemas.ts";
import { Routes, strictQuery } from "../http/router.ts";
import { belaySession } from "./session.ts";

export const traceRoutes = new Routes("Trace");

const Query = strictQuery({
  include: z.literal("content").optional().describe("Add messages, the calls' inputs and results, and URLs' queries."),
});

traceRoutes.add(
  "GET /v1/belay/sessions/{id}/trace",
  "Get a session's trace, as OTLP JSON",
  { id: "getTrace", scopes: WATCH, query: Query, answer: Trace, says: "All spans so far, in the order of their ends." },
  ({ env, params, query }) => belaySession(env, params.id).readTrace({ content: query.include === "content" }),
);
