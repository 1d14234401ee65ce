import { LIMITS } from "../../limits.ts";
import { type LogRecord, PRIMARY_THREAD, type Stop } from "../log/records.ts";
import { isAtBound, NO_USAGE, type SessionState, type ThreadState, threadOf, totalsAt } from "../log/state.ts";
import { awaitingClient, expiredApprovals, nextDeadline } from "../policy/approvals.ts";
import { activeMsLeft, outOfTime, passedBound } from "../policy/budget.ts";
import { finalFailure } from "../policy/retry.ts";
import { pendingSetup } from "../policy/setup.ts";
import { beforeModelCall } from "../policy/turn-limits.ts";
import { idleOnceSaved, pauseForMemory } from "./await-memory.ts";
import { closeCalls, workOnCalls } from "./decide-calls.ts";
import { prepareSandbox, restSandbox } from "./decide-sandbox.ts";
import { record, type Step, WAIT } from "./steps.ts";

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
  if (state.deleted || state.copying) return WAIT;
  const thread = threadOf(state, threadId);
  const isPrimary = threadId === PRIMARY_THREAD;
  if (thread.attempt) return record(cutOff(thread.attempt));
  if (state.crashes.count >= LIMITS.consecutiveCrashes) return isPrimary ? giveUp(state) : WAIT;

  const step = state.archivedAt === null ? decideTurn(state, thread, now) : WAIT;
  if (step.type !== "wait" || !isPrimary) return step;
  const watch = boundProcesses(state, thread, now);
  if (watch.type !== "wait") return watch;
  return noLaterThan(Math.min(step.until ?? Infinity, watch.until ?? Infinity), restSandbox(state, now));
}

/** Processes run on while the primary thread waits, so a bound can be reached with no step to notice it. */
function boundProcesses(state: SessionState, primary: ThreadState, now: number): Step {
  const { jobs, backgroundScannedAt } = state.sandbox;
  const hasProcesses = jobs.length > 0 || backgroundScannedAt !== null;
  if (!hasProcesses || primary.halt || isAtBound(state) || state.archivedAt !== null) return WAIT;
  const reached = passedBound(state, now);
  if (!reached) return jobs.length > 0 ? noLaterThan(now + activeMsLeft(state, now), WAIT) : WAIT;
  // Clients see every pause the same way: as the end of a turn.
  return primary.status === "running" ? record(reached) : record({ type: "turn.running" }, reached);
}

function decideTurn(state: SessionState, thread: ThreadState, now: number): Step {
  const idle = (stop: Stop): Step => {
    const waitingCalls = stop === "requires_action" ? awaitingClient(state, thread).map((call) => call.id) : [];
    const end = { type: "turn.idle", stop, waitingCalls, totals: totalsAt(state, now) } as const;
    const endsSessionTurn = thread.origin === null && thread.status !== "idle";
    return endsSessionTurn ? idleOnceSaved(state, end, thread.halt === "interrupt", now) : record(end);
  };
  const pause = (): Step => idle(awaitingClient(state, thread).length > 0 ? "requires_action" : "budget_reached");

  if (thread.halt) {
    if (thread.calls.length > 0) return closeCalls(state, thread);
    if (thread.halt === "interrupt" && thread.queue.length > 0) return readMessages(thread);
    return idle(HALT_STOPS[thread.halt]);
  }

  const expired = expiredApprovals(state.config, thread, now);
  if (expired.length > 0) return record(...expired);
  if (thread.status === "rescheduling" && now < thread.retryAt) {
    return noLaterThan(nextDeadline(state.config, thread), { type: "wait", until: thread.retryAt });
  }

  const callStep = workOnCalls(state, thread, now);
  if (thread.status === "idle" && !callStep) {
    // When only some calls were answered, the client hears which are left.
    if (thread.calls.length > 0 && !thread.announced) return pause();
    if (!awaitsModel(thread)) return noLaterThan(nextDeadline(state.config, thread), WAIT);
  }
  if (thread.status !== "running") return record({ type: "turn.running" });

  if (thread.calls.length > 0 && !callStep) return pause();
  if (!callStep && !awaitsModel(thread)) return idle("end_turn");
  if (activeMsLeft(state, now) <= 0) return record(outOfTime(state));
  if (callStep) return noLaterThan(nextDeadline(state.config, thread), callStep);
  if (thread.queue.length > 0) return readMessages(thread);
  const saving = pauseForMemory(state, now);
  if (saving) return saving;
  if (thread.news.length > 0)
    return record({ type: "news.told", text: thread.news.map(({ text }) => text).join("\n\n") });
  const bound = beforeModelCall(state.config, thread);
  if (bound) return record(bound);
  // A repository must be there before its instructions can be read.
  const mounts = thread.steps === 0 ? pendingSetup(state).filter(({ mount }) => mount !== undefined) : [];
  return (mounts.length > 0 && prepareSandbox(state, mounts)) || { type: "call_model" };
}

function cutOff({ start, reserved }: NonNullable<ThreadState["attempt"]>): LogRecord {
  return {
    type: "model.failed",
    start,
    cause: "crash",
    usage: NO_USAGE,
    usd: 0,
    ...(reserved && { assumed: reserved }),
  };
}

function awaitsModel({ calls, owesReply, stalled, queue, news }: ThreadState): boolean {
  return calls.length === 0 && (owesReply || (!stalled && (queue.length > 0 || news.some(({ wakes }) => wakes))));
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
