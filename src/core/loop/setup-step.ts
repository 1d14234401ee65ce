import { LIMITS } from "../../limits.ts";
import { place } from "../log/places.ts";
import type { LogRecord } from "../log/records.ts";
import type { SetupTask } from "../policy/setup.ts";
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
  if (clock.now() - at > timeoutMs + LIMITS.sandboxStartMs) throw new SandboxLost("Its setup outlasted its timeout.");
  await log.sync();

  const input = { command: script, restart: true, timeout_ms: timeoutMs };
  const [poll] = await pollRunner(step, [
    { id: place(seq), thread: SETUP_SHELL, tool: "bash", input, offset: LIMITS.liveOutputBytes },
  ]);
  if (!poll?.result) return;
  const { content, isError, background } = poll.result;
  if (isError) {
    const error = task.failure(content.map((part) => (part.type === "text" ? part.text : "")).join(""));
    const finished: LogRecord = { type: "setup.finished", key, problem: error.message };
    return void log.append([finished, { type: "problem.reported", error }], thread);
  }
  const mounted: LogRecord[] = mount ? [{ type: "workspace.mounted", ...mount }] : [];
  const commit = (): void => void log.append([...mounted, { type: "setup.finished", key, problem: null }]);
  await checkpoints.take({ background, commit });
}
