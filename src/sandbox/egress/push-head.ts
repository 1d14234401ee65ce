// Reads the commands that come before a push's pack (gitprotocol-pack). It is stricter than any server, so that it
// never takes a push for something other than what the server would do.
import { Buffer } from "node:buffer";
import { isRefName, type Push, type RefUpdate } from "../../core/pushes.ts";
import { LIMITS } from "../../limits.ts";
import { ancestryIn } from "./ancestry.ts";

/** Its message completes "Belay cannot read this push: …". */
export class UnreadablePush extends Error {}

export interface PushHead {
  push: Push;
  /** What the client asks of the server, such as `report-status`. */
  capabilities: string[];
}

const COMMAND = /^([\da-f]{40}|[\da-f]{64}) ([\da-f]{40}|[\da-f]{64}) (.+)$/;
const SHALLOW = /^shallow ([\da-f]{40}|[\da-f]{64})\n?$/;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function malformed(): UnreadablePush {
  return new UnreadablePush("it is not in the form that git sends");
}

/** Takes no more chunks than it needs. */
class PacketReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #bytes = Buffer.alloc(LIMITS.pushHeadBytes);
  #filled = 0;
  #taken = 0;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Whether the body has that many more bytes. */
  async has(count: number): Promise<boolean> {
    if (this.#taken + count > this.#bytes.length) {
      throw new UnreadablePush(`it has over ${LIMITS.pushHeadBytes} bytes before its pack`);
    }
    while (this.#filled < this.#taken + count) {
      const next = await this.#chunks.next();
      if (next.done) return false;
      const fitting = next.value.subarray(0, this.#bytes.length - this.#filled);
      this.#bytes.set(fitting, this.#filled);
      this.#filled += fitting.length;
    }
    return true;
  }

  /** The packets up to the next flush. */
  async section(): Promise<string[]> {
    const packets: string[] = [];
    for (;;) {
      const prefix = await this.#take(4);
      if (prefix === "0000") return packets;
      const length = /^[\da-f]{4}$/.test(prefix) ? parseInt(prefix, 16) : 0;
      if (length <= 4) throw malformed();
      packets.push(await this.#take(length - 4));
    }
  }

  /** As much of the rest as there is room for. */
  async rest(): Promise<Buffer> {
    await this.has(this.#bytes.length - this.#taken).catch(() => undefined);
    return this.#bytes.subarray(this.#taken, this.#filled);
  }

  async #take(count: number): Promise<string> {
    if (!(await this.has(count))) throw malformed();
    this.#taken += count;
    try {
      return UTF8.decode(this.#bytes.subarray(this.#taken - count, this.#taken));
    } catch {
      throw new UnreadablePush("it has text that is not UTF-8");
    }
  }
}

function chomp(line: string): string {
  return line.replace(/\n$/, "");
}

function updateIn(line: string): RefUpdate {
  const [, from, to, ref] = COMMAND.exec(chomp(line)) ?? [];
  if (!from || !to || !ref || from.length !== to.length || !isRefName(ref)) throw malformed();
  const idOf = (id: string): string | null => (/^0+$/.test(id) ? null : id);
  return { ref, old: idOf(from), new: idOf(to) };
}

/** A signed push has its commands in its certificate, between the headers and the signature. */
function commandsIn(certificate: string[]): string[] {
  const start = certificate.indexOf("\n") + 1;
  const end = certificate.findIndex((line) => line.startsWith("-----BEGIN "));
  const outside = [...certificate.slice(0, start), ...certificate.slice(end + 1, -1)];
  const isPlain =
    certificate[0] === "certificate version 0.1\n" &&
    certificate.indexOf("push-cert-end\n") === certificate.length - 1 &&
    certificate.every((line) => /^[^\n\0]*\n$/.test(line)) &&
    start > 0 &&
    end >= start &&
    !outside.some((line) => /^(-----BEGIN |[\da-f]{40,64} )/i.test(line));
  if (!isPlain) throw malformed();
  return certificate.slice(start, end);
}

/** The commands do not say whether a push is forced. Only the commits in its pack can show that it is not. */
async function withForced(updates: RefUpdate[], reader: PacketReader): Promise<RefUpdate[]> {
  if (!updates.some((update) => update.old && update.new)) return updates;
  const descends = ancestryIn(await reader.rest());
  return updates.map((one) => (one.old && one.new && !descends(one.old, one.new) ? { ...one, forced: true } : one));
}

/** Throws `UnreadablePush`. It reads at most the start of the pack. */
export async function parsePushHead(chunks: AsyncIterable<Uint8Array>): Promise<PushHead> {
  const reader = new PacketReader(chunks);
  const packets = await reader.section();
  if (packets.length === 0 && !(await reader.has(1))) return { push: { updates: [] }, capabilities: [] };

  const [first = "", ...rest] = packets.slice(packets.findIndex((packet) => !SHALLOW.test(packet)));
  const [opening = "", asked = "", ...excess] = first.split("\0");
  const updates = (opening === "push-cert" ? commandsIn(rest) : [opening, ...rest]).map(updateIn);
  if (updates.length === 0 || excess.length > 0) throw malformed();
  const options = asked.includes("push-options") ? (await reader.section()).map(chomp) : [];

  const entries = [...updates.map(({ ref }) => ref), ...options];
  if (entries.length > LIMITS.pushEntries) {
    throw new UnreadablePush(`it has over ${LIMITS.pushEntries} refs and options, so push fewer at once`);
  }
  if (entries.some((entry) => entry.length > LIMITS.pushEntryChars)) {
    throw new UnreadablePush(`it has a ref or an option of over ${LIMITS.pushEntryChars} characters`);
  }
  const push = { updates: await withForced(updates, reader), ...(options.length > 0 && { options }) };
  return { push, capabilities: asked.trim().split(" ") };
}
