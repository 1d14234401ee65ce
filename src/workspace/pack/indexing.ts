import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { LIMITS } from "../../limits.ts";
import { ByteReader, type Chunks, Malformed } from "../bytes.ts";
import { checkCapacity, WORKSPACE_CAPACITY } from "../capacity.ts";
import { encodeIndexEntry, encodeNumbers, encodeTable, type IndexEntry } from "./catalog.ts";
import { bodyOf, encodeFrame, FRAME, type Frame, readFrames, SIGNATURE } from "./frames.ts";
import { readBody } from "./records.ts";

/** An index frame ends once it holds this much. */
const INDEX_BYTES = 128 * 1024;

/** Lays out the frames of a stored pack. */
class Layout {
  /** Bytes that are ready to be passed on. */
  readonly ready: Uint8Array[] = [SIGNATURE];
  readonly #frames: [type: number, length: number][] = [];
  #index: Buffer[] = [];
  #indexBytes = 0;

  addFrame(type: number, ...pieces: Buffer[]): void {
    this.ready.push(...pieces);
    this.#frames.push([type, pieces.reduce((sum, { length }) => sum + length, 0)]);
  }

  addEntry(entry: IndexEntry): void {
    const bytes = encodeIndexEntry(entry);
    this.#index.push(bytes);
    this.#indexBytes += bytes.length;
    if (this.#indexBytes >= INDEX_BYTES) this.#endIndexFrame();
  }

  finish(total: IndexEntry["before"]): void {
    if (this.#indexBytes > 0) this.#endIndexFrame();
    const tableAt = this.#frames.reduce((sum, [, length]) => sum + length, SIGNATURE.length);
    this.ready.push(encodeFrame(FRAME.table, encodeTable(total, this.#frames)));
    this.ready.push(encodeFrame(FRAME.end, encodeNumbers([tableAt])));
  }

  #endIndexFrame(): void {
    this.addFrame(FRAME.index, encodeFrame(FRAME.index, Buffer.concat(this.#index)));
    this.#index = [];
    this.#indexBytes = 0;
  }
}

/** Body frames go into the stored pack as they came, so nothing is compressed twice. */
async function* copyFrames(source: ByteReader, layout: Layout): AsyncGenerator<Frame> {
  for await (const frame of readFrames(source)) {
    if (frame.type === FRAME.body) layout.addFrame(frame.type, frame.head, frame.payload);
    else if (frame.type !== FRAME.end) throw new Malformed("it brings an index of its own");
    yield frame;
  }
  if (!(await source.atEnd())) throw new Malformed("bytes follow its end");
}

/** Checks every byte of an untrusted pack, and yields it with an index. It ends only if the whole pack is sound. */
export async function* indexPack(pack: Chunks): AsyncGenerator<Uint8Array> {
  const source = new ByteReader(pack);
  const layout = new Layout();
  const body = new ByteReader(bodyOf(copyFrames(source, layout)));
  const usage = { bytes: 0, entries: 0 };
  let before = { bytes: 0, entries: 0 };
  try {
    for await (const { entry, content } of readBody(body)) {
      const hash = entry.kind === "file" ? createHash("sha256") : undefined;
      let size = 0;
      for await (const piece of content) {
        hash?.update(piece);
        size += piece.length;
        usage.bytes += piece.length;
        checkCapacity(usage, WORKSPACE_CAPACITY);
        if (layout.ready.length > 0) yield* layout.ready.splice(0);
      }
      layout.addEntry({ entry, before, size, sha256: hash?.digest("hex") ?? "" });
      before = { bytes: body.position, entries: before.entries + 1 };
      if (entry.kind !== "deleted") usage.entries++;
      checkCapacity(usage, WORKSPACE_CAPACITY);
      if (before.entries - usage.entries > LIMITS.packDeletions) throw new Malformed("it has too many deletions");
      if (before.bytes - usage.bytes > LIMITS.packNamesBytes) throw new Malformed("its names take too much room");
      if (layout.ready.length > 0) yield* layout.ready.splice(0);
    }
    layout.finish(before);
    yield* layout.ready;
  } finally {
    await source.close();
  }
}
