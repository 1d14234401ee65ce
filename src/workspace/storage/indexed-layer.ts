import type { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import type { Layer } from "../../core/ports/workspace.ts";
import { LIMITS } from "../../limits.ts";
import { ByteReader, type Chunks, CutShort, gather, Malformed, tap } from "../bytes.ts";
import type { Usage } from "../capacity.ts";
import { decodeIndex, decodeTable, END_FRAME_BYTES, type IndexEntry, numberAt, type Table } from "../pack/catalog.ts";
import { ENTRY_HEAD_BYTES } from "../pack/entry.ts";
import { BLOCK_BYTES, contentOf, FRAME, readFrame, SIGNATURE } from "../pack/frames.ts";
import { readContent } from "../pack/records.ts";
import { comparePaths, pathAfter, quote } from "../paths.ts";
import { blame, type Shelf } from "./shelf.ts";

const CACHED_INDEX_FRAMES = 4;
/** To read past this much costs less than a new request. */
const SKIPPED_BYTES = 4 * BLOCK_BYTES;

/** Finds paths in a stored layer, and reads files from it, without reading the rest. One caller at a time. */
export class IndexedLayer {
  readonly #shelf: Shelf;
  readonly #layer: Layer;
  /** The layer's last bytes, which are all of a small one. */
  readonly #tail: Buffer;
  #table: Table = { total: { bytes: 0, entries: 0 }, body: [], index: [] };
  readonly #index = new Map<number, IndexEntry[]>();
  /** The last path of each index frame that has been read. */
  readonly #lastPaths = new Map<number, string>();
  /** Files are mostly read in order, so one request serves many. */
  #body: { reader: ByteReader; start: number } | undefined;

  private constructor(shelf: Shelf, layer: Layer, tail: Buffer) {
    this.#shelf = shelf;
    this.#layer = layer;
    this.#tail = tail;
  }

  static async open(shelf: Shelf, layer: Layer): Promise<IndexedLayer> {
    const { size } = layer;
    const length = Math.min(size, LIMITS.stagedPackBytes);
    const endAt = size - END_FRAME_BYTES;
    try {
      const tail = await gather(shelf.slice(layer, size - length, size));
      if (tail.length < length) throw new CutShort();
      const opened = new IndexedLayer(shelf, layer, tail);
      const tableAt = numberAt(await opened.#frame(FRAME.end, endAt, size), 0);
      opened.#table = decodeTable(await opened.#frame(FRAME.table, tableAt, endAt), SIGNATURE.length);
      return opened;
    } catch (error) {
      throw blame(layer, error);
    }
  }

  get total(): Usage {
    return this.#table.total;
  }

  /** The first entry at `path` or after it. */
  async seek(path: string): Promise<IndexEntry | undefined> {
    let [low, high] = [0, this.#table.index.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (!this.#lastPaths.has(middle)) await this.#indexFrame(middle);
      if (comparePaths(this.#lastPaths.get(middle) ?? "", path) < 0) low = middle + 1;
      else high = middle;
    }
    const entries = await this.#indexFrame(low);
    for ([low, high] = [0, entries.length]; low < high;) {
      const middle = (low + high) >> 1;
      if (comparePaths(entries[middle]?.entry.path ?? "", path) < 0) low = middle + 1;
      else high = middle;
    }
    return entries[low];
  }

  /** How much of the layer an entry takes up, with all that it holds. */
  async span({ entry, before }: IndexEntry): Promise<Usage> {
    const after = (await this.seek(pathAfter(entry.path)))?.before ?? this.total;
    return { bytes: after.bytes - before.bytes, entries: after.entries - before.entries };
  }

  async *content({ entry, before, sha256 }: IndexEntry): AsyncGenerator<Uint8Array> {
    try {
      const body = await this.#bodyAt(before.bytes + ENTRY_HEAD_BYTES + entry.path.length + entry.link.length);
      const hash = createHash("sha256");
      yield* tap(readContent(body), (piece) => hash.update(piece));
      if (hash.digest("hex") !== sha256) throw new Malformed(`the SHA-256 of ${quote(entry.path)} does not match`);
    } catch (error) {
      throw blame(this.#layer, error);
    }
  }

  /** As `content`, with a request of its own, so that any number of files can be read at once. */
  async *alone(file: IndexEntry): AsyncGenerator<Uint8Array> {
    const twin = new IndexedLayer(this.#shelf, this.#layer, this.#tail);
    twin.#table = this.#table;
    try {
      yield* twin.content(file);
    } finally {
      await twin.close();
    }
  }

  async close(): Promise<void> {
    await this.#body?.reader.close();
    this.#body = undefined;
  }

  async #bodyAt(position: number): Promise<ByteReader> {
    const gap = this.#body ? position - this.#body.start - this.#body.reader.position : -1;
    if (!this.#body || gap < 0 || gap > SKIPPED_BYTES) {
      await this.close();
      const block = Math.floor(position / BLOCK_BYTES);
      this.#body = { reader: new ByteReader(this.#blocksFrom(block)), start: block * BLOCK_BYTES };
    }
    const { reader, start } = this.#body;
    await reader.skip(position - start - reader.position);
    return reader;
  }

  async *#blocksFrom(block: number): AsyncGenerator<Buffer> {
    const { body } = this.#table;
    const reader = new ByteReader(this.#slice(body[block]?.start ?? 0, body.at(-1)?.end ?? 0));
    try {
      for (let ended = false; !ended;) {
        const frame = await readFrame(reader);
        // Looking ahead lets a request end by itself, in place of being cancelled after its last byte.
        ended = await reader.atEnd();
        if (frame.type === FRAME.body) yield contentOf(frame);
      }
    } finally {
      await reader.close();
    }
  }

  async #indexFrame(number: number): Promise<IndexEntry[]> {
    const extent = this.#table.index[number];
    const cached = this.#index.get(number);
    if (cached || !extent) return cached ?? [];
    try {
      const entries = decodeIndex(await this.#frame(FRAME.index, extent.start, extent.end));
      this.#lastPaths.set(number, entries.at(-1)?.entry.path ?? "");
      this.#index.set(number, entries);
      for (const old of [...this.#index.keys()].slice(0, -CACHED_INDEX_FRAMES)) this.#index.delete(old);
      return entries;
    } catch (error) {
      throw blame(this.#layer, error);
    }
  }

  async #frame(type: number, start: number, end: number): Promise<Buffer> {
    const frame = await readFrame(new ByteReader([await gather(this.#slice(start, end))]));
    if (frame.type !== type) throw new Malformed("a frame is out of place");
    return contentOf(frame);
  }

  #slice(start: number, end: number): Chunks {
    const tailAt = this.#layer.size - this.#tail.length;
    if (start < tailAt) return this.#shelf.slice(this.#layer, start, end);
    return [this.#tail.subarray(start - tailAt, end - tailAt)];
  }
}
