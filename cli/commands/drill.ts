import { showDuration } from "../../src/client/text.ts";
import type { Tier } from "../../src/core/config.ts";
import { DEMO_MODEL } from "../../src/models/names.ts";
import { createSession } from "../client/start.ts";
import { newSeed } from "../drill/random.ts";
import { discard } from "../drill/subject.ts";
import { type Evidence, judge, showSpread, spreadOf, verdictRows } from "../drill/verdict.ts";
import { type Kill, runWorkload } from "../drill/workload.ts";
import { table } from "../output/table.ts";
import type { Terminal } from "../output/terminal.ts";
import { type Context, EXIT } from "./context.ts";

interface DrillOptions {
  kills: number;
  seed?: number;
  tier?: Tier;
  environment?: string;
}

/** Prints the verdict, and returns the exit code. */
export function report(terminal: Terminal, evidence: Evidence, kills: Kill[], seed: number): number {
  const verdict = judge(evidence);
  const resume_ms = spreadOf(kills.map((kill) => kill.resume_ms));
  terminal.value({ type: "cli.drill", seed, ...verdict, kills, resume_ms });
  const rows = [["Kills", String(kills.length)], ...verdictRows(verdict), ["Time to resume", showSpread(resume_ms)]];
  for (const line of table(rows, Infinity)) terminal.line(line);
  if (verdict.passed) terminal.line("Passed: nothing that was acknowledged was lost or repeated.", "green");
  else terminal.line(`Failed. To run the same kills again, add --seed ${seed}.`, "red");
  return verdict.passed ? EXIT.ok : EXIT.failed;
}

export async function drill({ api, terminal }: Context, options: DrillOptions): Promise<number> {
  const { seed = newSeed(), environment, tier } = options;
  const sessionId = await createSession(api, { title: `Drill ${seed}`, model: DEMO_MODEL, environment, tier });
  terminal.note(`Drilling ${api.sdk.baseURL} with seed ${seed}, in session ${sessionId}`);

  const kills: Kill[] = [];
  const onKill = (kill: Kill): void => {
    const resumed = `Work resumed in ${showDuration(kill.resume_ms / 1000)}.`;
    terminal.note(`${kills.push(kill)}/${options.kills} Killed the ${kill.target}. ${resumed}`);
  };
  const stop = new AbortController();
  let interrupted = false;
  const onSignal = (): void => {
    interrupted = true;
    stop.abort();
  };
  process.on("SIGINT", onSignal);
  try {
    const evidence = await runWorkload(api, sessionId, { kills: options.kills, seed }, { stop, onKill });
    return report(terminal, evidence, kills, seed);
  } catch (error) {
    if (interrupted) return EXIT.interrupted;
    throw stop.signal.reason ?? error;
  } finally {
    stop.abort();
    await discard(api, sessionId).catch((error: unknown) => {
      terminal.note(`The session ${sessionId} could not be deleted: ${api.explain(error)}`, "yellow");
    });
    process.off("SIGINT", onSignal);
  }
}
