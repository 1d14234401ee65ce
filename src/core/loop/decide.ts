import { LIMITS } from "../../limits.ts";
import type { Stop } from "../log/records.ts";
import { NO_USAGE, type SessionState, type ThreadState, threadOf, totalsAt } from "../log/state.ts";
import { awaitingClient, expiredApprovals, nextDeadline } from "../policy/approvals.ts";
import { activeMsLeft, outOfTime } from "../policy/budget.ts";
import { finalFailure } from "../policy/retry.ts";
import { beforeModelCall } from "../policy/turn-limits.ts";
import { closeCalls, workOnCalls } from "./decide-calls.ts";
import { restSandbox } from "./decide-sandbox.ts";
import { record, type Step } from "./steps.ts";

const HALT_STOPS = {
  interrupt: "end_turn",
  failure: "retries_exhausted",
  limit: "budget_reached",
  refusal: "refusal",
} as const;

/**
 * What a thread does next. It is asked only between steps, so recovery needs no path of its own: whatever the state
 * shows as in flight was cut off by a kill, and is closed or picked up here.
 */
export function decide(state: SessionState, threadId: number, now: number): Step {
  const thread = threadOf(state, threadId);
  const idle = (stop: Stop): Step => {
    const waitingCalls = awaitingClient(thread).map((call) => call.id);
    return record({ type: "turn.idle", stop, waitingCalls, totals: totalsAt(state, now) });
  };

  if (state.deleted || state.copying) return { type: "wait", until: null };
  if (thread.attempt) {
    const { start, reserved } = thread.attempt;
    return record({
      type: "model.failed",
      start,
      cause: "crash",
      usage: NO_USAGE,
      usd: 0,
      ...(reserved && { assumed: reserved }),
    });
  }
  if (state.crashes.count >= LIMITS.consecutiveCrashes) return giveUp(state);
  if (state.archivedAt !== null) return restSandbox(state, now);

  if (thread.halt) {
    if (thread.calls.length > 0) return closeCalls(thread, thread.halt);
    if (thread.halt === "interrupt" && thread.queue.length > 0) return readMessages(thread);
    return idle(HALT_STOPS[thread.halt]);
  }

  const expired = expiredApprovals(state.config, thread, now);
  if (expired.length > 0) return record(...expired);
  const callStep = workOnCalls(state, thread, now);

  if (thread.status === "rescheduling" && now < thread.retryAt) {
    // A long wait for the model keeps no sandbox alive.
    return noLaterThan(
      thread.retryAt,
      thread.calls.length > 0 ? { type: "wait", until: null } : restSandbox(state, now),
    );
  }
  if (thread.status === "idle" && !callStep) {
    // When only some calls were answered, the client hears which are left.
    if (thread.calls.length > 0 && !thread.announced) return idle("requires_action");
    if (!awaitsModel(thread)) return noLaterThan(nextDeadline(state.config, thread), restSandbox(state, now));
  }
  if (thread.status !== "running") return record({ type: "turn.running" });

  if (thread.calls.length > 0 && !callStep) return idle("requires_action");
  if (!callStep && !awaitsModel(thread)) return idle("end_turn");
  if (activeMsLeft(state, now) <= 0) return record(outOfTime(state));
  if (callStep) return callStep;
  if (thread.queue.length > 0) return readMessages(thread);
  const news = beforeModelCall(state.config, thread);
  return news ? record(news) : { type: "call_model" };
}

function awaitsModel(thread: ThreadState): boolean {
  return thread.calls.length === 0 && (thread.owesReply || (thread.queue.length > 0 && !thread.stalled));
}

function readMessages(thread: ThreadState): Step {
  return record({ type: "messages.read", seqs: thread.queue });
}

function noLaterThan(deadline: number, step: Step): Step {
  return step.type === "wait" && deadline < (step.until ?? Infinity) ? { type: "wait", until: deadline } : step;
}

/** The step that keeps killing the object may be any, so nothing is asked of the sandbox either. */
function giveUp({ crashes }: SessionState): Step {
  const message =
    `The session's object crashed ${crashes.count} times in a row with no progress, so its work was stopped. ` +
    "A step may need more than its 128 MB of memory. Send a message to try again.";
  return { type: "abandon_sandbox", message, records: [finalFailure("unknown_error", message)] };
}
