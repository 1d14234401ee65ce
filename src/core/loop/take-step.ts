import { LIMITS } from "../../limits.ts";
import type { ThreadContext } from "../context/thread-context.ts";
import { threadOf } from "../log/state.ts";
import { activeMsLeft, outOfTime } from "../policy/budget.ts";
import { SandboxLost, StepFailed } from "../ports/faults.ts";
import { awaitMemory } from "./await-memory.ts";
import { cancelCall, runCalls } from "./call-steps.ts";
import { saveFailed } from "./checkpoints.ts";
import { callModel, failureRecord } from "./model-step.ts";
import { answerCall } from "./own-calls.ts";
import { sendCall } from "./remote-calls.ts";
import { endSandbox, restoreWorkspace, startSandbox, stopSandbox } from "./sandbox-steps.ts";
import { setUp } from "./setup-step.ts";
import type { Step, StepContext } from "./steps.ts";

export type Work = Exclude<Step, { type: "wait" }>;

const PREPARING: readonly Work["type"][] = ["start_sandbox", "restore_workspace", "set_up"];
const LENGTHY: readonly Work["type"][] = ["call_model", "run_calls", "send_call", "set_up"];

export function managesSandbox({ type }: Work): boolean {
  return PREPARING.includes(type) || type === "stop_sandbox" || type === "abandon_sandbox";
}

/** Performs a step, and logs how it failed if it did. Returns the loss of a sandbox that the step had no right to end. */
export async function takeStep(work: Work, step: StepContext, context: ThreadContext): Promise<SandboxLost | null> {
  const done = new AbortController();
  if (LENGTHY.includes(work.type)) watchTime(step, done.signal).catch(() => undefined);
  // A sandbox that has run nothing can be dropped, which ends a long start, restore or setup at once.
  if (PREPARING.includes(work.type) && !step.log.state.sandbox.used) {
    step.signal.addEventListener("abort", () => void step.sandbox.destroy(), { signal: done.signal });
  }
  try {
    await perform(work, step, context);
  } catch (error) {
    const isFault = error instanceof SandboxLost || error instanceof StepFailed;
    if (isFault && managesSandbox(work)) await onSandboxFault(step, error);
    else if (error instanceof SandboxLost) return error;
    else if (error instanceof StepFailed) recordFailure(step, error.message, error.retryable);
    else if (!step.signal.aborted || !LENGTHY.includes(work.type)) throw error;
  } finally {
    done.abort();
  }
  return null;
}

async function perform(work: Work, step: StepContext, context: ThreadContext): Promise<void> {
  switch (work.type) {
    case "record":
      return void step.log.append(work.records, step.thread);
    case "call_model":
      return callModel(step, context);
    case "start_sandbox":
      return startSandbox(step);
    case "restore_workspace":
      return restoreWorkspace(step);
    case "set_up":
      return setUp(step, work.task);
    case "run_calls":
      return runCalls(step, work.calls);
    case "cancel_call":
      return cancelCall(step, work.call);
    case "send_call":
      return sendCall(step, work.call);
    case "answer_call":
      return answerCall(step, work.call);
    case "await_memory":
      return awaitMemory(step, work.until);
    case "stop_sandbox":
      return stopSandbox(step);
    case "abandon_sandbox":
      return void step.log.append([...(await endSandbox(step, "lost", work.message)), ...work.records], step.thread);
  }
}

/** Halts the turn, and so the step, at the moment that `max_active_s` runs out. */
async function watchTime({ log, clock, thread }: StepContext, done: AbortSignal): Promise<void> {
  // The limit may be changed meanwhile. One that is further off than a step can last needs no timer.
  while (activeMsLeft(log.state, clock.now()) <= LIMITS.longestModelCallMs && !threadOf(log.state, thread).halt) {
    const leftMs = activeMsLeft(log.state, clock.now());
    if (leftMs > 0) await clock.sleep(leftMs, done);
    else log.append([outOfTime(log.state)], thread);
  }
}

async function onSandboxFault(step: StepContext, fault: SandboxLost | StepFailed): Promise<void> {
  const { log } = step;
  const { used, phase } = log.state.sandbox;
  if (fault instanceof StepFailed && phase === "stopping") return void log.append([saveFailed(fault)]);
  // A sandbox that only half started, or holds half a restore, must never be checkpointed.
  if (fault instanceof SandboxLost || !used) log.append(await endSandbox(step, "lost", fault.message));
  if (fault instanceof StepFailed) recordFailure(step, fault.message, fault.retryable);
  // Calls count the sandboxes that die under them. One that dies sooner counts as a failed try.
  else if (!used && phase !== "stopping") recordFailure(step, fault.message, true);
}

function recordFailure(step: StepContext, message: string, retryable: boolean): void {
  if (threadOf(step.log.state, step.thread).halt) return;
  step.log.append([failureRecord(step, { kind: "unknown_error", message, retryable })], step.thread);
}
