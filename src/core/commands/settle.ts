import type { Log } from "../log/log.ts";
import type { SessionState } from "../log/state.ts";
import { decide } from "../loop/decide.ts";

/**
 * Does the bookkeeping that follows from a request, so that the session's status is right when the client gets its
 * answer. No step is in flight on a thread that was resting `before` it, and all real work is left to the alarm.
 */
export function settle(log: Log, before: SessionState, now: number): void {
  const resting = before.threads.flatMap(({ status }, thread) => (status === "running" ? [] : [thread]));
  // The primary thread comes last, since its status follows from its children's.
  for (const thread of resting.reverse()) {
    for (let step = decide(log.state, thread, now); step.type === "record"; step = decide(log.state, thread, now)) {
      log.append(step.records, thread);
    }
  }
}
