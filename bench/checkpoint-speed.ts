import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { projectPath } from "../cli/dev/project.ts";
import { bash, type Call, checksumIn, Rig, type ScriptedSession } from "./support/scripted-session.ts";
import { expectAtMost, rounded, summarize } from "./support/verdicts.ts";

const LEAST_FILES = 30_000;
const ARCHIVES = 5;
const EDITS_PER_ARCHIVE = 5;
const CHECKPOINTS = 1000;
const CALLS_PER_TURN = 100;
const RESTORES = 5;
const READS = 25;
const ROWS = 50;
const MOST_ROW_BYTES = 100_000;
const MOST_CHANGE_BYTES = 4000;
const SMALL_FILE_BYTES = 8192;
/** Names, types, modes, times and contents. */
const FINGERPRINT = "set -o pipefail; tar -C /workspace --sort=name --hard-dereference -c node_modules | cksum";

const run = promisify(execFile);
const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;
const read = (file_path: string): Call => ({ name: "read", input: { file_path } });
const write = (file_path: string, content: string): Call => ({ name: "write", input: { file_path, content } });
const edit = (file_path: string, old_string: string, new_string: string): Call => ({
  name: "edit",
  input: { file_path, old_string, new_string },
});

/** A session whose one checkpoint holds the `node_modules` of `source`, and its `/workspace` on this machine. */
async function sessionWith(rig: Rig, source: string): Promise<{ session: ScriptedSession; folder: string }> {
  const session = await rig.newSession();
  const folder = await session.folder();
  await run("cp", ["-aH", path.join(source, "node_modules"), folder]);
  // The caches of this project's own tests would make the tree differ from run to run.
  await run("rm", ["-rf", ...[".cache", ".vitest-cache"].map((name) => path.join(folder, "node_modules", name))]);
  await session.run(bash("true"));
  await run("sync", ["-f", folder]);
  return { session, folder };
}

/** `count` small source files from all over the tree, relative to `folder`. */
function pickFiles(folder: string, count: number): string[] {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name));
  const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  console.log(`The tree has ${files.length.toLocaleString("en-US")} files and ${rounded(bytes / 1e6)} MB.`);
  assert(files.length >= LEAST_FILES, `The tree must have ${LEAST_FILES} files.`);
  const small = files
    .filter((file) => statSync(file).size <= SMALL_FILE_BYTES && statSync(file).nlink === 1)
    .map((file) => path.relative(folder, file))
    .filter((file) => /^[\w@./-]+\.js$/.test(file))
    .sort();
  return Array.from({ length: count }, (_, at) => small[Math.floor((at * small.length) / count)] ?? []).flat();
}

/** How long `tar --zstd` takes. It then removes what `tar` made. */
async function tarMs(made: string, ...args: string[]): Promise<number> {
  const start = performance.now();
  await run("tar", ["--zstd", ...args]);
  const ms = performance.now() - start;
  await run("rm", ["-rf", made]);
  return ms;
}

export async function measureSaving(): Promise<void> {
  await using rig = await Rig.start();
  const { session, folder } = await sessionWith(rig, projectPath());
  const files = pickFiles(folder, ARCHIVES * EDITS_PER_ARCHIVE);
  const ms = { archive: [], shell: [], write: [], edit: [], read: [] } as Record<
    "archive" | "shell" | "write" | "edit" | "read",
    number[]
  >;
  const all = path.join(rig.belay.home, "all.tar.zst");
  const stored: number[] = [];
  for (const [at, file] of files.entries()) {
    if (at % EDITS_PER_ARCHIVE === 0) ms.archive.push(await tarMs(all, "-cf", all, "-C", folder, "."));
    const before = (await session.checkpoints()).length;
    ms.shell.push((await session.run(bash(`echo '// first mark' >> ${file}`))).ms);
    ms.edit.push((await session.run(edit(file, "// first mark", "// second mark"))).ms);
    ms.write.push((await session.run(write(`${file}.note`, `Note ${at}\n`))).ms);
    ms.read.push((await session.run(read(`${file}.note`))).ms);
    const added = (await session.checkpoints()).slice(before);
    assert.equal(added.length, 3, "Each change must make a checkpoint.");
    stored.push(...added.map(({ size_bytes }) => size_bytes));
  }
  const archive = summarize("tar + zstd", ms.archive, "ms");
  summarize("read, which takes no checkpoint", ms.read, "ms");
  const shell = summarize("shell", ms.shell, "ms");
  const written = summarize("write", ms.write, "ms");
  const edited = summarize("edit", ms.edit, "ms");
  summarize("stored for a change", stored, "bytes");
  expectAtMost("shell / tar + zstd", shell / archive, 0.03);
  expectAtMost("write / tar + zstd", written / archive, 1 / 50);
  expectAtMost("edit / tar + zstd", edited / archive, 1 / 50);
  expectAtMost("mean bytes stored for a change, merges included", meanOf(stored), MOST_CHANGE_BYTES);
}

/** Logs how long each pause was, to within its tick of 1 ms. */
const PAUSE_PROBE = `let last = performance.now(), gap = 0;
setInterval(() => { const now = performance.now(); gap = now - last; last = now; }, 1);
process.on("SIGCONT", () => console.log(Math.max(gap, performance.now() - last)));`;

