import { LIMITS } from "../../limits.ts";
import type { Stop } from "../log/records.ts";
import { activeMsAt, NO_USAGE, type OpenCall, type SessionState, type ThreadState, threadOf } from "../log/state.ts";
import { isOverdue } from "../policy/recovery.ts";
import { finalFailure } from "../policy/retry.ts";
import { limitReached } from "../policy/turn-limits.ts";
import { prepareSandbox, restSandbox } from "./decide-sandbox.ts";
import { closedByBelay, haltedNotice, outcomeUnknownNotice, revertedNotice } from "./notices.ts";
import { record, type Step } from "./steps.ts";

const HALT_STOPS = { interrupt: "end_turn", failure: "retries_exhausted", refusal: "refusal" } as const;

/**
 * What a thread does next. It is asked only between steps, so recovery needs no path of its own: whatever the state
 * shows as in flight was cut off by a kill, and is closed or picked up here.
 */
export function decide(state: SessionState, threadId: number, now: number): Step {
  const thread = threadOf(state, threadId);
  const idle = (stop: Stop): Step => {
    const waitingCalls = thread.calls.map((call) => call.id);
    return record({ type: "turn.idle", stop, waitingCalls, usage: state.usage, activeMs: activeMsAt(state, now) });
  };

  if (state.deleted || state.copying) return { type: "wait", until: null };
  if (thread.attempt !== null) {
    return record({ type: "model.failed", start: thread.attempt, cause: "crash", usage: NO_USAGE });
  }
  if (state.crashes.count >= LIMITS.consecutiveCrashes) return giveUp(state);
  if (state.archivedAt !== null) return restSandbox(state, now);

  if (thread.halt) {
    if (thread.calls.length > 0) return closeCalls(thread, thread.halt);
    if (thread.halt === "interrupt" && thread.queue.length > 0) return readMessages(thread);
    return idle(HALT_STOPS[thread.halt]);
  }

  if (thread.status === "rescheduling" && now < thread.retryAt) return awaitRetry(state, thread, now);
  if (thread.status === "idle") {
    // When only some calls were answered, the client hears which are left.
    if (thread.calls.length > 0 && thread.calls.length !== thread.announcedCalls) return idle("requires_action");
    if (!hasWork(thread)) return restSandbox(state, now);
  }
  if (thread.status !== "running") return record({ type: "turn.running" });

  if (thread.calls.length > 0) return workOnCalls(state, thread, now) ?? idle("requires_action");
  if (thread.queue.length > 0) return readMessages(thread);
  if (!thread.owesReply) return idle("end_turn");
  const limit = limitReached(state.config, thread);
  return limit ? record(limit) : { type: "call_model" };
}

function hasWork(thread: ThreadState): boolean {
  return thread.calls.length === 0 && (thread.owesReply || (thread.queue.length > 0 && !thread.stalled));
}

function readMessages(thread: ThreadState): Step {
  return record({ type: "messages.read", seqs: thread.queue });
}

/** A long wait for the model keeps no sandbox alive. */
function awaitRetry(state: SessionState, thread: ThreadState, now: number): Step {
  const rest = thread.calls.length > 0 ? { type: "wait" as const, until: null } : restSandbox(state, now);
  return rest.type === "wait" ? { type: "wait", until: Math.min(rest.until ?? Infinity, thread.retryAt) } : rest;
}

/** Null if only the client's calls are left. */
function workOnCalls(state: SessionState, thread: ThreadState, now: number): Step | null {
  const calls = thread.calls.filter((call) => call.kind !== "client");
  const [first] = calls;
  if (!first) return null;
  if (thread.revertedBecause) return record(closedByBelay(first, revertedNotice(thread.revertedBecause)));
  if (first.kind === "invalid") return record(closedByBelay(first, first.problem));
  if (first.outcomeUnknown) return record(closedByBelay(first, outcomeUnknownNotice(first, thread.replacement)));
  if (first.run && isOverdue(first.run, now)) {
    return { type: "abandon_sandbox", message: "A call outlasted the longest timeout there is.", records: [] };
  }
  return prepareSandbox(state) ?? { type: "run_calls", calls: nextBatch(calls) };
}

/** Reads in a row run together. A call that can write runs alone. */
function nextBatch(calls: OpenCall[]): OpenCall[] {
  const firstOther = calls.findIndex((call) => call.kind !== "sandbox_read");
  const reads = firstOther === -1 ? calls.length : firstOther;
  return calls.slice(0, Math.max(1, Math.min(reads, LIMITS.parallelCalls)));
}

function closeCalls({ calls, replacement }: ThreadState, halt: NonNullable<ThreadState["halt"]>): Step {
  const running = calls.find((call) => call.run);
  if (running) return { type: "cancel_call", call: running };
  return record(...calls.map((call) => closedByBelay(call, haltedNotice(call, halt, replacement))));
}

/** The step that keeps killing the object may be any, so nothing is asked of the sandbox either. */
function giveUp({ crashes }: SessionState): Step {
  const message =
    `The session's object crashed ${crashes.count} times in a row with no progress, so its work was stopped. ` +
    "A step may need more than its 128 MB of memory. Send a message to try again.";
  return { type: "abandon_sandbox", message, records: [finalFailure("unknown_error", message)] };
}
