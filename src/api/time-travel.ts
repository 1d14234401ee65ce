import { createRoute } from "@hono/zod-openapi";
import { planFork, startSession } from "../catalog/start-session.ts";
import { requireToFork } from "../identity/new-session.ts";
import { Session } from "../protocol/sessions.ts";
import { ForkParams, RewindParams } from "../protocol/time-travel.ts";
import { sessionObject } from "../session/client.ts";
import { createRouter, IdParam, jsonBody, NoQuery, responsesOf } from "./router.ts";

export const timeTravelRoutes = createRouter();
const tags = ["Time travel"];

timeTravelRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/belay/sessions/{id}/fork",
    operationId: "forkSession",
    summary: "Start a new session from the thread and files as they were at an event",
    tags,
    request: { params: IdParam, query: NoQuery, body: jsonBody(ForkParams) },
    responses: responsesOf(Session, "The new session. It is idle, and outlives its parent."),
  }),
  async (c) => {
    const params = c.req.valid("json");
    const parent = sessionObject(c.env, c.req.valid("param").id);
    const fork = await startSession(
      c.env.DB,
      c.get("identity"),
      async () => {
        const plan = await planFork(c.env.DB, await parent.planFork(params.at), params);
        await requireToFork(c.env.DB, c.get("caller"), plan);
        return plan;
      },
      (id, plan) => sessionObject(c.env, id).create({ ...plan, initialEvents: [] }),
    );
    return c.json(fork, 200);
  },
);

timeTravelRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/belay/sessions/{id}/rewind",
    operationId: "rewindSession",
    summary: "Take an idle session's thread and files back to an event",
    tags,
    request: { params: IdParam, query: NoQuery, body: jsonBody(RewindParams) },
    responses: responsesOf(Session, "The same session, idle."),
  }),
  async (c) => {
    const session = sessionObject(c.env, c.req.valid("param").id);
    return c.json(await session.rewind(c.req.valid("json").to, c.get("identity")), 200);
  },
);
