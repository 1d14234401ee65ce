import { expect, it } from "vitest";
import { runKills } from "../../bench/kill/run.ts";
import { IDLE_STOP, type Strike } from "../../bench/kill/strike.ts";
import { isUnderDocker } from "../support/server.ts";

const PLAN: Strike[] = [
  { victim: "sandbox", aim: "any time" },
  { victim: "harness", aim: "any time" },
  IDLE_STOP,
  { victim: "sandbox", aim: "after a request" },
  { victim: "everything", aim: "any time" },
];

// `npm run bench:kill` does the same on the local tier.
it.runIf(isUnderDocker)(
  "git, SQLite, npm, moving files, a mapping and a dev server come through kills whole in a container",
  { timeout: 300_000 },
  async ({ signal }) => {
    const { faults, kills, progress } = await runKills({
      tier: "container",
      seed: 1,
      plan: PLAN,
      kills: PLAN.length,
      checkpoints: 1,
      signal,
    });
    expect(faults).toEqual([]);
    expect(kills).toHaveLength(PLAN.length);
    // The first sandbox and the last, and three between them. The last kill may cut off a fourth.
    expect(progress.audits).toBeGreaterThanOrEqual(5);
  },
);
