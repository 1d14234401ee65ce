// A review reads a deployment from D1 and does whatever is due. It keeps no state, so running early, twice or after a
// kill needs no special handling.

import { messageOf, nullIfMissing } from "../../core/errors.ts";
import { backoffMs } from "../../core/policy/retry.ts";
import { LIMITS } from "../../limits.ts";
import { logLine } from "../../logging.ts";
import { wasDeleted } from "../../store/deleted-sessions.ts";
import { retryOnConflict } from "../../store/once.ts";
import { loadResource, replaceResource } from "../../store/resources.ts";
import type { Statement } from "../../store/store.ts";
import { keyRevoked, liveKey } from "../runs/key.ts";
import { announceRun, announceStatus } from "./announcements.ts";
import { ended, isDue, isOpen, notStarted, type RunUpdate, started, takeSlot } from "./decide.ts";
import { pause } from "./definition.ts";
import type { SchedulePorts } from "./ports.ts";
import { addRun, type OpenRun, openRuns, putRun } from "./rows.ts";
import type { DeploymentRun, Schedule } from "./schemas.ts";

async function start(ports: SchedulePorts, at: RunUpdate, sessionId: string): Promise<RunUpdate> {
  const error = await ports.startRun({ ...at.deployment, agent: at.run.agent }, sessionId);
  return error ? notStarted(at, error, Date.now()) : started(at, Date.now());
}

/** Brings a run's record up to date with its session, which it starts if need be. Returns `at` if nothing is new. */
async function follow(ports: SchedulePorts, at: RunUpdate, isSlotDue: boolean): Promise<RunUpdate> {
  const sessionId = at.run.session_id ?? "";
  const isStarting = at.run.belay.status === "starting";
  // Ask the session first: an earlier try may have created it, from an agent that has been archived since.
  const progress = await ports.session(sessionId).reviewRun(isSlotDue).catch(nullIfMissing);
  if (!progress && isStarting && !(await wasDeleted(ports.store, sessionId))) return start(ports, at, sessionId);
  const begun = isStarting ? started(at, Date.now()) : at;
  if (progress?.status === "working" || progress?.status === "waiting") return begun;
  return ended(begun, progress ?? { status: "cancelled", message: "Its session was deleted." }, Date.now());
}

function giveUp(at: RunUpdate, error: unknown): RunUpdate {
  const message = `Its session was out of reach ${LIMITS.runMisses} times in a row: ${messageOf(error)}`;
  if (at.run.belay.status === "starting") return notStarted(at, { type: "unknown_error", message }, Date.now());
  return ended(at, { status: "failed", message }, Date.now());
}

/** Throws `WriteConflict` if a request changes the deployment meanwhile. */
async function reviewOnce(ports: SchedulePorts, id: string): Promise<number | null> {
  const { store } = ports;
  let { resource: deployment, revision } = await loadResource(store, "deployment", id);
  const wakes: number[] = [];
  const now = Date.now();

  async function commit(next: Schedule, ...also: Statement[]): Promise<void> {
    await store.transact([replaceResource(next, revision++), ...announceStatus(deployment, next), ...also]);
    deployment = next;
  }

  /** One session that cannot be reached must not hold up the schedule, or be asked for ever. */
  async function advance({ run, misses }: OpenRun): Promise<DeploymentRun> {
    const at = { deployment, run };
    const next = await follow(ports, at, isDue(deployment, now)).catch((error: unknown) => {
      logLine("warn", "A run is out of reach.", { run_id: run.id, session_id: run.session_id ?? undefined }, error);
      return misses + 1 < LIMITS.runMisses ? null : giveUp(at, error);
    });
    if (next === null) {
      await commit(deployment, putRun(run, misses + 1));
      wakes.push(Date.now() + backoffMs(misses, LIMITS.outboxBackoffMs, 0));
    } else if (next !== at || misses > 0) {
      await commit(next.deployment, putRun(next.run), ...announceRun(run, next.run));
    }
    return next?.run ?? run;
  }

  const { key_id } = deployment.belay;
  if (deployment.status === "active" && deployment.archived_at === null && !(await liveKey(store, key_id))) {
    await commit(pause(deployment, { type: "error", error: { type: "unknown_error" } }, keyRevoked(key_id), now));
  }
  const runs: DeploymentRun[] = [];
  for (const open of await openRuns(store, id)) runs.push(await advance(open));

  const slot = takeSlot(deployment, runs.filter(isOpen), now);
  if (slot) await commit(slot.deployment, ...addRun(slot.run));
  if (slot && isOpen(slot.run)) await advance({ run: slot.run, misses: 0 });

  if (deployment.belay.next_slot_at !== null) wakes.push(Date.parse(deployment.belay.next_slot_at));
  return wakes.length > 0 ? Math.min(...wakes) : null;
}

/** Returns when the next review is due, or null. A run that is going needs none: its session asks for one as it ends. */
export function review(ports: SchedulePorts, id: string): Promise<number | null> {
  // The request that scheduled this review may never have created the deployment.
  return retryOnConflict(() => reviewOnce(ports, id)).catch(nullIfMissing);
}
