import { archiveSession } from "../../core/commands/manage-session.ts";
import type { Log } from "../../core/log/log.ts";
import { needsHigherLimit, threadStatus, wasCutShort } from "../../core/log/phase.ts";
import { PRIMARY_THREAD } from "../../core/log/records.ts";
import { awaitsOnlyWorker } from "../../core/log/standing.ts";
import { primaryOf } from "../../core/log/state.ts";
import { awaitsJob } from "../../core/log/tasks.ts";
import { awaitingClient } from "../../core/policy/approvals.ts";
import { repeatable } from "../../runtime/rpc.ts";
import { whyUnmet } from "../outcomes/state.ts";
import { isHeld } from "../self-hosted/state.ts";

export interface RunEnding {
  status: "succeeded" | "failed" | "cancelled";
  message: string | null;
}

/** How a deployment's run is doing. One that is `waiting` goes on only if someone answers it or raises a limit. */
export type RunProgress = { status: "working" } | { status: "waiting" } | RunEnding;

export const RUN_METHODS = {
  /** With `stopIfWaiting`, a session that waits for someone is archived, and so has failed. */
  reviewRun: repeatable(({ log }, stopIfWaiting: boolean) => {
    if (stopIfWaiting && runProgress(log).status === "waiting") archiveSession(log);
    return runProgress(log);
  }),
};

/** What an idle session is waiting for before it can finish its turn, if anything. */
function awaited({ state }: Log): string | null {
  if (awaitsOnlyWorker(state)) return "a worker";
  const call = awaitingClient(state, PRIMARY_THREAD).find(
    ({ kind, needsApproval }) => needsApproval || kind === "client",
  );
  if (call) return call.needsApproval ? "an approval" : "the result of a custom tool";
  return needsHigherLimit(primaryOf(state).phase) ? "a higher budget or limit" : null;
}

/** How a session is doing, for the deployment that started it. */
export function runProgress(log: Log): RunProgress {
  const { phase, notifications } = primaryOf(log.state);
  const isCutShort = wasCutShort(phase);
  if (threadStatus({ phase }) !== "idle") return { status: "working" };
  // A call that a worker has is under way.
  if (awaitsOnlyWorker(log.state) && log.state.archivedAt === null && isHeld(log.state)) return { status: "working" };
  const wait = phase.type === "paused" && phase.wasStopped && log.state.stoppedAt !== null ? null : awaited(log);
  if (wait !== null && log.state.archivedAt === null) return { status: "waiting" };
  if (wait !== null) return { status: "failed", message: `It was stopped while it waited for ${wait}.` };

  const types = [
    "turn.running",
    "turn.idle",
    "step.failed",
    "interrupt.received",
    "session.stopped",
    "session.rewound",
  ] as const;
  for (const { record } of log.read({ from: log.state.seq, descending: true, types, thread: PRIMARY_THREAD })) {
    if (record.type === "turn.running") break;
    if (record.type === "session.stopped") return { status: "cancelled", message: "Its session was stopped." };
    if (record.type === "session.rewound") return { status: "cancelled", message: "Its session was rewound." };
    if (record.type === "turn.idle" && record.stop === "refusal") {
      return { status: "failed", message: "The model refused." };
    }
    if (record.type === "step.failed" && isCutShort) {
      return { status: "failed", message: record.message };
    }
    if (record.type === "interrupt.received" && record.effective && isCutShort) {
      return { status: "cancelled", message: "It was interrupted." };
    }
  }
  // The end of a job starts another turn.
  const goesOn = awaitsJob(log.state) || notifications.some(({ wakes }) => wakes);
  if (goesOn && !isCutShort && log.state.archivedAt === null) return { status: "working" };
  const unmet = whyUnmet(log.state);
  return { status: unmet === null ? "succeeded" : "failed", message: unmet };
}
