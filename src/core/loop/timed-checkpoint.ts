import { isLive } from "../log/state.ts";
import { SandboxLost, StepFailed } from "../ports/faults.ts";
import { checkpointDueAt, type Checkpoints, saveFailed } from "./checkpoints.ts";
import type { Driver } from "./driver.ts";
import type { LoopPorts } from "./ports.ts";

/** Takes the checkpoint that is due, if one is. It runs beside the loop, since one step may last many minutes. */
export async function takeTimedCheckpoint(
  ports: LoopPorts & { checkpoints: Checkpoints; driver: Driver },
): Promise<void> {
  const { log, clock, checkpoints, driver } = ports;
  if ((checkpointDueAt(log.state.sandbox) ?? Infinity) > clock.now()) return;
  const { generation } = log.state.sandbox;
  log.append([{ type: "checkpoint.due" }]);
  try {
    await checkpoints.take();
  } catch (error) {
    if (error instanceof StepFailed) {
      // A stop that has begun meanwhile takes a checkpoint of its own.
      if (isLive(log.state, generation) && log.state.sandbox.phase === "running") log.append([saveFailed(error)]);
    } else if (error instanceof SandboxLost) {
      await driver.sandboxLost(generation, error.message);
    } else throw error;
  }
}
