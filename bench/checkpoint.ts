import { parseArgs } from "node:util";
import { measureLarge } from "./checkpoint-large.ts";
import { measureBesideServer, measureDatabase, measureRestore, measureSaving } from "./checkpoint-speed.ts";

const PARTS = {
  save: measureSaving,
  server: measureBesideServer,
  database: measureDatabase,
  restore: measureRestore,
  large: measureLarge,
};

const { positionals } = parseArgs({ allowPositionals: true });
const names = positionals.length > 0 ? positionals : ["save", "server", "database", "restore"];
if (!names.every((name): name is keyof typeof PARTS => Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run bench:checkpoint -- [${Object.keys(PARTS).join("] [")}]`);
  process.exit(2);
}
for (const name of names) await PARTS[name]();
