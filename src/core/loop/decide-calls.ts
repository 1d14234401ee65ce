import { LIMITS } from "../../limits.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { type OpenCall, type SessionState, type ThreadState, threadOf } from "../log/state.ts";
import { delegates, progressOf } from "../log/threads.ts";
import { isOverdue } from "../policy/recovery.ts";
import { pendingSetup } from "../policy/setup.ts";
import { prepareSandbox } from "./decide-sandbox.ts";
import { AFTER_LOSS, closedByBelay, type Halt, haltedNotice, outcomeUnknownNotice } from "./notices.ts";
import { REMOTE_OUTCOME_UNKNOWN, revertedNotice } from "./notices.ts";
import { record, type Step, WAIT } from "./steps.ts";

/** The next step on a thread's open calls, or null if none can go on without the client. */
export function workOnCalls(state: SessionState, thread: ThreadState, now: number): Step | null {
  const calls = thread.calls.filter((call) => call.kind !== "client");
  const [first, ...later] = calls;
  // The later calls of a reply count on the earlier ones, so none runs until the model has heard of a loss.
  const closeAll = (call: OpenCall, news: string): Step =>
    record(closedByBelay(call, news), ...later.map((next) => closedByBelay(next, AFTER_LOSS)));
  if (first?.kind.startsWith("sandbox") && thread.revertedBecause) {
    const fate = first.outcomeUnknown ? outcomeUnknownNotice(first, thread.replacement) : "Not run.";
    return closeAll(first, revertedNotice(fate, thread.revertedBecause));
  }
  const refusals = thread.calls.flatMap((call) => (call.refusal === null ? [] : [closedByBelay(call, call.refusal)]));
  if (refusals.length > 0) return record(...refusals);
  // Calls run in order, so one that waits for approval holds up those behind it.
  if (!first || first.needsApproval) return null;
  if (first.kind === "grant" || first.kind === "sleep") return { type: "answer_call", call: first };
  if (first.kind === "delegate")
    return workOnDelegations(
      state,
      leading(calls, ({ kind }) => kind === "delegate"),
    );
  if (first.kind === "remote") {
    return first.sent && !first.repeatable
      ? closeAll(first, REMOTE_OUTCOME_UNKNOWN)
      : { type: "send_call", call: first };
  }
  if (first.outcomeUnknown) return closeAll(first, outcomeUnknownNotice(first, thread.replacement));
  if (first.run && isOverdue(first.run, now)) {
    return { type: "abandon_sandbox", message: "A call outlasted the longest timeout there is.", records: [] };
  }
  // A message must not lie unread for hours. Later calls count on the wait, though.
  if (first.run && first.yields && later.length === 0 && thread.queue.length > 0) {
    return { type: "cancel_call", call: first };
  }
  return prepareSandbox(state, first.run ? [] : pendingSetup(state)) ?? { type: "run_calls", calls: nextBatch(calls) };
}

function leading(calls: OpenCall[], belongs: (call: OpenCall) => boolean): OpenCall[] {
  const firstOther = calls.findIndex((call) => !belongs(call));
  return firstOther === -1 ? calls : calls.slice(0, firstOther);
}

/** Reads in a row run together. A call that can write runs alone. */
function nextBatch(calls: OpenCall[]): OpenCall[] {
  const reads = leading(calls, (call) => call.kind === "sandbox_read" && !call.needsApproval && !call.outcomeUnknown);
  return calls.slice(0, Math.max(1, Math.min(reads.length, LIMITS.parallelCalls)));
}

/** Delegations in a row run together too. */
function workOnDelegations(state: SessionState, calls: OpenCall[]): Step | null {
  const children = delegates(state);
  const next = calls.find(({ id }) => {
    const child = children.find(({ task }) => task === id);
    return child ? progressOf(child) === "done" : children.length < LIMITS.parallelThreads;
  });
  if (next) return { type: "answer_call", call: next };
  return children.some((child) => progressOf(child) === "working") ? WAIT : null;
}

export function closeCalls(state: SessionState, thread: ThreadState): Step {
  const { calls, replacement } = thread;
  const running = calls.find((call) => call.run);
  if (running) return { type: "cancel_call", call: running };
  for (const call of calls) {
    // The halt has reached the child too, which must have stopped before its call is closed.
    const child = delegates(state).find(({ task }) => task === call.id);
    if (child) return progressOf(child) === "working" ? WAIT : { type: "answer_call", call };
  }
  // Whatever halts the primary thread reaches its children as an interrupt.
  const cause = haltOf(threadOf(state, PRIMARY_THREAD)) ?? haltOf(thread) ?? "interrupt";
  return record(...calls.map((call) => closedByBelay(call, haltedNotice(call, cause, replacement))));
}

function haltOf({ halt, held }: ThreadState): Halt | null {
  return halt === "limit" ? (held?.limit ?? "max_active_s") : halt;
}
