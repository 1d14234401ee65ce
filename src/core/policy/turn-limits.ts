import { LIMITS } from "../../limits.ts";
import { rosterOf } from "../agent.ts";
import type { SessionConfig } from "../config.ts";
import type { Lapse, LogRecord } from "../log/records.ts";
import { type Cycle, cycleOf } from "../log/repeats.ts";
import type { ThreadState } from "../log/state.ts";
import { limitsOf } from "./budget.ts";
import { finalFailure } from "./retry.ts";

const LAPSES: Record<Lapse, string> = {
  empty: "The last was empty.",
  call_as_text: "The last had a tool call written as text. Check that the model's server parses its tool calls.",
  rejected: "The last was not in the form that the session asks for.",
};

/** What must be logged before another model call in this turn, if anything: the bound that ends it, or a warning. */
export function beforeModelCall(config: SessionConfig, thread: ThreadState): LogRecord | null {
  const subagent = rosterOf(config.agent)[thread.origin?.roster ?? -1];
  const ownSteps = subagent?.id === config.agent.id ? undefined : subagent?.limits?.max_steps;
  const maxSteps = Math.min(limitsOf(config).max_steps, ownSteps ?? Infinity);
  if (thread.steps >= maxSteps) {
    const message = `The turn reached its limit of ${maxSteps} steps. Raise belay.limits.max_steps, or send a message, to go on.`;
    return finalFailure("tool_use_limit_reached_error", message);
  }
  if (thread.unaskedTurns > LIMITS.jobTurns) {
    const message = `Jobs have started ${LIMITS.jobTurns} turns in a row, which is the limit. Send a message to go on.`;
    return finalFailure("unknown_error", message);
  }
  if (thread.cutOffs >= LIMITS.cutOffReplies) {
    const message = `${thread.cutOffs} replies in a row hit the output limit. Raise max_output_tokens in BELAY_MODELS.`;
    return finalFailure("model_request_failed_error", message);
  }
  const lapse = thread.lapses.at(-1);
  if (lapse && thread.lapses.length >= LIMITS.unusableReplies) {
    const message = `${thread.lapses.length} replies in a row had no answer and no tool call. ${LAPSES[lapse]}`;
    return finalFailure("model_request_failed_error", message);
  }
  if (thread.failures >= LIMITS.stepTries) {
    return finalFailure("unknown_error", `The model call was cut off ${thread.failures} times in a row.`);
  }
  const cycle = cycleOf(thread.recentSteps);
  if (cycle?.mustStop) {
    return finalFailure(
      "unknown_error",
      `The agent is stuck: ${describe(cycle)}, despite a warning. Send a message to go on.`,
    );
  }
  return cycle && !thread.recentSteps.warned ? { type: "turn.warned", text: warning(cycle) } : null;
}

function describe({ period, length }: Cycle): string {
  const pattern = period === 1 ? "" : `, in a cycle of ${period} steps`;
  return `its last ${length} steps made the same calls and got the same results${pattern}`;
}

function warning(cycle: Cycle): string {
  return (
    `[This turn seems stuck: ${describe(cycle)}. If that goes on, it will be stopped. Try another way, or say what ` +
    "blocks you. If you are waiting for something, wait for it inside one command.]"
  );
}
