import { z } from "zod";
import { ADMIN, BROWSE, orWorker } from "../../../features/keys/access.ts";
import { isWorker } from "../../../features/keys/caller.ts";
import { sessionOfWork, takeWork } from "../../../features/self-hosted/access.ts";
import type { WorkAddress } from "../../../features/self-hosted/methods.ts";
import { listWork, queueStats } from "../../../features/self-hosted/queue.ts";
import { Heartbeat, QueueStats, Work, WorkPage } from "../../../features/self-hosted/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { MetadataPatch, orNull, Reference } from "../../../store/fields.ts";
import { PAGE_PARAMS } from "../../http/list-query.ts";
import { type ApiContext, asJson, Routes, strictQuery } from "../../http/router.ts";
import { requireSelfHosted } from "../catalog/environments.ts";

export const workRoutes = new Routes("Work");

/** How often a poll that blocks looks at the queue again. */
const POLL_MS = 500;

function addressOf({ id, work_id }: { id: string; work_id: string }): WorkAddress {
  return { environmentId: id, workId: work_id };
}

/** A worker's key outlives its environment, as the sessions that it serves do. */
async function queueOf(c: ApiContext, id: string): Promise<string> {
  if (c.var.caller.key.environment_id !== id) await requireSelfHosted(c.var.store, id);
  return id;
}

const PollQuery = strictQuery({
  block_ms: z.coerce.number().int().min(1).max(LIMITS.workPollMs).optional(),
  reclaim_older_than_ms: z.coerce.number().int().min(0).default(LIMITS.workReclaimMs),
});

workRoutes.add(
  "GET /v1/environments/{id}/work/poll",
  "Get the oldest work item that waits for a worker",
  {
    id: "pollWork",
    scopes: orWorker(ADMIN, "queue"),
    query: PollQuery,
    answer: orNull(Work),
    says: "The work item, or null if there is none.",
  },
  async ({ c, store, env, caller, params, query }) => {
    const id = await queueOf(c, params.id);
    const { block_ms = 0, reclaim_older_than_ms } = query;
    for (let leftMs = block_ms; ; leftMs -= POLL_MS) {
      const work = await takeWork(env, store, caller, id, reclaim_older_than_ms);
      // The Python SDK's worker would take a 204's empty body for an item.
      if (work || leftMs <= 0) return work;
      await scheduler.wait(Math.min(leftMs, POLL_MS));
    }
  },
);

workRoutes.add(
  "GET /v1/environments/{id}/work/stats",
  "Count the work items that wait",
  { id: "getWorkStats", scopes: orWorker(BROWSE, "queue"), answer: QueueStats },
  async ({ c, store, params }) => queueStats(store, await queueOf(c, params.id)),
);

workRoutes.add(
  "GET /v1/environments/{id}/work",
  "List an environment's work items, newest first",
  { id: "listWork", scopes: orWorker(BROWSE, "queue"), query: strictQuery(PAGE_PARAMS), answer: WorkPage },
  async ({ c, store, params, query }) => listWork(store, await queueOf(c, params.id), query),
);

workRoutes.add(
  "GET /v1/environments/{id}/work/{work_id}",
  "Get a work item",
  { id: "getWork", scopes: orWorker(BROWSE, "queue"), answer: Work },
  ({ env, params }) => sessionOfWork(env, params.work_id).retrieveWork(addressOf(params)),
);

workRoutes.add(
  "POST /v1/environments/{id}/work/{work_id}",
  "Change a work item's metadata",
  { id: "updateWork", scopes: ADMIN, body: z.strictObject({ metadata: MetadataPatch }), answer: Work },
  ({ env, params, body }) => sessionOfWork(env, params.work_id).labelWork(addressOf(params), body.metadata),
);

workRoutes.add(
  "POST /v1/environments/{id}/work/{work_id}/ack",
  "Take a work item off the queue",
  { id: "acknowledgeWork", scopes: orWorker(ADMIN, "item"), answer: Work },
  ({ env, params }) => sessionOfWork(env, params.work_id).acknowledgeWork(addressOf(params)),
);

const HeartbeatQuery = strictQuery({
  desired_ttl_seconds: z.coerce
    .number()
    .int()
    .min(1)
    .optional()
    .describe("A longer lease than the limit is cut to it."),
  expected_last_heartbeat: Reference.optional().describe("`NO_HEARTBEAT` at first, then the last `last_heartbeat`."),
});

const LeaseRefused = z.object({
  type: z.literal("error"),
  error: z.object({
    type: z.literal("invalid_request_error"),
    message: z.string(),
    details: z.object({
      error_code: z.literal("heartbeat_precondition_failed"),
      current_state: Heartbeat.omit({ type: true }).extend({ last_heartbeat: z.string().nullable() }),
    }),
  }),
  request_id: z.string(),
});

workRoutes.add(
  "POST /v1/environments/{id}/work/{work_id}/heartbeat",
  "Take or extend the lease on a work item",
  {
    id: "renewWork",
    scopes: orWorker(ADMIN, "item"),
    query: HeartbeatQuery,
    answer: Heartbeat,
    responses: { 412: { description: "Another worker holds the lease.", content: asJson(LeaseRefused) } },
  },
  async ({ c, env, caller, params, query }) => {
    const { desired_ttl_seconds: seconds, expected_last_heartbeat: expected } = query;
    const ttlMs = seconds && Math.min(seconds * 1000, LIMITS.longestWorkLeaseMs);
    const session = sessionOfWork(env, params.work_id);
    const by = caller.token ? "token" : "key";
    const { isRefused, type, ...lease } = await session.renewWork(addressOf(params), { expected, ttlMs, by });
    if (!isRefused) return { type, ...lease };
    const current_state = { ...lease, last_heartbeat: lease.last_heartbeat || null };
    const error = {
      type: "invalid_request_error",
      message: "expected_last_heartbeat: another worker holds the lease.",
      details: { error_code: "heartbeat_precondition_failed", current_state },
    } as const;
    return c.json({ type: "error" as const, error, request_id: c.var.requestId }, 412);
  },
);

const StopParams = z.strictObject({
  force: z.boolean().optional().describe("Ends the lease at once. Otherwise the next heartbeat tells the worker."),
});

workRoutes.add(
  "POST /v1/environments/{id}/work/{work_id}/stop",
  "Stop a work item",
  { id: "stopWork", scopes: orWorker(ADMIN, "item"), body: StopParams, answer: Work },
  ({ env, caller, params, body }) => {
    const asked = { isForced: body.force === true, isByWorker: isWorker(caller) };
    return sessionOfWork(env, params.work_id).stopWork(addressOf(params), asked);
  },
);
