import type { Log } from "../log/log.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { decide } from "../loop/decide.ts";

/**
 * Does the bookkeeping that follows from a request, so that the session's status is right when the client gets its
 * answer. No step is in flight on a resting thread, and all real work is left to the alarm.
 */
export function settle(log: Log, now: number): void {
  for (;;) {
    const step = decide(log.state, PRIMARY_THREAD, now);
    if (step.type !== "record") return;
    log.append(step.records);
  }
}
