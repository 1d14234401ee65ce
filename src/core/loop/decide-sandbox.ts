import { LIMITS } from "../../limits.ts";
import { isAtBound, isBehind, type SessionState, type ThreadState } from "../log/state.ts";
import { progressOf } from "../log/threads.ts";
import { finalFailure } from "../policy/retry.ts";
import type { SetupTask } from "../policy/setup.ts";
import { record, type Step, WAIT } from "./steps.ts";

/** What must happen before the sandbox is up to date and has run the setup tasks. Null if nothing. */
export function prepareSandbox(state: SessionState, [task]: SetupTask[]): Step | null {
  const { phase } = state.sandbox;
  if (phase === "off" || phase === "starting") return { type: "start_sandbox" };
  if (phase === "stopping") return { type: "stop_sandbox" };
  if (isBehind(state)) return { type: "restore_workspace" };
  return task ? { type: "set_up", task } : null;
}

/** A thread that sleeps, or waits for a provider or for its children, keeps no sandbox alive. */
function mayUseSandbox(thread: ThreadState): boolean {
  const { status, task } = thread;
  const [first] = thread.calls;
  // A subagent that has just been given work is not running yet.
  if (status === "idle") return task !== null && progressOf(thread) === "working";
  if (first?.kind === "sleep" || first?.kind === "delegate") return false;
  return status === "running" || first !== undefined;
}

/** What happens to the sandbox while the primary thread waits. */
export function restSandbox(state: SessionState, now: number): Step {
  const { phase, idleSince, unsaved, wanted, backgroundScannedAt, jobs, stoppedAtBound } = state.sandbox;
  if (phase === "off" || (state.archivedAt === null && state.threads.some(mayUseSandbox))) return WAIT;
  if (phase === "stopping") return { type: "stop_sandbox" };
  if (isAtBound(state)) {
    // The stop ends the processes, so it is tried once even if the files cannot be saved.
    if (!unsaved || !stoppedAtBound) return record({ type: "sandbox.stopping", atBound: true });
  } else if (jobs.length > 0 && state.archivedAt === null) return WAIT;
  const givesWay = state.archivedAt !== null || (wanted && backgroundScannedAt === null);
  const idleMs = givesWay ? 0 : state.config.environment.settings.idle_timeout_s * 1000;
  const stopAt = idleSince + (unsaved ? LIMITS.unsavedSandboxMs : idleMs);
  if (now < stopAt) return { type: "wait", until: stopAt };
  if (!unsaved) return record({ type: "sandbox.stopping" });
  const message =
    "The idle sandbox still could not be saved, and was ended. Changes since the last checkpoint are lost.";
  return { type: "abandon_sandbox", message, records: [finalFailure("unknown_error", message)] };
}
