// The outbox saves memory. The loop only waits for it: briefly, so that the model hears at once of a file that was
// refused, and for longer at the end of a turn, so that the next session finds what this one wrote.

import { LIMITS } from "../../limits.ts";
import { hasUnsavedMemory } from "../log/memory.ts";
import type { RecordOf } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";
import { record, type Step, type StepContext } from "./steps.ts";

const STILL_UNSAVED: RecordOf<"problem.reported"> = {
  type: "problem.reported",
  error: {
    type: "unknown_error",
    message: "Changes to memory have not reached their store yet. They are kept, and will be saved when it answers.",
    retry_status: { type: "retrying" },
  },
};

/** Null once there is nothing to wait for, or no time left. */
export function pauseForMemory(
  state: SessionState,
  now: number,
  patienceMs: number = LIMITS.memoryPauseMs,
): Step | null {
  const until = state.memory.waitingSince + patienceMs;
  return hasUnsavedMemory(state) && now < until ? { type: "await_memory", until } : null;
}

/** The step that ends the session's turn with `idle`, or the one that must come first. */
export function idleOnceSaved(
  state: SessionState,
  idle: RecordOf<"turn.idle">,
  isInterrupted: boolean,
  now: number,
): Step {
  if (!hasUnsavedMemory(state) || idle.stop === "requires_action") return record(idle);
  return (
    pauseForMemory(state, now, isInterrupted ? LIMITS.memoryPauseMs : LIMITS.memorySaveMs) ??
    record(STILL_UNSAVED, idle)
  );
}

/** Ends as soon as a change is saved. It is short, so that an interrupt or a message is soon seen. */
export async function awaitMemory({ log, clock, flushMemory }: StepContext, until: number): Promise<void> {
  const { saved } = log.state.memory;
  const done = new AbortController();
  const late = clock.sleep(Math.min(until - clock.now(), LIMITS.memoryPauseMs), done.signal).catch(() => undefined);
  const flushed = flushMemory().then(() => (log.state.memory.saved === saved ? late : undefined));
  await Promise.race([flushed, late]).finally(() => done.abort());
}
