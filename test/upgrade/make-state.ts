// `npm run fixture:state -- NAME [--force]`: kills a real `belay dev` amid its work, and keeps its state folder as
// states/NAME.tar.zst. Every key and secret in it is a dummy.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { constants, zstdCompressSync } from "node:zlib";
import { packTar } from "modern-tar";
import { projectPath } from "../../cli/dev/project.ts";
import { launchBelay } from "../support/server.ts";
import { startOutside } from "./outside.ts";
import { beginWork } from "./work.ts";

const MOST_BYTES = 400_000;

const { values, positionals } = parseArgs({ options: { force: { type: "boolean" } }, allowPositionals: true });
const [name = ""] = positionals;
const file = path.join(import.meta.dirname, "states", `${name}.tar.zst`);
if (!/^\w[\w.-]*$/.test(name)) quit("Usage: npm run fixture:state -- NAME [--force]");
if (existsSync(file) && !values.force)
  quit(`${file} exists. --force replaces it, which is for an unreleased one only.`);

function quit(problem: string) {
  console.error(problem);
  process.exit(1);
}

function filesIn(home: string) {
  const entries = readdirSync(path.join(home, ".belay"), { recursive: true, withFileTypes: true });
  // SQLite rebuilds its shared memory from the write-ahead log.
  const kept = entries.filter((entry) => entry.isFile() && !/-shm$|^server\.lock/.test(entry.name));
  const paths = kept.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((found) => [path.relative(home, found), readFileSync(found)]));
}

await using outside = await startOutside({ holding: true });
const belay = await launchBelay({ tier: "isolate", settings: outside.settings });
try {
  const facts = await beginWork(belay, outside);
  await belay.kill();
  assert(Date.now() < Date.parse(facts.slot), "The schedule ran before the kill. Try again.");
  assert.deepEqual(outside.model.refusals, []);

  const files = { ...filesIn(belay.home), "facts.json": Buffer.from(JSON.stringify(facts, null, 2)) };
  for (const [inside, bytes] of Object.entries(files)) {
    const found = [belay.home, projectPath(), `${homedir()}/`].find((local) => bytes.includes(local));
    assert(!found, `${inside} holds the path ${found}.`);
  }
  const members = Object.entries(files).map(([inside, body]) => ({
    header: { name: inside, size: body.length },
    body,
  }));
  const archive = zstdCompressSync(await packTar(members), { params: { [constants.ZSTD_c_compressionLevel]: 19 } });
  assert(archive.length <= MOST_BYTES, `The state takes ${archive.length} bytes.`);

  console.log(`Waiting until ${facts.slot}, so that whoever opens the state finds a missed slot.`);
  await sleep(Date.parse(facts.slot) - Date.now());
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, archive);
  console.log(`Wrote ${path.relative(projectPath(), file)}, of ${archive.length} bytes.`);
} finally {
  await belay.close();
}
