import { readdirSync, readFileSync } from "node:fs";
import { family } from "../../test/support/server.ts";
import { bundleOf, startScript } from "../support/contenders.ts";
import { expectAtMost, median, rounded, summarize } from "../support/verdicts.ts";

const STARTS = 7;
const EMPTY = "export default { fetch: () => new Response() };";

/** The CPU time of all workerd's threads until it listens, by when it has compiled the script and run its top level. */
async function startCpuMs(script: string): Promise<number> {
  await using _ = await startScript(script);
  const threads = family(process.pid)
    .filter(({ command }) => command === "workerd")
    .flatMap(({ pid }) => readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}/schedstat`));
  return threads.reduce((sum, file) => sum + parseInt(readFileSync(file, "utf8")) / 1e6, 0);
}

export async function measureStartUp(): Promise<void> {
  const script = await bundleOf("src/worker.ts");
  const empty: number[] = [];
  const full: number[] = [];
  for (let start = 0; start < STARTS; start++) {
    empty.push(await startCpuMs(EMPTY));
    full.push(await startCpuMs(script));
  }
  console.log(`The bundle has ${rounded(Buffer.byteLength(script) / 1e6)} MB.`);
  summarize("workerd with an empty Worker", empty, "ms of CPU");
  summarize("workerd with Belay", full, "ms of CPU");
  expectAtMost("ms of CPU that Belay adds", median(full) - median(empty), 250);
}
