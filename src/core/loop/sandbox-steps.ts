import { LIMITS } from "../../limits.ts";
import type { StopCause } from "../../protocol/sandbox.ts";
import type { LogRecord } from "../log/records.ts";
import type { SandboxState } from "../log/state.ts";
import { ObjectDamaged } from "../ports/faults.ts";
import { revertBefore } from "./damage.ts";
import type { LoopPorts } from "./ports.ts";
import { attachedRunner, specOf } from "./runner.ts";
import type { StepContext } from "./steps.ts";

export async function startSandbox({ log, clock, capacity, sandbox, thread }: StepContext): Promise<void> {
  // A number is never used twice, even if this start is cut off.
  const generation = log.state.sandbox.generation + 1;
  log.append([{ type: "sandbox.starting", generation }]);
  await log.sync();
  const position = await capacity.claim(generation);
  if (position > 0) {
    return void log.append([{ type: "sandbox.queued", position, retryAt: clock.now() + LIMITS.queuePollMs }], thread);
  }
  const { tier } = await sandbox.start(generation, specOf(log.state));
  log.append([{ type: "sandbox.started", generation, tier }]);
}

export async function restoreWorkspace(step: StepContext): Promise<void> {
  try {
    await step.checkpoints.restore();
  } catch (error) {
    if (!(error instanceof ObjectDamaged) || step.signal.aborted) throw error;
    const revert = await revertBefore(step, error);
    step.log.append([...(await endSandbox(step, "lost", revert.message)), revert]);
  }
}

/** Processes get to finish their writes, as in a computer that is shut down. */
export async function stopSandbox(step: StepContext): Promise<void> {
  const runner = step.log.state.sandbox.used ? attachedRunner(step) : null;
  if (runner) {
    await step.log.sync();
    await runner.shutDown();
    await step.checkpoints.take({ background: false });
  }
  await step.log.sync();
  step.log.append(await endSandbox(step, step.log.state.sandbox.stoppedAtBound ? "limit" : "idle", null));
}

/** Destroys the sandbox, if there is one, and returns the record of that. The caller commits it. */
export async function endSandbox(
  { log, sandbox }: LoopPorts,
  reason: StopCause,
  message: string | null,
): Promise<LogRecord[]> {
  if (log.state.sandbox.phase === "off") return [];
  await sandbox.destroy();
  return endRecords(log.state.sandbox, reason, message);
}

/** A sandbox takes its jobs with it. */
export function endRecords({ generation, jobs }: SandboxState, reason: StopCause, message: string | null): LogRecord[] {
  const ending = { text: null, reported: false, ...(reason === "limit" && ({ stopped: true } as const)) };
  return [
    ...jobs.map(({ id }): LogRecord => ({ type: "job.ended", job: id, ...ending })),
    { type: "sandbox.stopped", generation, reason, message },
  ];
}
