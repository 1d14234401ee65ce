// npm run bench:kill: kills a real `belay dev` at random while it saves checkpoints, and counts what that costs.

import { once } from "node:events";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { storedEvents } from "../../cli/client/events.ts";
import { dealt, newSeed, seededRandom } from "../../cli/drill/random.ts";
import { judge, showSpread, spreadOf, type Verdict, verdictRows } from "../../cli/drill/verdict.ts";
import { table } from "../../cli/output/table.ts";
import { showDuration } from "../../cli/output/text.ts";
import { positiveInteger } from "../../cli/usage/client-command.ts";
import { type Rig, startRig, type Victim } from "./rig.ts";
import { type Aim, type Kill, strike } from "./strike.ts";

const RESUME_MS = 3000;
const LONG_CALL_RESUME_MS = 10_000;
/** Work that has stood still for this long is not going to resume. */
const STALL_MS = 90_000;

const VICTIMS: Victim[] = ["harness", "sandbox", "everything"];
const against = (aim: Aim) => VICTIMS.map((victim) => ({ victim, aim }));
const ROUND = (["any time", "in a restore", "after a request", "any time", "any time"] as const).flatMap(against);
/** Long calls are few because each takes half a minute. One that lives through a kill of the harness never stops. */
const LONG_CALLS = against("in a long call").filter(({ victim }) => victim !== "harness");
const KILLS_A_LONG_CALL = 50;

const options = new Command("npm run bench:kill --")
  .option("--checkpoints <count>", "acknowledged checkpoints, at least", positiveInteger, 10_000)
  .option("--kills <count>", "kills, at least", positiveInteger, 200)
  .option("--seed <number>", "aim the kills as an earlier run did", positiveInteger, newSeed())
  .parse()
  .opts<{ checkpoints: number; kills: number; seed: number }>();

/** Each round of the plan is shuffled by itself, so that a short run has every kind of kill too. */
async function killAtRandom(rig: Rig, kills: Kill[], signal: AbortSignal): Promise<void> {
  const random = seededRandom(options.seed);
  const plan = dealt(LONG_CALLS, Math.floor(options.kills / KILLS_A_LONG_CALL), random);
  const untilAcknowledged = async (count: number): Promise<void> => {
    while (rig.site.acknowledged.size < count) await once(rig.site, "acknowledged", { signal });
  };
  await untilAcknowledged(1);
  while (kills.length < options.kills) {
    for (const { victim, aim } of [...plan.splice(0, 1), ...dealt(ROUND, ROUND.length, random)]) {
      if (kills.length >= options.kills) break;
      signal.throwIfAborted();
      // Spreads the kills over the whole run, so that they also meet a long history.
      await untilAcknowledged((options.checkpoints * kills.length) / options.kills);
      kills.push(...(await strike(rig, victim, aim, random(), signal)));
      const { landed, resumeMs } = kills.at(-1) ?? {};
      const progress = `${kills.length} kills, ${rig.site.acknowledged.size} checkpoints`;
      console.error(`${progress}: ${victim}, landed: ${landed}, resumed in ${resumeMs} ms`);
    }
  }
  await untilAcknowledged(options.checkpoints);
}

/** Prints the figures, and returns the targets that were missed. */
function report(verdict: Verdict, kills: Kill[], effects: number): string[] {
  const count = (found: Kill[]) => VICTIMS.map((name) => `${found.filter((k) => k.victim === name).length} ${name}`);
  const tally = (found: Kill[]) => `${found.length} (${count(found).join(", ")})`;
  const landedIn = (place: Kill["landed"]) => kills.filter(({ landed }) => landed === place);
  const resume = (found: Kill[]) => showSpread(spreadOf(found.flatMap(({ resumeMs }) => resumeMs ?? [])));
  const usual = kills.filter(({ landed }) => landed !== "long call");
  const rows = [
    ...verdictRows(verdict),
    ["Outside effects", String(effects)],
    ["Kills", tally(kills)],
    ["Mid-checkpoint", tally(landedIn("checkpoint"))],
    ["Mid-restore", tally(landedIn("restore"))],
    ...VICTIMS.map((name) => [`Resume, ${name}`, resume(usual.filter(({ victim }) => victim === name))]),
    ["Resume, long call", resume(landedIn("long call"))],
    ["Run", `${showDuration(process.uptime())}, ${availableParallelism()} cores, load ${loadavg()[1]?.toFixed(1)}`],
  ];
  console.log(table(rows, Infinity).join("\n"));
  const slow = kills.filter((k) => (k.resumeMs ?? 0) > (k.landed === "long call" ? LONG_CALL_RESUME_MS : RESUME_MS));
  return [
    !verdict.passed && "Work was lost or repeated.",
    effects === 0 && "No outside effect was sent.",
    landedIn("checkpoint").length === 0 && "No kill landed in a checkpoint.",
    landedIn("restore").length === 0 && "No kill landed in a restore.",
    slow.length > 0 && `Work resumed too slowly after these kills: ${tally(slow)}.`,
  ].filter((miss) => miss !== false);
}

async function showLastEvents({ api, sessionId, server }: Rig): Promise<void> {
  const events = await Array.fromAsync(storedEvents(api, sessionId));
  console.error(server.output, ...events.slice(-10).map((event) => `\n${JSON.stringify(event)}`));
}

async function main(): Promise<string[]> {
  console.log(`Seed ${options.seed}`);
  await using rig = await startRig(seededRandom(-options.seed));
  const stop = new AbortController();
  const stall = setTimeout(() => stop.abort(`No work for ${showDuration(STALL_MS / 1000)}.`), STALL_MS).unref();
  rig.site.on("acknowledged", () => stall.refresh());
  process.on("SIGINT", () => stop.abort("Interrupted."));

  const kills: Kill[] = [];
  // A run that is cut short is still judged.
  await killAtRandom(rig, kills, stop.signal).catch((error) => {
    if (!stop.signal.aborted) throw error;
  });
  const cutShort = stop.signal.aborted ? [String(stop.signal.reason)] : [];
  const recovered = await Promise.race([rig.collect(), sleep(STALL_MS, null, { ref: false })]);
  if (recovered === null) {
    await showLastEvents(rig);
    return [...cutShort, "The work did not resume after the last kill."];
  }
  const { acknowledged, effects } = rig.site;
  const verdict = judge({ acknowledged: [...acknowledged], recovered, effects });
  return [...cutShort, ...report(verdict, kills, effects.length)];
}

const misses = await main();
console.log(misses.length === 0 ? "Passed." : `Failed. ${misses.join(" ")}`);
process.exitCode = misses.length === 0 ? 0 : 1;
