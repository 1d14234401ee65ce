// npm run bench -- [ROW...]: the figures of docs/reference/performance.md. It exits with 1 if a target is missed.

import { availableParallelism, cpus, loadavg } from "node:os";
import { measureIdle, measureRows } from "./rows/billing.ts";
import { measureCaps } from "./rows/caps.ts";
import { measureCrowd } from "./rows/crowd.ts";
import { measureHeap } from "./rows/heap.ts";
import { measureMessage, measureShell, measureWake } from "./rows/latency.ts";
import { measureMedia } from "./rows/media.ts";
import { measureSizes } from "./rows/sizes.ts";
import { measureSlowReader } from "./rows/slow-reader.ts";
import { measureStartUp } from "./rows/start-up.ts";
import { measureStart } from "./rows/start.ts";
import { measureSteps, profileSteps } from "./rows/steps.ts";

const ROWS = {
  steps: measureSteps,
  caps: measureCaps,
  rows: measureRows,
  shell: measureShell,
  message: measureMessage,
  wake: measureWake,
  crowd: measureCrowd,
  idle: measureIdle,
  start: measureStart,
  "start-up": measureStartUp,
  sizes: measureSizes,
  media: measureMedia,
  heap: measureHeap,
  "slow-reader": measureSlowReader,
};
const COMMANDS = { ...ROWS, profile: profileSteps };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ROWS);
if (!names.every((name): name is keyof typeof COMMANDS => Object.hasOwn(COMMANDS, name))) {
  console.error(`Usage: npm run bench -- [${Object.keys(COMMANDS).join("] [")}]`);
  process.exit(2);
}
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of names) {
  console.log(`\n# ${name} (load average ${loadavg()[0]?.toFixed(1)})`);
  await COMMANDS[name]();
}
