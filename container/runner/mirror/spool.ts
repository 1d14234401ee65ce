import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { Pack } from "../../../src/core/ports/workspace.ts";
import { ByteReader, toStream } from "../../../src/workspace/bytes.ts";

const PIECE_BYTES = 2 ** 20;

async function* readBack(file: FileHandle, size: number): AsyncGenerator<Uint8Array> {
  try {
    for (let position = 0; position < size; position += PIECE_BYTES) {
      const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(PIECE_BYTES), position });
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** Holds a small pack in memory, and a large one in a file without a name, so that nothing is ever left behind. */
export class Spool {
  readonly #folder: string;
  #latest: FileHandle | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async hold(pack: AsyncIterable<Uint8Array>): Promise<Pack> {
    const reader = new ByteReader(pack);
    try {
      const start = await reader.readUpTo(PIECE_BYTES);
      if (await reader.atEnd()) return { size: start.length, body: toStream([start]) };
      const file = await this.#newFile();
      for (let piece: Buffer | undefined = start; piece; piece = await reader.readSome()) await file.writeFile(piece);
      return { size: reader.position, body: toStream(readBack(file, reader.position)) };
    } catch (error) {
      await this.#latest?.close();
      throw error;
    } finally {
      await reader.close();
    }
  }

  async #newFile(): Promise<FileHandle> {
    // A session takes one checkpoint at a time, so an earlier pack that is still unread was lost.
    await this.#latest?.close();
    await mkdir(this.#folder, { recursive: true });
    const path = join(this.#folder, `pack-${randomUUID()}`);
    this.#latest = await open(path, "wx+", 0o600);
    await unlink(path);
    return this.#latest;
  }
}
