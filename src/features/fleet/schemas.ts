import { z } from "zod";
import { ACTIVITIES, standingOf } from "../../core/log/standing.ts";
import type { SessionState } from "../../core/log/state.ts";
import { namedObject } from "../../store/fields.ts";

export const SessionActivity = z.enum(ACTIVITIES);

export const BelayStatus = namedObject("BelayStatus", {
  state: SessionActivity,
  error: z
    .object({ type: z.string(), message: z.string() })
    .nullable()
    .describe("Why it is retrying, paused or failed."),
  running_jobs: z.int(),
});
export type BelayStatus = z.infer<typeof BelayStatus>;

/** The idle sessions are the whole past, and too many to count at each look. */
export const CountedState = SessionActivity.exclude(["idle"]);

export const SessionCounts = namedObject("SessionCounts", {
  type: z.literal("session_counts"),
  states: z.record(CountedState, z.int()),
  stoppable: z.int().describe("Those with unfinished work or a sandbox that is still up, in any state."),
});
export type SessionCounts = z.infer<typeof SessionCounts>;

export function statusView(state: SessionState): BelayStatus {
  const { activity, setback, runningJobs } = standingOf(state);
  return {
    state: activity,
    error: setback && { type: setback.kind, message: setback.message },
    running_jobs: runningJobs,
  };
}

export const BelayOrigin = namedObject("BelayOrigin", {
  type: z.enum(["fork", "import"]),
  session_id: z.string().describe("The session that it is a copy of. That of an import may be on another server."),
});
export type BelayOrigin = z.infer<typeof BelayOrigin>;

export function originView({ config: { origin } }: SessionState): BelayOrigin | null {
  return origin && { type: origin.imported ? "import" : "fork", session_id: origin.sessionId };
}

declare module "../../core/config.ts" {
  interface SessionSpec {
    /** The key that started it. A session of release 0.1.0 has none. */
    keyId?: string;
  }
}
