import { randomUUID } from "node:crypto";
import { type FileHandle, mkdtempDisposable, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createTarDecoder, type ParsedTarEntry } from "modern-tar";
import { LIMITS } from "../../src/limits.ts";

const CHUNK_BYTES = 256 * 1024;

/** A file with no name, so that nothing is left behind however the process ends. */
export async function scratchFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `belay-${randomUUID()}.tar`);
  const file = await open(path, "ax+", 0o600);
  await unlink(path);
  return file;
}

/** A private folder, which is removed with all that it holds. */
export function scratchFolder(): Promise<AsyncDisposable & { path: string }> {
  return mkdtempDisposable(join(tmpdir(), "belay-"));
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
    yield { ...entry, path: entry.header.name.replace(/^\.\//, "") };
    // The decoder reads ahead, and takes the cancelling of one body for that of the next, which then never ends.
    if (!entry.body.locked) await entry.body.pipeTo(new WritableStream());
  }
}
