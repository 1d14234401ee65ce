import { rmSync } from "node:fs";
import { mkdir, open, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import type { CheckpointStep, Runner } from "../../src/core/ports/sandbox.ts";
import { serial } from "../../src/core/serial.ts";
import { LIMITS } from "../../src/limits.ts";
import { type Input, type PackOutcome, PENDING, RESTORED } from "../../src/sandbox/resident/wire.ts";

async function outcomeWithin<T>(job: Promise<T>, waitMs: number): Promise<T | typeof PENDING> {
  const late = Promise.withResolvers<typeof PENDING>();
  const timer = setTimeout(late.resolve, waitMs, PENDING);
  try {
    return await Promise.race([job, late.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Packs and restores by id, so that asking twice does the work once. A session moves one checkpoint at a time, so only
 * the newest transfer is kept, and what a killed object left behind goes when the next one begins.
 */
export class Transfers {
  readonly #runner: Runner;
  readonly #folder: string;
  #newest: { id: string; job?: Promise<unknown> } | undefined;
  /** Work on the files runs in order, so a file is never removed under the job that uses it. */
  readonly #inTurn = serial();

  constructor(runner: Runner, folder: string) {
    this.#runner = runner;
    this.#folder = folder;
  }

  pack({ transfer, step, waitMs }: Input<"pack">): Promise<unknown> {
    return this.#poll(transfer, waitMs, (file) => this.#pack(step, file));
  }

  async expect({ transfer }: Input<"expect">): Promise<void> {
    this.#begin(transfer);
    await mkdir(this.#folder, { recursive: true });
  }

  restore({ transfer, step, inline, waitMs }: Input<"restore">): Promise<unknown> {
    return this.#poll(transfer, waitMs, (file) => this.#restore(step, inline, file));
  }

  async release({ transfer }: Input<"release">): Promise<void> {
    rmSync(this.#fileOf(transfer), { force: true });
  }

  #poll(id: string, waitMs: number, work: (file: string) => Promise<unknown>): Promise<unknown> {
    const transfer = this.#begin(id);
    transfer.job ??= this.#inTurn(() => work(this.#fileOf(id)));
    return outcomeWithin(transfer.job, waitMs);
  }

  #begin(id: string): { job?: Promise<unknown> } {
    const last = this.#newest;
    if (last?.id === id) return last;
    if (last !== undefined) this.#inTurn(() => this.release({ transfer: last.id })).catch(() => {});
    this.#newest = { id };
    return this.#newest;
  }

  async #pack(step: CheckpointStep, file: string): Promise<PackOutcome> {
    const pack = await this.#runner.pack(step);
    if (pack === null) return null;
    if (pack.size <= LIMITS.inlinePackBytes) return { inline: (await buffer(pack.body)).toString("base64") };
    try {
      await mkdir(this.#folder, { recursive: true });
      await writeFile(file, pack.body);
      return { size: pack.size };
    } catch (error) {
      await rm(file, { force: true });
      throw error;
    }
  }

  async #restore(step: CheckpointStep, inline: string | undefined, file: string): Promise<typeof RESTORED> {
    if (inline !== undefined) {
      await this.#runner.restore(step, new Blob([Buffer.from(inline, "base64")]).stream());
      return RESTORED;
    }
    const handle = await open(file);
    try {
      await this.#runner.restore(step, ReadableStream.from<Uint8Array>(handle.createReadStream({ autoClose: false })));
      return RESTORED;
    } finally {
      await Promise.all([handle.close(), rm(file, { force: true })]);
    }
  }

  #fileOf(id: string): string {
    return path.join(this.#folder, id);
  }
}
