import { LIMITS } from "../../limits.ts";
import type { OpenCall, SessionState, ThreadState } from "../log/state.ts";
import { isOverdue } from "../policy/recovery.ts";
import { prepareSandbox } from "./decide-sandbox.ts";
import { AFTER_LOSS, closedByBelay, haltedNotice, outcomeUnknownNotice, revertedNotice } from "./notices.ts";
import { record, type Step } from "./steps.ts";

/** The next step on a thread's open calls, or null if they all wait for the client. */
export function workOnCalls(state: SessionState, thread: ThreadState, now: number): Step | null {
  const calls = thread.calls.filter((call) => call.kind !== "client");
  const [first, ...later] = calls;
  // The later calls of a reply count on the earlier ones, so none runs until the model has heard of a loss.
  const closeAll = (call: OpenCall, news: string): Step =>
    record(closedByBelay(call, news), ...later.map((next) => closedByBelay(next, AFTER_LOSS)));
  if (first && thread.revertedBecause) return closeAll(first, revertedNotice(thread.revertedBecause));
  const refusals = thread.calls.flatMap((call) => (call.refusal === null ? [] : [closedByBelay(call, call.refusal)]));
  if (refusals.length > 0) return record(...refusals);
  // Calls run in order, so one that waits for approval holds up those behind it.
  if (!first || first.needsApproval) return null;
  if (first.kind === "grant") return { type: "grant_request", call: first };
  if (first.outcomeUnknown) return closeAll(first, outcomeUnknownNotice(first, thread.replacement));
  if (first.run && isOverdue(first.run, now)) {
    return { type: "abandon_sandbox", message: "A call outlasted the longest timeout there is.", records: [] };
  }
  return prepareSandbox(state) ?? { type: "run_calls", calls: nextBatch(calls) };
}

/** Reads in a row run together. A call that can write runs alone. */
function nextBatch(calls: OpenCall[]): OpenCall[] {
  const firstOther = calls.findIndex(
    (call) => call.kind !== "sandbox_read" || call.needsApproval || call.outcomeUnknown,
  );
  const reads = firstOther === -1 ? calls.length : firstOther;
  return calls.slice(0, Math.max(1, Math.min(reads, LIMITS.parallelCalls)));
}

export function closeCalls({ calls, replacement }: ThreadState, halt: NonNullable<ThreadState["halt"]>): Step {
  const running = calls.find((call) => call.run);
  if (running) return { type: "cancel_call", call: running };
  return record(...calls.map((call) => closedByBelay(call, haltedNotice(call, halt, replacement))));
}
