import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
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
const MOST_OVERHEAD_BYTES = 4000;
const SMALL_FILE_BYTES = 8192;
/** Names, types, modes, times and contents. */
const FINGERPRINT = "set -o pipefail; tar -C /workspace --sort=name --hard-dereference -c node_modules | cksum";

const run = promisify(execFile);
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
  await run("cp", ["-a", path.join(source, "node_modules"), folder]);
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

async function archiveMs(folder: string, archive: string): Promise<number> {
  const start = performance.now();
  await run("tar", ["--zstd", "-cf", archive, "-C", folder, "."]);
  const ms = performance.now() - start;
  await run("rm", [archive]);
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
  const overheads: number[] = [];
  for (const [at, file] of files.entries()) {
    if (at % EDITS_PER_ARCHIVE === 0)
      ms.archive.push(await archiveMs(folder, path.join(rig.belay.home, "all.tar.zst")));
    const before = (await session.checkpoints()).length;
    ms.shell.push((await session.run(bash(`echo '// first mark' >> ${file}`))).ms);
    ms.edit.push((await session.run(edit(file, "// first mark", "// second mark"))).ms);
    ms.write.push((await session.run(write(`${file}.note`, `Note ${at}\n`))).ms);
    ms.read.push((await session.run(read(`${file}.note`))).ms);
    const added = (await session.checkpoints()).slice(before);
    assert.equal(added.length, 3, "Each change must make a checkpoint.");
    const changed = [file, file, `${file}.note`].map((name) => statSync(path.join(folder, name)).size);
    overheads.push(...added.map(({ size_bytes }, step) => size_bytes - (changed[step] ?? NaN)));
  }
  const archive = summarize("tar + zstd", ms.archive, "ms");
  summarize("read, which takes no checkpoint", ms.read, "ms");
  const shell = summarize("shell", ms.shell, "ms");
  const written = summarize("write", ms.write, "ms");
  const edited = summarize("edit", ms.edit, "ms");
  summarize("stored beyond the changed file's size", overheads, "bytes");
  const over = overheads.filter((bytes) => bytes > MOST_OVERHEAD_BYTES).length;
  console.log(
    `${over} of ${overheads.length} stored over ${MOST_OVERHEAD_BYTES} bytes more, as one that merges layers does.`,
  );
  expectAtMost("shell / tar + zstd", shell / archive, 1 / 10);
  expectAtMost("write / tar + zstd", written / archive, 1 / 50);
  expectAtMost("edit / tar + zstd", edited / archive, 1 / 50);
  const meanOverhead = overheads.reduce((sum, bytes) => sum + bytes) / overheads.length;
  expectAtMost("mean bytes stored beyond the file's size, merges included", meanOverhead, MOST_OVERHEAD_BYTES);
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

  const ms = new Map([many, one].map((session) => [session, [] as number[]]));
  for (let round = 0; round < RESTORES; round++) {
    for (const session of round % 2 ? [one, many] : [many, one]) {
      await session.killSandbox();
      await run("sync", ["-f", rig.belay.home]);
      ms.get(session)?.push((await session.run(read("node_modules/zod/package.json"))).ms);
    }
  }
  for (const session of [many, one]) assert.equal(await fingerprintOf(session), fingerprint);
  const afterMany = summarize(`restore after ${CHECKPOINTS} checkpoints`, ms.get(many) ?? [], "ms");
  expectAtMost("ratio of restores", afterMany / summarize("restore from one", ms.get(one) ?? [], "ms"), 1.5);
}
