import { LIMITS } from "../../limits.ts";
import type { Log } from "../log/log.ts";

/**
 * Takes the time since the object's death off its active time. Call it when the object starts, before anything else is
 * appended. `alarmAt` is the stored time of the earliest task. An active session always has a heartbeat, so the object
 * was alive one heartbeat before that time, even if a quiet command had kept the log still for hours.
 */
export function discountDowntime(log: Log, alarmAt: number | null, now: number): void {
  if (log.isEmpty || log.state.deleted || log.state.copying || log.state.runningSince === null) return;
  const aliveAt = Math.max(log.state.at, (alarmAt ?? 0) - LIMITS.slowHeartbeatMs);
  if (aliveAt < now) log.append([{ type: "session.restarted", downMs: now - aliveAt }]);
}
