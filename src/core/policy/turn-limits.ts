import { LIMITS } from "../../limits.ts";
import type { RecordOf, SessionConfig } from "../log/records.ts";
import type { ThreadState } from "../log/state.ts";
import { finalFailure } from "./retry.ts";

/** The bound, if any, that forbids another model call in this turn. */
export function limitReached(config: SessionConfig, thread: ThreadState): RecordOf<"step.failed"> | null {
  const maxSteps = config.settings.limits?.max_steps ?? config.agent.belay.limits?.max_steps ?? LIMITS.defaultTurnSteps;
  if (thread.steps >= maxSteps) {
    const message = `The turn reached its limit of ${maxSteps} steps (belay.limits.max_steps). Send a message to go on.`;
    return finalFailure("tool_use_limit_reached_error", message);
  }
  if (thread.contextBytes > LIMITS.contextBytes) {
    const message = `The conversation has outgrown the limit of ${LIMITS.contextBytes} bytes. Go on in a new session.`;
    return finalFailure("model_request_failed_error", message);
  }
  if (thread.cutOffs >= LIMITS.cutOffReplies) {
    const message = `${thread.cutOffs} replies in a row hit the output limit. Raise max_output_tokens in BELAY_MODELS.`;
    return finalFailure("model_request_failed_error", message);
  }
  if (thread.failures >= LIMITS.stepTries) {
    return finalFailure("unknown_error", `The model call was cut off ${thread.failures} times in a row.`);
  }
  return null;
}
