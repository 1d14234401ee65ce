import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createTarDecoder, type ParsedTarEntry } from "modern-tar";
import { LIMITS } from "../../src/limits.ts";
import { fileFingerprint, linkFingerprint, type Manifest } from "./manifest.ts";
import { parentOf, touchesGit } from "./paths.ts";

const CHUNK_BYTES = 256 * 1024;

/** A session's files, outside `.git`. All of it is the agent's work, so none of it is trusted. */
export interface Snapshot {
  manifest: Manifest;
  /** The text of each `.gitignore`, by its folder. */
  ignoreFiles: Map<string, string>;
}

/** A file with no name, so that nothing is left behind however the process ends. */
export async function scratchFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `belay-${randomUUID()}.tar`);
  const file = await open(path, "ax+", 0o600);
  await unlink(path);
  return file;
}

export async function* chunksOf(file: FileHandle): AsyncGenerator<Uint8Array> {
  for (let position = 0; ;) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Throws if the tar is cut short, which would otherwise look like files that the agent deleted. */
export async function* entriesOf(tar: FileHandle): AsyncGenerator<ParsedTarEntry & { path: string }> {
  let count = 0;
  for await (const entry of ReadableStream.from(chunksOf(tar)).pipeThrough(createTarDecoder({ strict: true }))) {
    if (++count > LIMITS.workspaceEntries) throw new Error(`The session has over ${LIMITS.workspaceEntries} files.`);
    const path = entry.header.name.replace(/^\.\//, "");
    if (!touchesGit(path)) yield { ...entry, path };
    if (!entry.body.locked) await entry.body.cancel();
  }
}

export async function scan(tar: FileHandle): Promise<Snapshot> {
  const manifest: Manifest = new Map();
  const ignoreFiles = new Map<string, string>();
  for await (const { path, header, body } of entriesOf(tar)) {
    if (header.type === "symlink") manifest.set(path, linkFingerprint(header.linkname ?? ""));
    if (header.type !== "file") continue;
    const isIgnoreFile = /(^|\/)\.gitignore$/.test(path) && header.size <= LIMITS.cliIgnoreFileBytes;
    const kept = isIgnoreFile ? await Array.fromAsync(body) : undefined;
    if (kept !== undefined) ignoreFiles.set(parentOf(path), Buffer.concat(kept).toString());
    manifest.set(path, await fileFingerprint(kept ?? body, header.mode ?? 0));
  }
  return { manifest, ignoreFiles };
}
