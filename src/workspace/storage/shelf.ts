import { createHash } from "node:crypto";
import { StepFailed } from "../../core/ports/faults.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import { serial } from "../../core/serial.ts";
import { LIMITS } from "../../limits.ts";
import { randomToken } from "../../protocol/ids.ts";
import { NewerData } from "../../protocol/newer-data.ts";
import type { Database } from "../../storage/database.ts";
import { ByteReader, type Chunks, Malformed, tap } from "../bytes.ts";
import { FRAME, OtherFormat, PACK_VERSION, readFrames, SIGNATURE } from "../pack/frames.ts";
import { indexPack } from "../pack/indexing.ts";
import { mergePacks } from "../pack/merge.ts";
import { type PackRecord, readPack, writePack } from "../pack/records.ts";
import { askBucket, type Bucket, damaged, listKeys, PART_BYTES, readObject, writeObject } from "./bucket.ts";
import { Staging } from "./staging.ts";

const KEY_CHARS = 24;

/** Gives a `Malformed` from a stored layer the name of its object. */
export function blame({ key }: Layer, error: unknown): unknown {
  return error instanceof Malformed ? damaged(key, error.message) : error;
}

export interface ShelfParts {
  bucket: Bucket;
  database: Database;
  sessionId: string;
  /** Hears of each key before anything is stored under it, so that what no checkpoint comes to name can be freed. */
  onNewKey: (key: string) => void;
}

/** Where the layers of one session are kept. It reads a layer of any session, by its key. */
export class Shelf {
  readonly #bucket: Bucket;
  readonly #staging: Staging;
  readonly #prefix: string;
  readonly #onNewKey: ShelfParts["onNewKey"];
  readonly #inTurn = serial();

  constructor({ bucket, database, sessionId, onNewKey }: ShelfParts) {
    this.#onNewKey = onNewKey;
    this.#bucket = bucket;
    this.#staging = new Staging(database);
    this.#prefix = `sessions/${sessionId}/workspace/`;
  }

  /** Checks a pack, indexes it and stores it. A bad one throws `Malformed`, and nothing of it is kept. */
  async store(pack: Chunks): Promise<Layer> {
    const hash = createHash("sha256");
    const reader = new ByteReader(tap(indexPack(pack), (chunk) => hash.update(chunk)));
    try {
      const first = await reader.readUpTo(PART_BYTES);
      let place;
      if (first.length > LIMITS.stagedPackBytes) {
        place = { key: this.#newKey(), offset: 0 };
        await writeObject(this.#bucket, place.key, first, reader);
      } else {
        if (this.#staging.bytes + first.length > LIMITS.stagedBytes) await this.flush();
        place = this.#staging.add(first, () => this.#newKey());
      }
      return { ...place, size: reader.position, sha256: hash.digest("hex") };
    } finally {
      await reader.close();
    }
  }

  /** Stores one layer that does what `layers` do. See `mergePacks`. */
  merge(layers: readonly Layer[], lowestLayer: boolean): Promise<Layer> {
    const packs = layers.map((layer) => this.#records(layer));
    return this.store(writePack(mergePacks(packs, lowestLayer)));
  }

  /** A range of a layer's bytes, unchecked. */
  async *slice(layer: Layer, start: number, end: number): AsyncGenerator<Uint8Array> {
    const staged = this.#staging.find(layer);
    if (staged) yield staged.subarray(start, end);
    else yield* readObject(this.#bucket, layer.key, layer.offset + start, end - start);
  }

  /** A layer as a pack. No damaged frame is passed on, and the end only once the whole has proved sound. */
  async *open(layer: Layer): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    const reader = new ByteReader(tap(this.slice(layer, 0, layer.size), (chunk) => hash.update(chunk)));
    try {
      yield SIGNATURE;
      for await (const { type, head, payload } of readFrames(reader)) {
        if (type === FRAME.end && (!(await reader.atEnd()) || hash.digest("hex") !== layer.sha256)) {
          throw new Malformed("its SHA-256 does not match");
        }
        if (type === FRAME.body || type === FRAME.end) yield* [head, payload];
      }
    } catch (error) {
      if (error instanceof OtherFormat) await this.#refuseIfSound(layer, error.version);
      throw blame(layer, error);
    } finally {
      await reader.close();
    }
  }

  hasStaged(): boolean {
    return this.#staging.bytes > 0;
  }

  flush(): Promise<void> {
    return this.#inTurn(async () => {
      for (const key of this.#staging.seal()) {
        // A flush that was cut off may have written it, and R2 refuses quick writes to one key.
        await askBucket("write", key, async () => {
          return (await this.#bucket.head(key)) ?? this.#bucket.put(key, this.#staging.batch(key));
        });
        this.#staging.drop(key);
      }
    });
  }

  /** Frees layers that were only a step towards another. One that stays is wasted room, and no more. */
  async discard(layers: readonly Layer[]): Promise<void> {
    const keys = layers.filter(({ size }) => size > LIMITS.stagedPackBytes).map(({ key }) => key);
    if (keys.length > 0) await Promise.allSettled([this.#bucket.delete(keys)]);
  }

  free(keys: string[]): Promise<void> {
    return this.#inTurn(async () => {
      for (const key of keys) this.#staging.drop(key);
      if (keys.length > 0) await askBucket("delete", keys[0] ?? "", () => this.#bucket.delete(keys));
    });
  }

  ownKeys(): AsyncIterable<string[]> {
    return listKeys(this.#bucket, this.#prefix);
  }

  /** A newer pack must not pass for a damaged one, which would take the files back to an older checkpoint. */
  async #refuseIfSound(layer: Layer, version: number): Promise<void> {
    const hash = createHash("sha256");
    for await (const chunk of this.slice(layer, 0, layer.size)) hash.update(chunk);
    if (hash.digest("hex") !== layer.sha256) return;
    throw new StepFailed(new NewerData(`the pack ${layer.key}`, version, PACK_VERSION).message, { retryable: true });
  }

  #newKey(): string {
    const key = this.#prefix + randomToken(KEY_CHARS);
    this.#onNewKey(key);
    return key;
  }

  async *#records(layer: Layer): AsyncGenerator<PackRecord> {
    const reader = new ByteReader(this.open(layer));
    try {
      yield* readPack(reader);
    } finally {
      await reader.close();
    }
  }
}
