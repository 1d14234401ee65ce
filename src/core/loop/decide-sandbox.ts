import { LIMITS } from "../../limits.ts";
import type { SessionState } from "../log/state.ts";
import { finalFailure } from "../policy/retry.ts";
import { record, type Step } from "./steps.ts";

/** What must happen before the sandbox can run a call. Null if it is ready. */
export function prepareSandbox(state: SessionState): Step | null {
  const { phase } = state.sandbox;
  if (phase === "off" || phase === "starting") return { type: "start_sandbox" };
  if (phase === "stopping") return finishStop(state);
  return isBehind(state) ? { type: "restore_workspace" } : null;
}

/** What happens to a sandbox that nothing is using. */
export function restSandbox(state: SessionState, now: number): Step {
  const { phase, idleSince, failedStops } = state.sandbox;
  if (phase === "off") return { type: "wait", until: null };
  if (phase === "stopping") return finishStop(state);
  if (failedStops >= LIMITS.stepTries) {
    const message = `The idle sandbox could not be saved in ${failedStops} tries. Changes since the last checkpoint are lost.`;
    return { type: "abandon_sandbox", message, records: [finalFailure("unknown_error", message)] };
  }
  const idleMs = state.archivedAt === null ? state.config.environment.settings.idle_timeout_s * 1000 : 0;
  const stopAt = idleSince + (failedStops > 0 ? Math.max(idleMs, LIMITS.longestBackoffMs) : idleMs);
  return now < stopAt ? { type: "wait", until: stopAt } : record({ type: "sandbox.stopping" });
}

/** A pack builds on the newest checkpoint, so a sandbox that may have changes first catches up with any uploads. */
function finishStop(state: SessionState): Step {
  return state.sandbox.used && isBehind(state) ? { type: "restore_workspace" } : { type: "stop_sandbox" };
}

function isBehind({ sandbox, workspace }: SessionState): boolean {
  return sandbox.base.checkpoint !== workspace.checkpoint;
}
