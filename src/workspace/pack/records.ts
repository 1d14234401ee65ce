// The body of a pack: entries in path order, each file followed by its content.

import { Buffer } from "node:buffer";
import { ByteReader, type Chunks, CutShort, drain, Malformed, rechunk } from "../bytes.ts";
import { comparePaths, isName, isWithin, nameOf, parentOf, quote, ROOTS } from "../paths.ts";
import { decodeEntry, encodeEntry, type Entry, ENTRY_HEAD_BYTES, entryTailBytes } from "./entry.ts";
import { BLOCK_BYTES, bodyOf, encodeFrame, FRAME, readFrames, SIGNATURE } from "./frames.ts";

export interface PackRecord {
  entry: Entry;
  /** A file's bytes. They can be read once, and only until the next record is asked for. */
  content: Chunks;
}

export type Records = AsyncIterable<PackRecord> | Iterable<PackRecord>;

const LENGTH_BYTES = 4;

/** `records` are in path order, and include each one's parent folder. */
export async function* writePack(records: Records): AsyncGenerator<Uint8Array> {
  yield SIGNATURE;
  for await (const block of rechunk(writeBody(records), BLOCK_BYTES)) yield encodeFrame(FRAME.body, block);
  yield encodeFrame(FRAME.end, new Uint8Array());
}

async function* writeBody(records: Records): AsyncGenerator<Uint8Array> {
  for await (const { entry, content } of records) {
    yield encodeEntry(entry);
    if (entry.kind !== "file") continue;
    // No size comes first, because a file may shrink while it is read.
    for await (const piece of rechunk(content, BLOCK_BYTES)) {
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(piece.length);
      yield length;
      yield piece;
    }
  }
}

/** Reads one pack, and no further. It throws `Malformed` before it would yield a record that breaks the format. */
export function readPack(reader: ByteReader): AsyncGenerator<PackRecord> {
  return readBody(new ByteReader(bodyOf(readFrames(reader))));
}

export async function* readBody(body: ByteReader): AsyncGenerator<PackRecord> {
  let previous: Entry | undefined;
  while (!(await body.atEnd())) {
    const head = await body.read(ENTRY_HEAD_BYTES);
    const entry = decodeEntry(head, await body.read(entryTailBytes(head)));
    checkPlace(entry, previous);
    const content = entry.kind === "file" ? readContent(body) : [];
    yield { entry, content };
    await drain(content);
    previous = entry;
  }
}

/** A reader that stops early leaves the rest for the next. */
export function readContent(body: ByteReader): AsyncIterable<Buffer> {
  let more = true;
  let left = 0;
  return {
    async *[Symbol.asyncIterator]() {
      while (more || left > 0) {
        if (left === 0) {
          left = (await body.read(LENGTH_BYTES)).readUInt32BE();
          if (left > BLOCK_BYTES) throw new Malformed("a piece of a file is too long");
          more = left === BLOCK_BYTES;
          continue;
        }
        // A piece mostly lies in two frames, and to join its halves would copy every byte.
        const bytes = await body.readSome(left);
        if (!bytes) throw new CutShort();
        left -= bytes.length;
        yield bytes;
      }
    },
  };
}

/** Each entry lies in a folder of the same pack, so none can lead out of the roots, or through a link. */
function checkPlace({ path, kind }: Entry, previous: Entry | undefined): void {
  if (previous && comparePaths(previous.path, path) >= 0) throw new Malformed(`${quote(path)} is out of order`);
  if (ROOTS.includes(path)) {
    if (kind === "folder" || kind === "deleted") return;
    throw new Malformed(`the root ${quote(path)} is not a folder`);
  }
  const parent = parentOf(path);
  const open = previous && (previous.kind === "folder" ? previous.path : parentOf(previous.path));
  const inFolder = open !== undefined && isWithin(open, parent) && ROOTS.some((root) => isWithin(parent, root));
  if (!inFolder || !isName(nameOf(path))) throw new Malformed(`${quote(path)} is not in a folder of the pack`);
}
