// Reads the commits at the start of a push's pack (gitformat-pack), to tell a fast-forward from a forced push. Each id is
// computed here, so a pack that is forged or misread can only fail to show an ancestor.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { inflateSync } from "node:zlib";
import { LIMITS } from "../../limits.ts";

const HEADER_BYTES = 12;
const [COMMIT, TAG, OFFSET_DELTA, ID_DELTA] = [1, 4, 6, 7];

/** Every read past the end throws. */
class Cursor {
  readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  byte(): number {
    return this.bytes.readUInt8(this.at++);
  }

  take(count: number): Buffer {
    return this.bytes.subarray(this.at, (this.at += count));
  }

  /** A little-endian number with seven bits in each byte. The top bit says that more follow. */
  number(): number {
    for (let [value, scale] = [0, 1]; ; scale *= 0x80) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  }

  /** How far back an offset delta's base begins. */
  distance(): number {
    for (let value = 0; ; value = (value + 1) * 0x80) {
      const byte = this.byte();
      value += byte & 0x7f;
      if (byte < 0x80) return value;
    }
  }

  /** A little-endian number, of which only the bytes that `mask` names are there. */
  sparse(mask: number): number {
    return [0, 1, 2, 3].reduce((sum, place) => sum + (mask & (1 << place) ? this.byte() * 256 ** place : 0), 0);
  }

  inflate(maxOutputLength: number): Buffer {
    const inflated: unknown = inflateSync(this.bytes.subarray(this.at), { info: true, maxOutputLength });
    const { buffer, engine } = inflated as { buffer: Buffer; engine: { bytesWritten: number } };
    this.at += engine.bytesWritten;
    return buffer;
  }
}

/** A delta has the sizes of its base and its result, then instructions that insert bytes or copy them from the base. */
function patched(base: Buffer, delta: Cursor, mostBytes: number): Buffer {
  const [, resultBytes] = [delta.number(), delta.number()];
  const result = Buffer.alloc(Math.min(resultBytes, mostBytes));
  for (let filled = 0; filled < result.length;) {
    const code = delta.byte();
    const source = code < 0x80 ? delta.take(code) : base.subarray(delta.sparse(code & 0x0f));
    filled += source.copy(result, filled, 0, code < 0x80 ? code : delta.sparse((code >> 4) & 0x07) || 0x10000);
  }
  return result;
}

/** By their ids. Git puts commits and tags before all else, and each delta after its base. */
function commitsIn(start: Buffer, idChars: number): Map<string, Buffer> {
  const pack = new Cursor(start, HEADER_BYTES);
  const [byId, byOffset] = [new Map<string, Buffer>(), new Map<number, Buffer>()];
  try {
    for (let room: number = LIMITS.pushCommitBytes; room > 0;) {
      const offset = pack.at;
      const type = (pack.number() >> 4) & 0x07;
      let base: Buffer | undefined;
      if (type === OFFSET_DELTA) base = byOffset.get(offset - pack.distance());
      if (type === ID_DELTA) base = byId.get(pack.take(idChars / 2).toString("hex"));
      if (!base && type !== COMMIT && type !== TAG) break;
      const data = pack.inflate(room);
      const body = base ? patched(base, new Cursor(data), room) : data;
      room -= data.length + body.length;
      if (type === TAG) continue;
      const hash = createHash(idChars === 40 ? "sha1" : "sha256");
      byId.set(hash.update(`commit ${body.length}\0`).update(body).digest("hex"), body);
      byOffset.set(offset, body);
    }
  } catch {
    // Only the start of the pack is here, so it may end anywhere.
  }
  return byId;
}

/** Git reads parents only from the lines right after the tree's. */
function parentsOf(commit: Buffer | undefined): string[] {
  const [, lines = ""] = /^tree \w+\n((?:parent \w+\n)*)/.exec(commit?.toString("latin1") ?? "") ?? [];
  return lines.match(/[\da-f]{40,}/g) ?? [];
}

/** Tells whether the commits at the start of a pack lead from `tip` back to `ancestor`. */
export function ancestryIn(packStart: Buffer): (ancestor: string, tip: string) => boolean {
  let commits: Map<string, Buffer> | undefined;
  return (ancestor, tip) => {
    commits ??= commitsIn(packStart, tip.length);
    const reached = new Set([tip]);
    for (const id of reached) for (const parent of parentsOf(commits.get(id))) reached.add(parent);
    return reached.has(ancestor);
  };
}
