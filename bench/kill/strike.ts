import { on, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMITS } from "../../src/limits.ts";
import { IDLE_TIMEOUT_S, type Rig, type Victim } from "./rig.ts";

/** When to kill. Chance alone would seldom hit any but the first. */
export type Aim = "any time" | "after a request" | "in a restore" | "in a long call" | "at an idle stop";

export interface Strike {
  /** With none, the sandbox is left to stop by itself. */
  victim: Victim | null;
  aim: Aim;
}

export const VICTIMS: Victim[] = ["harness", "sandbox", "everything"];
export const IDLE_STOP: Strike = { victim: null, aim: "at an idle stop" };

export interface Kill extends Pick<Strike, "victim"> {
  /** Where it was seen to land, which is not always where it was aimed. */
  landed: "checkpoint" | "restore" | "long call" | "elsewhere";
  /** From the server being ready to the first acknowledgement of a write made since. Null if a kill came first. */
  resumeMs: number | null;
}

const LONGEST_CALM_MS = 1000;
/** A call pauses for 30 ms after its request. */
const AFTER_REQUEST_MS = 30;
/** About how long it takes to end the programs and save their files. */
const STOP_MS = 200;

async function killNow(rig: Rig, victim: Victim, during?: "restore" | "long call"): Promise<Kill> {
  const { reports, saving } = rig.site;
  await rig.kill(victim);
  // Only if the sandbox has made no report from before the kill until after it.
  const phase = during ?? (saving ? "checkpoint" : "elsewhere");
  const landed = rig.site.reports === reports ? phase : "elsewhere";
  if (victim === "everything") await rig.server.restart();
  return { victim, landed, resumeMs: null };
}

/** Call it as soon as the server is ready. The local tier's sandboxes share this process's clock. */
async function untilResumed({ site }: Rig, signal: AbortSignal): Promise<number> {
  const readyAt = Date.now();
  for await (const [writtenAt] of on(site, "acknowledged", { signal })) if (writtenAt > readyAt) break;
  return Date.now() - readyAt;
}

/** Whether a new sandbox was caught with half of its files. */
async function catchRestore(rig: Rig, oldDisks: string[], signal: AbortSignal): Promise<boolean> {
  const { size } = rig.site.acknowledged;
  let disk: string | undefined;
  // One acknowledgement may still have been on its way from the old sandbox.
  while (rig.site.acknowledged.size <= size + 1) {
    disk ??= rig.disks().find((found) => !oldDisks.includes(found));
    if (disk !== undefined && rig.isHalfRestored(disk)) return true;
    await sleep(disk === undefined ? 20 : 2, undefined, { signal });
  }
  return false;
}

/** Ends the turn with the programs running, and starts another once the sandbox has stopped or `victim` is dead. */
async function stopWhenIdle(rig: Rig, victim: Victim | null, chance: number, signal: AbortSignal): Promise<Kill> {
  const since = new Date();
  await rig.endTurn(signal);
  if (victim === null) {
    while (!(await rig.hasStoppedIdle(since))) await sleep(50, undefined, { signal });
  } else {
    await sleep(IDLE_TIMEOUT_S * 1000 + chance * STOP_MS);
    await killNow(rig, victim);
  }
  const [resumeMs] = await Promise.all([untilResumed(rig, signal), rig.startTurn()]);
  return { victim, landed: "elsewhere", resumeMs };
}

/** Kills, and waits for the work to resume. To hit a restore takes two kills, since the first must cause it. */
export async function strike(rig: Rig, { victim, aim }: Strike, chance: number, signal: AbortSignal): Promise<Kill[]> {
  if (victim === null || aim === "at an idle stop") return [await stopWhenIdle(rig, victim, chance, signal)];
  const kills: Kill[] = [];
  let during: "restore" | "long call" | undefined;
  if (aim === "after a request") {
    await once(rig.site, "effect", { signal });
    await sleep(chance * AFTER_REQUEST_MS);
  } else if (aim === "in a long call") {
    rig.site.pauseSeconds = (5 * LIMITS.slowHeartbeatMs) / 1000;
    await once(rig.site, "began", { signal });
    // By then the heartbeat has slowed, and the kill falls anywhere between two beats.
    await sleep((1 + chance) * LIMITS.slowHeartbeatMs + LIMITS.heartbeatMs, undefined, { signal });
    during = "long call";
  } else {
    await sleep(chance * LONGEST_CALM_MS);
  }
  if (aim === "in a restore") {
    const oldDisks = rig.disks();
    kills.push(await killNow(rig, "sandbox"));
    if (await catchRestore(rig, oldDisks, signal)) during = "restore";
  }
  const kill = await killNow(rig, victim, during);
  return [...kills, { ...kill, resumeMs: await untilResumed(rig, signal) }];
}
