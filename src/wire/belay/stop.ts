import { z } from "zod";
import { authorOf } from "../../core/log/records.ts";
import { fleetObject } from "../../features/fleet/object.ts";
import { ADMIN, STOP } from "../../features/keys/access.ts";
import { Metadata, Timestamp } from "../../store/fields.ts";
import { FILTER_PARAMS, sessionFilter } from "../anthropic/routes/session-filter.ts";
import { Session } from "../anthropic/schemas/sessions.ts";
import { withMetadataParams } from "../http/list-query.ts";
import { Routes } from "../http/router.ts";
import { belaySession } from "./session.ts";

export const stopRoutes = new Routes("Stopping");

/** An empty filter would match every session, so that takes `all`. */
function hasFilter({ all: _, agent_version: _version, ...filters }: Record<string, unknown>): boolean {
  return Object.values(filters).some((value) => typeof value === "string" || Object.keys(value ?? {}).length > 0);
}

const StopParams = withMetadataParams(
  z.strictObject({ ...FILTER_PARAMS, metadata: Metadata.optional(), all: z.literal(true).optional() }),
)
  .refine((params) => hasFilter(params) !== (params.all === true), 'must have either a filter or "all": true')
  .meta({ id: "StopParams" });

stopRoutes.add(
  "POST /v1/belay/sessions/{id}/stop",
  "End a session's turn, its jobs and every process, and keep its files",
  {
    id: "stopSession",
    scopes: STOP,
    answer: Session,
    says: "The stop is durable, and the sandbox has no network. Its processes end in a moment.",
  },
  ({ env, identity, params }) => belaySession(env, params.id).stop(identity),
);

stopRoutes.add(
  "POST /v1/belay/sessions/{id}/jobs/{job_id}/stop",
  "Kill one job, with all that it started",
  { id: "stopJob", scopes: STOP, answer: Session, says: "The stop is durable. A `belay.job_ended` follows." },
  ({ env, identity, params: { id, job_id } }) => belaySession(env, id).stopJob(job_id, identity),
);

stopRoutes.add(
  "POST /v1/belay/stop",
  "Stop every session that matches the filters",
  {
    id: "stopSessions",
    scopes: ADMIN,
    body: StopParams,
    answer: z.object({ type: z.literal("stop_accepted"), accepted_at: Timestamp }),
    says: "The stop is durable, and finishes by itself.",
  },
  async ({ store, env, identity, body }) => {
    await fleetObject(env, store).stop(sessionFilter(body), authorOf(identity.actor));
    return { type: "stop_accepted", accepted_at: new Date().toISOString() };
  },
);
