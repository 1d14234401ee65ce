import type { Log } from "../log/log.ts";
import { type Entry, PRIMARY_THREAD, type RecordType } from "../log/records.ts";
import { threadOf } from "../log/state.ts";
import { awaitingClient } from "../policy/approvals.ts";
import type { RunStanding } from "../ports/session.ts";

const ENDINGS = new Set<RecordType>(["turn.idle", "session.archived", "session.rewound", "session.deleted"]);

/** A session that waits is idle already, so its run can end with no change in its status. */
export function mayEndRun({ record, thread }: Entry): boolean {
  return thread === PRIMARY_THREAD && ENDINGS.has(record.type);
}

/** What stands between an idle session and the rest of its turn, if anything. */
function awaited({ state }: Log): string | null {
  const primary = threadOf(state, PRIMARY_THREAD);
  const [call] = awaitingClient(state, primary);
  if (call) return call.needsApproval ? "an approval" : "the result of a custom tool";
  return primary.held && !primary.held.takesMessages ? "a higher budget or limit" : null;
}

/** How a session is doing, for the deployment that started it. */
export function runStanding(log: Log): RunStanding {
  const { status, stalled, news } = threadOf(log.state, PRIMARY_THREAD);
  if (status !== "idle") return { status: "working" };
  const wait = awaited(log);
  if (wait !== null && log.state.archivedAt === null) return { status: "waiting" };
  if (wait !== null) return { status: "failed", message: `It was stopped while it waited for ${wait}.` };

  const types = ["turn.running", "turn.idle", "step.failed", "interrupt.received", "session.rewound"] as const;
  for (const { record } of log.read({ from: log.state.seq, descending: true, types, thread: PRIMARY_THREAD })) {
    if (record.type === "turn.running") break;
    if (record.type === "session.rewound") return { status: "cancelled", message: "Its session was rewound." };
    if (record.type === "turn.idle" && record.stop === "refusal") {
      return { status: "failed", message: "The model refused." };
    }
    if (record.type === "step.failed" && stalled) {
      return { status: "failed", message: record.message };
    }
    if (record.type === "interrupt.received" && record.effective && stalled) {
      return { status: "cancelled", message: "It was interrupted." };
    }
  }
  // The end of a job starts another turn.
  const goesOn = log.state.sandbox.jobs.length > 0 || news.some(({ wakes }) => wakes);
  if (goesOn && !stalled && log.state.archivedAt === null) return { status: "working" };
  return { status: "succeeded", message: null };
}
