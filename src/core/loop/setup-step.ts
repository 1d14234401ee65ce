import { LIMITS } from "../../limits.ts";
import { textIn } from "../context/content.ts";
import { place } from "../log/places.ts";
import type { LogRecord } from "../log/records.ts";
import { pendingSetup, type SetupTask } from "../policy/setup.ts";
import { SandboxLost } from "../ports/faults.ts";
import { pollRunner } from "./runner.ts";
import type { StepContext } from "./steps.ts";

/** Setup has a shell of its own, so that it changes no thread's directory or variables. */
const SETUP_SHELL = -1;

/** A task runs by id as a call does, so after a kill of the object this step finds it again. */
export async function setUp(step: StepContext, task: SetupTask): Promise<void> {
  const { log, clock, checkpoints, thread } = step;
  const { key, script, mount } = task;
  const timeoutMs = LIMITS.setupStepMs;
  if (log.state.sandbox.settingUp?.key !== key) log.append([{ type: "setup.started", key }]);
  const { seq = 0, at = 0 } = log.state.sandbox.settingUp ?? {};
  await log.sync();

  const input = { command: script, restart: true, timeout_ms: timeoutMs };
  const [poll] = await pollRunner(step, [
    { id: place(seq), thread: SETUP_SHELL, tool: "bash", input, offset: LIMITS.liveOutputBytes },
  ]);
  if (!poll?.result) {
    // Only now, since a task that an interrupt left behind may have ended long ago.
    if (clock.now() - at > timeoutMs + LIMITS.sandboxStartMs) throw new SandboxLost("Its setup outlasted its timeout.");
    return;
  }
  const { content, isError, background } = poll.result;
  const output = textIn(content);
  const failure = isError ? task.failure(output) : null;
  const commit = (): void => {
    if (mount && !failure) log.append([{ type: "workspace.mounted", ...mount }]);
    if (failure) log.append([failedSetup(key, failure), failure], thread);
    else log.append([{ type: "setup.finished", key, problem: null }]);
  };
  // The environment's tasks share one checkpoint, so that none takes another's files for the agent's.
  if (!mount && pendingSetup(log.state).some((other) => !other.mount && other.key !== key)) return commit();
  // A script that failed may have left files too, and a read that shows them takes no checkpoint.
  await checkpoints.take({ background, endsSetup: !mount, commit });
}

function failedSetup(key: string, failure: ReturnType<SetupTask["failure"]>): LogRecord {
  if (failure.type === "step.failed") return { type: "setup.finished", key, problem: failure.message, endsTurn: true };
  return { type: "setup.finished", key, problem: failure.error.message };
}
