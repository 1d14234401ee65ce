import { z } from "zod";
import type { Backend } from "../../core/config.ts";
import { Metadata, namedObject, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

/** Belay neither runs these tools, nor sees their files or their requests. A worker fetches memory stores itself. */
export const SELF_HOSTED: Backend = { type: "self_hosted", abilities: [], mounts: ["memory_store"] };

export const WorkState = z.enum(["queued", "starting", "active", "stopping", "stopped"]);
export type WorkState = z.infer<typeof WorkState>;

export const Work = namedObject("Work", {
  type: z.literal("work"),
  id: z.string(),
  environment_id: z.string(),
  data: z.object({ type: z.literal("session"), id: z.string() }),
  state: WorkState,
  metadata: Metadata,
  secret: z.string().nullable().describe("Only a poll gives it: base64url JSON, whose `sessions_token` is a token."),
  created_at: Timestamp,
  acknowledged_at: Timestamp.nullable(),
  started_at: Timestamp.nullable(),
  latest_heartbeat_at: Timestamp.nullable(),
  stop_requested_at: Timestamp.nullable(),
  stopped_at: Timestamp.nullable(),
});
export type Work = z.infer<typeof Work>;

export const WorkPage = pageOf(Work, "WorkPage");
export type WorkPage = z.infer<typeof WorkPage>;

export const Heartbeat = namedObject("WorkHeartbeat", {
  type: z.literal("work_heartbeat"),
  state: WorkState,
  lease_extended: z.boolean().describe("False tells the worker to stop."),
  last_heartbeat: z.string().describe("What the next heartbeat sends as `expected_last_heartbeat`."),
  ttl_seconds: z.int(),
});
export type Heartbeat = z.infer<typeof Heartbeat>;

export const QueueStats = namedObject("WorkQueueStats", {
  type: z.literal("work_queue_stats"),
  depth: z.int().describe("Items that wait for a poll."),
  pending: z.int().describe("Items that a poll has just given out, and that are not acknowledged yet."),
  oldest_queued_at: Timestamp.nullable(),
  workers_polling: z.null().describe("Belay does not count workers."),
});
export type QueueStats = z.infer<typeof QueueStats>;
