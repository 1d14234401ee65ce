import { Buffer } from "node:buffer";
import { LIMITS } from "../../limits.ts";
import { Malformed } from "../bytes.ts";

/** What a pack says about one path. */
export interface Entry {
  kind: "file" | "folder" | "symlink" | "deleted";
  path: string;
  /** Permission bits. */
  mode: number;
  mtimeUs: number;
  /** A symlink's target, or a tag that a file shares with its hard links in the same pack. Otherwise empty. */
  link: string;
  /** The folder holds nothing from older packs. */
  emptied: boolean;
}

export const MODE_BITS = 0o7777;
export const ENTRY_HEAD_BYTES = 15;

/** By their stored numbers, from 1. */
const TYPES = [
  { kind: "file", emptied: false },
  { kind: "folder", emptied: false },
  { kind: "folder", emptied: true },
  { kind: "symlink", emptied: false },
  { kind: "deleted", emptied: false },
] as const;

export function newEntry(kind: Entry["kind"], path: string, rest: Partial<Entry> = {}): Entry {
  return { kind, path, mode: 0, mtimeUs: 0, link: "", emptied: false, ...rest };
}

/** Whether nothing that older packs have at or under the entry's path is left. */
export function hidesOlder(entry: Entry): boolean {
  return entry.kind !== "folder" || entry.emptied;
}

export function encodeEntry({ kind, path, mode, mtimeUs, link, emptied }: Entry): Buffer {
  const bytes = Buffer.alloc(ENTRY_HEAD_BYTES + path.length + link.length);
  bytes.writeUInt8(1 + TYPES.findIndex((type) => type.kind === kind && type.emptied === emptied));
  bytes.writeUInt16BE(mode, 1);
  // A time that no number holds exactly, some 285 years from 1970, becomes the nearest that one does.
  const time = Math.min(Math.max(mtimeUs, Number.MIN_SAFE_INTEGER), Number.MAX_SAFE_INTEGER);
  bytes.writeBigInt64BE(BigInt(time), 3);
  bytes.writeUInt16BE(path.length, 11);
  bytes.writeUInt16BE(link.length, 13);
  bytes.write(path + link, ENTRY_HEAD_BYTES, "latin1");
  return bytes;
}

/** How many bytes of an entry follow its head. */
export function entryTailBytes(head: Buffer): number {
  return head.readUInt16BE(11) + head.readUInt16BE(13);
}

export function decodeEntry(head: Buffer, tail: Buffer): Entry {
  const type = TYPES[head.readUInt8(0) - 1];
  const mode = head.readUInt16BE(1);
  const mtimeUs = Number(head.readBigInt64BE(3));
  const path = tail.toString("latin1", 0, head.readUInt16BE(11));
  const link = tail.toString("latin1", path.length);
  if (!type || mode > MODE_BITS || !Number.isSafeInteger(mtimeUs)) throw new Malformed("an entry is not valid");
  if (isTooLong(path, link)) throw new Malformed("a path is too long");
  return { kind: type.kind, path, mode, mtimeUs, link, emptied: type.emptied };
}

export function isTooLong(path: string, link: string): boolean {
  return Math.max("/".length + path.length, link.length) > LIMITS.pathBytes;
}
