import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { chmod, type FileHandle, mkdir, readlink, rename, rm, rmdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ParsedTarEntry } from "modern-tar";
import { messageOf } from "../../src/core/ports/faults.ts";
import { entriesOf } from "./archive.ts";
import { inspect } from "./folder.ts";
import { fileFingerprint, isExecutable, linkFingerprint } from "./manifest.ts";
import { ancestorsOf } from "./paths.ts";
import { type Change, conflictOf, refusalOf } from "./plan.ts";

async function fingerprintAt(target: string): Promise<string | undefined> {
  const stats = inspect(target);
  if (stats === undefined) return undefined;
  if (stats.isSymbolicLink()) return linkFingerprint(await readlink(target));
  return stats.isFile() ? fileFingerprint(createReadStream(target), stats.mode) : "other";
}

/** Whether a change is still to be made. Throws, with the reason, if it must not be. */
async function isDue(root: string, change: Change): Promise<boolean> {
  const refusal = refusalOf(change);
  if (refusal !== undefined) throw new Error(refusal);
  const blocked = ancestorsOf(change.path).some((folder) => inspect(join(root, folder))?.isDirectory() === false);
  if (blocked && change.after === undefined) return false;
  if (blocked) throw new Error("a link or a file is in the place of its folder");
  const current = await fingerprintAt(join(root, change.path));
  const conflict = conflictOf(change, current);
  if (conflict !== undefined) throw new Error(conflict);
  return current !== change.after;
}

async function remove(root: string, change: Change): Promise<void> {
  if (!(await isDue(root, change))) return;
  await rm(join(root, change.path));
  // As in git, a folder goes with its last file. One that holds anything refuses.
  for (const folder of ancestorsOf(change.path).reverse()) await rmdir(join(root, folder)).catch(() => {});
}

/** A file keeps the permissions that it has here. The session decides only whether it is executable. */
async function writeDraft(draft: string, target: string, { header, body }: ParsedTarEntry): Promise<void> {
  if (header.type === "symlink") return symlink(header.linkname ?? "", draft);
  const executable = isExecutable(header.mode ?? 0);
  const old = inspect(target);
  const fresh = executable ? 0o777 : 0o666;
  await writeFile(draft, body, { flag: "wx", mode: old?.isFile() ? 0o600 : fresh, flush: true });
  if (old?.isFile() !== true) return;
  const toggled = executable ? old.mode | ((old.mode & 0o444) >> 2) : old.mode & ~0o111;
  await chmod(draft, (executable === isExecutable(old.mode) ? old.mode : toggled) & 0o777);
}

async function replace(root: string, change: Change, entry: ParsedTarEntry): Promise<void> {
  if (!(await isDue(root, change))) return;
  const target = join(root, change.path);
  const draft = join(dirname(target), `.belay-${randomUUID()}`);
  await mkdir(dirname(target), { recursive: true });
  try {
    await writeDraft(draft, target, entry);
    if ((await fingerprintAt(draft)) !== change.after) throw new Error("the session's archive holds it twice");
    // Writing took time, in which the user may have saved the file.
    if (await isDue(root, change)) await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Makes each change that is safe, whole or not at all. Resolves to the others: why each was not made, by path. */
export async function writeBack(root: string, changes: Change[], tar: FileHandle): Promise<Map<string, string>> {
  const problems = new Map<string, string>();
  const attempt = (path: string, work: Promise<void>): Promise<unknown> =>
    work.catch((error: unknown) => problems.set(path, messageOf(error)));

  // Deletions go first, to make room where a file became a folder or the reverse.
  const writes = new Map<string, Change>();
  for (const change of changes) {
    if (change.after === undefined) await attempt(change.path, remove(root, change));
    else writes.set(change.path, change);
  }
  for await (const entry of entriesOf(tar)) {
    const change = writes.get(entry.path);
    if (change === undefined || (entry.header.type !== "file" && entry.header.type !== "symlink")) continue;
    writes.delete(entry.path);
    await attempt(entry.path, replace(root, change, entry));
  }
  return problems;
}