export async function measureBesideServer(): Promise<void> {
  await using rig = await Rig.start();
  const { session, folder } = await sessionWith(rig, projectPath());
  const files = pickFiles(folder, READS);
  const timesOf = async (callFor: (file: string) => Call): Promise<number[]> => {
    const ms = [];
    for (const file of files) ms.push((await session.run(callFor(file))).ms);
    return ms;
  };
  await timesOf(read);
  const alone = summarize("read", await timesOf(read), "ms");
  const serve = "node node_modules/vite/bin/vite.js --port 5173 >/tmp/vite.log 2>&1 &";
  await session.run(
    bash(`echo hello >index.html; ${serve} until curl -sf localhost:5173; do sleep 0.1; done; sleep 2`),
  );
  expectAtMost("read beside Vite / alone", summarize("read beside Vite", await timesOf(read), "ms") / alone, 2);

  await session.run(bash(`node -e '${PAUSE_PROBE}' >/var/tmp/pauses & sleep 1`));
  summarize("shell beside Vite", await timesOf((file) => bash(`echo // >> ${file}`)), "ms");
  const pauses = readFileSync(path.join(folder, "../var/tmp/pauses"), "utf8").trim().split("\n").map(Number);
  summarize("writers paused for a small change", pauses, "ms");
}

const sqlite = (script: string): Call =>
  bash(`python3 -c 'import os, sqlite3; db = sqlite3.connect("app.db"); ${script}; db.commit()'`);

export async function measureDatabase(): Promise<void> {
  await using rig = await Rig.start();
  const session = await rig.newSession();
  const rows = "[(os.urandom(8).hex(), os.urandom(200)) for _ in range(200000)]";
  const schema = 'db.executescript("create table t(k, v); create index i on t(k)")';
  await session.run(sqlite(`${schema}; db.executemany("insert into t values(?, ?)", ${rows})`));
  console.log(`The database has ${rounded(statSync(path.join(await session.folder(), "app.db")).size / 1e6)} MB.`);
  const before = (await session.checkpoints()).length;
  const ms = [];
  for (let row = 1; row <= ROWS; row++) {
    const update = `"update t set k = hex(randomblob(8)), v = randomblob(200) where rowid = ${row * 3989}"`;
    ms.push((await session.run(sqlite(`db.execute(${update})`))).ms);
  }
  const stored = (await session.checkpoints()).slice(before).map(({ size_bytes }) => size_bytes);
  assert.equal(stored.length, ROWS, "Each change must make a checkpoint.");
  summarize("an update with its checkpoint", ms, "ms");
  summarize("stored for one changed row", stored, "bytes");
  expectAtMost("the most stored for one row", Math.max(...stored), MOST_ROW_BYTES);
}

/** Mostly rewrites and new files, and now and then a deletion by the shell. */
function changeOf(folder: string, file: string, at: number): Call {
  if (at % 50 === 0) return bash(`rm ${file}`);
  if (at % 10 !== 1) return write(`${file}.note`, `Note ${at}\n`);
  return write(file, `${readFileSync(path.join(folder, file), "utf8")}// changed\n`);
}

async function fingerprintOf(session: ScriptedSession): Promise<string> {
  return checksumIn((await session.run(bash(FINGERPRINT))).output);
}

export async function measureRestore(): Promise<void> {
  await using rig = await Rig.start();
  const { session: many, folder } = await sessionWith(rig, projectPath());
  const changes = pickFiles(folder, CHECKPOINTS).map((file, at) => changeOf(folder, file, at));
  const before = (await many.checkpoints()).length;
  while (changes.length > 0) await many.run(...changes.splice(0, CALLS_PER_TURN));
  const added = (await many.checkpoints()).slice(before);
  assert.equal(added.length, CHECKPOINTS, "Each change must make a checkpoint.");
  const stored = added.reduce((sum, { size_bytes }) => sum + size_bytes, 0);
  console.log(`${CHECKPOINTS} checkpoints stored ${rounded(stored / CHECKPOINTS)} bytes each, merges included.`);
  const { session: one } = await sessionWith(rig, folder);
  const fingerprint = await fingerprintOf(many);

  const [archive, unpacked] = ["all.tar.zst", "unpacked"].map((name) => path.join(rig.belay.home, name)) as [
    string,
    string,
  ];
  await run("tar", ["--zstd", "-cf", archive, "-C", folder, "."]);
  const unpackMs = [];
  const ms = new Map([many, one].map((session) => [session, [] as number[]]));
  for (let round = 0; round < RESTORES; round++) {
    mkdirSync(unpacked);
    await run("sync", ["-f", rig.belay.home]);
    unpackMs.push(await tarMs(unpacked, "-xf", archive, "-C", unpacked));
    for (const session of round % 2 ? [one, many] : [many, one]) {
      await session.killSandbox();
      await run("sync", ["-f", rig.belay.home]);
      ms.get(session)?.push((await session.run(read("node_modules/zod/package.json"))).ms);
    }
  }
  for (const session of [many, one]) assert.equal(await fingerprintOf(session), fingerprint);
  const afterMany = summarize(`restore after ${CHECKPOINTS} checkpoints`, ms.get(many) ?? [], "ms");
  const fromOne = summarize("restore from one", ms.get(one) ?? [], "ms");
  expectAtMost("ratio of restores", afterMany / fromOne, 1.5);
  expectAtMost("restore / unpacking with tar + zstd", fromOne / summarize("unpacking", unpackMs, "ms"), 4);
}
