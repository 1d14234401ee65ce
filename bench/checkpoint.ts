import { parseArgs } from "node:util";
import { measureLarge } from "./checkpoint-large.ts";
import { measureRestore, measureSaving } from "./checkpoint-speed.ts";

const PARTS = { save: measureSaving, restore: measureRestore, large: measureLarge };

const { positionals } = parseArgs({ allowPositionals: true });
const names = positionals.length > 0 ? positionals : ["save", "restore"];
if (!names.every((name): name is keyof typeof PARTS => Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run bench:checkpoint -- [${Object.keys(PARTS).join("] [")}]`);
  process.exit(2);
}
for (const name of names) await PARTS[name]();
