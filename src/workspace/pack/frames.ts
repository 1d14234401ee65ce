// The outer layer of a pack: a signature, then frames that are compressed and checksummed one by one.
// `docs/workspace.md` describes the format.

import { Buffer } from "node:buffer";
import { constants, crc32, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { type ByteReader, Malformed } from "../bytes.ts";

const MAGIC = "BELAYPK";
/** Raise the version of the record `checkpoint.saved` with it, since reading one file skips the signature. */
export const PACK_VERSION = 1;
export const SIGNATURE = Buffer.from([...Buffer.from(MAGIC), PACK_VERSION]);

/** Either damage or the work of another build. Only the pack's SHA-256 can tell which. */
export class OtherFormat extends Malformed {
  readonly version: number;

  constructor(version: number) {
    super(`it has format ${version}, and this Belay reads format ${PACK_VERSION}`);
    this.version = version;
  }
}

export const FRAME = { body: 1, index: 2, table: 3, end: 4 } as const;
/** The most that a frame holds, and what every body frame but the last holds. */
export const BLOCK_BYTES = 2 ** 20;
export const FRAME_HEAD_BYTES = 13;

const CHECKSUM_AT = 9;
/** A frame that asks for a larger window is refused before anything is allocated for it. */
const WINDOW_LOG = 21;
/** Shorter content cannot gain from compression. */
const SHORTEST_COMPRESSED_BYTES = 32;

export interface Frame {
  type: number;
  /** The length of the content once it is decompressed. */
  length: number;
  head: Buffer;
  payload: Buffer;
}

function checksumOf(head: Buffer, payload: Uint8Array): number {
  const start = crc32(head.subarray(0, CHECKSUM_AT));
  // For an empty buffer, zlib may forget the starting value.
  return payload.length === 0 ? start : crc32(payload, start);
}

export function encodeFrame(type: number, content: Uint8Array): Buffer {
  const compressed = content.length < SHORTEST_COMPRESSED_BYTES ? content : zstdCompressSync(content);
  const payload = compressed.length < content.length ? compressed : content;
  const head = Buffer.alloc(FRAME_HEAD_BYTES);
  head.writeUInt8(type);
  head.writeUInt32BE(payload.length, 1);
  head.writeUInt32BE(content.length, 5);
  head.writeUInt32BE(checksumOf(head, payload), CHECKSUM_AT);
  return Buffer.concat([head, payload]);
}

export async function readFrame(reader: ByteReader): Promise<Frame> {
  const head = await reader.read(FRAME_HEAD_BYTES);
  const [type, stored, length] = [head.readUInt8(0), head.readUInt32BE(1), head.readUInt32BE(5)];
  if (type < FRAME.body || type > FRAME.end || stored > length || length > BLOCK_BYTES) {
    throw new Malformed("a frame's head is not valid");
  }
  const payload = await reader.read(stored);
  if (checksumOf(head, payload) !== head.readUInt32BE(CHECKSUM_AT)) throw new Malformed("a checksum does not match");
  return { type, length, head, payload };
}

export function contentOf({ payload, length }: Frame): Buffer {
  if (payload.length === length) return payload;
  try {
    const content = zstdDecompressSync(payload, {
      maxOutputLength: length,
      chunkSize: length + constants.Z_MIN_CHUNK,
      params: { [constants.ZSTD_d_windowLogMax]: WINDOW_LOG },
    });
    if (content.length === length) return content;
  } catch (cause) {
    throw new Malformed("a frame cannot be decompressed", { cause });
  }
  throw new Malformed("a frame is shorter than it says");
}

/** Reads one pack, up to and including its end frame, and no further. */
export async function* readFrames(reader: ByteReader): AsyncGenerator<Frame> {
  const signature = await reader.read(SIGNATURE.length);
  if (signature.toString("latin1", 0, MAGIC.length) !== MAGIC) throw new Malformed("it is not a pack");
  const version = signature.readUInt8(MAGIC.length);
  if (version !== PACK_VERSION) throw new OtherFormat(version);
  let frame: Frame;
  do {
    frame = await readFrame(reader);
    yield frame;
  } while (frame.type !== FRAME.end);
}

/** The content of the body frames among `frames`. */
export async function* bodyOf(frames: AsyncIterable<Frame>): AsyncGenerator<Buffer> {
  let ended = false;
  for await (const frame of frames) {
    if (frame.type !== FRAME.body) continue;
    if (ended) throw new Malformed("a short body frame is not the last");
    ended = frame.length < BLOCK_BYTES;
    yield contentOf(frame);
  }
}
