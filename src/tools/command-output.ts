import { Buffer } from "node:buffer";
import { LIMITS } from "../limits.ts";
import type { SavedOutput } from "./saved-outputs.ts";
import { BODY_ROOM, headOf, type Room, tailOf } from "./text.ts";
import type { ToolContext } from "./tool.ts";

/** The end gets more room than the start, since that is where failures and summaries are. */
const HEAD_ROOM: Room = { bytes: Math.floor(BODY_ROOM.bytes / 4), lines: Math.floor(BODY_ROOM.lines / 4) };
const TAIL_ROOM: Room = { bytes: BODY_ROOM.bytes - HEAD_ROOM.bytes, lines: BODY_ROOM.lines - HEAD_ROOM.lines };
/** More than either end shows, so that a character that is split at its edge is never among what is shown. */
const KEPT_BYTES = BODY_ROOM.bytes + 4;

/** Takes any amount of a command's output in bounded memory: the two ends for the result, and the whole for a file. */
export class CommandOutput {
  readonly #context: ToolContext;
  readonly #live = new TextDecoder();
  #head = Buffer.alloc(0);
  #chunks: Uint8Array[] = [];
  #chunkBytes = 0;
  #size = 0;
  #saved: SavedOutput | undefined;

  constructor(context: ToolContext) {
    this.#context = context;
  }

  add(bytes: Uint8Array): void {
    const liveRoom = LIMITS.liveOutputBytes - this.#size;
    if (liveRoom > 0) this.#context.emit(this.#live.decode(bytes.subarray(0, liveRoom), { stream: true }));
    this.#size += bytes.length;
    this.#saved?.write(bytes);
    this.#chunks.push(bytes);
    this.#chunkBytes += bytes.length;
    if (this.#chunkBytes > 2 * KEPT_BYTES) this.#dropMiddle();
  }

  /** The text for the result. Nothing may be added after this. */
  async finish(): Promise<string> {
    if (this.#size <= LIMITS.liveOutputBytes) this.#context.emit(this.#live.decode());
    const recent = Buffer.concat(this.#chunks).toString();
    if (!this.#saved && headOf(recent, BODY_ROOM) === recent) return recent;

    const saved = this.#dropMiddle();
    saved.close();
    await this.#context.savedOutputs.prune();
    const gap = `[The middle of the output is left out. ${this.#whereabouts(saved)}]`;
    return [headOf(this.#head.toString(), HEAD_ROOM), gap, tailOf(recent, TAIL_ROOM)].join("\n");
  }

  #dropMiddle(): SavedOutput {
    const recent = Buffer.concat(this.#chunks);
    if (!this.#saved) {
      this.#head = recent.subarray(0, KEPT_BYTES);
      this.#saved = this.#context.savedOutputs.open();
      this.#saved.write(recent);
    }
    this.#chunks = [recent.subarray(-KEPT_BYTES)];
    this.#chunkBytes = Math.min(recent.length, KEPT_BYTES);
    return this.#saved;
  }

  #whereabouts({ path, size }: SavedOutput): string {
    if (size === 0) return `Its ${this.#size} bytes could not be saved: the disk may be full.`;
    const amount = size === this.#size ? `All ${size}` : `The first ${size} of ${this.#size}`;
    return `${amount} bytes are in ${path}, which you can read or grep.`;
  }
}
