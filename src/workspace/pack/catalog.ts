// What lets a reader find one path in a stored pack: index frames, a table of all frames, and the table's offset.

import { Buffer } from "node:buffer";
import type { Usage } from "../capacity.ts";
import { decodeEntry, encodeEntry, type Entry, ENTRY_HEAD_BYTES, entryTailBytes } from "./entry.ts";
import { FRAME, FRAME_HEAD_BYTES } from "./frames.ts";

export interface IndexEntry {
  entry: Entry;
  /** The entries, and the bytes of the body, that come before this one. */
  before: Usage;
  /** Of a file's content. Otherwise 0. */
  size: number;
  /** Of a file's content, in hex. Otherwise empty. */
  sha256: string;
}

/** Where a frame lies in its pack. */
export interface Extent {
  start: number;
  end: number;
}

export interface Table {
  total: Usage;
  body: Extent[];
  index: Extent[];
}

const NUMBER_BYTES = 6;
const SHA256_BYTES = 32;
export const END_FRAME_BYTES = FRAME_HEAD_BYTES + NUMBER_BYTES;

export function encodeNumbers(numbers: readonly number[]): Buffer {
  const bytes = Buffer.alloc(numbers.length * NUMBER_BYTES);
  numbers.forEach((number, at) => bytes.writeUIntBE(number, at * NUMBER_BYTES, NUMBER_BYTES));
  return bytes;
}

export function numberAt(bytes: Buffer, at: number): number {
  return bytes.readUIntBE(at * NUMBER_BYTES, NUMBER_BYTES);
}

export function encodeIndexEntry({ entry, before, size, sha256 }: IndexEntry): Buffer {
  const numbers = encodeNumbers([before.entries, before.bytes, size]);
  return Buffer.concat([encodeEntry(entry), numbers, Buffer.from(sha256, "hex")]);
}

export function decodeIndex(content: Buffer): IndexEntry[] {
  let position = 0;
  const take = (length: number): Buffer => content.subarray(position, (position += length));
  const found: IndexEntry[] = [];
  while (position < content.length) {
    const head = take(ENTRY_HEAD_BYTES);
    const entry = decodeEntry(head, take(entryTailBytes(head)));
    const numbers = take(3 * NUMBER_BYTES);
    const before = { entries: numberAt(numbers, 0), bytes: numberAt(numbers, 1) };
    const sha256 = entry.kind === "file" ? take(SHA256_BYTES).toString("hex") : "";
    found.push({ entry, before, size: numberAt(numbers, 2), sha256 });
  }
  return found;
}

/** `frames` are the type and the stored length of each frame after the signature. */
export function encodeTable(total: Usage, frames: readonly [number, number][]): Buffer {
  return encodeNumbers([total.entries, total.bytes, ...frames.flat()]);
}

export function decodeTable(content: Buffer, firstFrameAt: number): Table {
  const table: Table = { total: { entries: numberAt(content, 0), bytes: numberAt(content, 1) }, body: [], index: [] };
  for (let at = 2, start = firstFrameAt; at * NUMBER_BYTES < content.length; at += 2) {
    const end = start + numberAt(content, at + 1);
    table[numberAt(content, at) === FRAME.body ? "body" : "index"].push({ start, end });
    start = end;
  }
  return table;
}
