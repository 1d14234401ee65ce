import { LIMITS } from "../../limits.ts";
import { isBehind, type SessionState } from "../log/state.ts";
import { finalFailure } from "../policy/retry.ts";
import { record, type Step } from "./steps.ts";

/** What must happen before the sandbox can run a call. Null if it is ready. */
export function prepareSandbox(state: SessionState): Step | null {
  const { phase } = state.sandbox;
  if (phase === "off" || phase === "starting") return { type: "start_sandbox" };
  if (phase === "stopping") return { type: "stop_sandbox" };
  return isBehind(state) ? { type: "restore_workspace" } : null;
}

/** What happens to a sandbox that nothing is using. */
export function restSandbox(state: SessionState, now: number): Step {
  const { phase, idleSince, unsaved, wanted, backgroundScannedAt } = state.sandbox;
  if (phase === "off") return { type: "wait", until: null };
  if (phase === "stopping") return { type: "stop_sandbox" };
  const givesWay = state.archivedAt !== null || (wanted && backgroundScannedAt === null);
  const idleMs = givesWay ? 0 : state.config.environment.settings.idle_timeout_s * 1000;
  const stopAt = idleSince + (unsaved ? LIMITS.unsavedSandboxMs : idleMs);
  if (now < stopAt) return { type: "wait", until: stopAt };
  if (!unsaved) return record({ type: "sandbox.stopping" });
  const message =
    "The idle sandbox still could not be saved, and was ended. Changes since the last checkpoint are lost.";
  return { type: "abandon_sandbox", message, records: [finalFailure("unknown_error", message)] };
}
