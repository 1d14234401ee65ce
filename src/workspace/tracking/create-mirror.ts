import { messageOf, SandboxLost, StepFailed } from "../../core/ports/faults.ts";
import type { CheckpointStep } from "../../core/ports/sandbox.ts";
import type { Pack } from "../../core/ports/workspace.ts";
import { serial } from "../../core/serial.ts";
import { LIMITS } from "../../limits.ts";
import { ByteReader, CutShort, Malformed } from "../bytes.ts";
import { checkCapacity } from "../capacity.ts";
import type { WorkspaceMirror } from "../mirror.ts";
import { writePack } from "../pack/records.ts";
import { applyPacks } from "./apply.ts";
import { changesBetween } from "./changes.ts";
import { EMPTY, type Manifest } from "./manifest.ts";
import { scanAll, scanTouched } from "./scan.ts";
import type { Volume } from "./volume.ts";

interface Checkpoint {
  manifest: Manifest;
  restored: boolean;
}

function asFault(error: unknown, verb: string): Error {
  if (error instanceof StepFailed || error instanceof SandboxLost) return error;
  const damaged = error instanceof Malformed;
  const reason = damaged ? `a pack is damaged: ${error.message}` : messageOf(error);
  const retryable = !damaged || error instanceof CutShort;
  return new StepFailed(`The workspace could not be ${verb}: ${reason}.`, { retryable, cause: error });
}

/** A mirror never learns which packs were committed. It remembers its latest few, and each step names the one that counts. */
export function createMirror(volume: Volume): WorkspaceMirror {
  /** Least recently used first. */
  const checkpoints = new Map<string, Checkpoint>();
  /** What the last pack found, which is where `touched` counts from. */
  let lastPacked: Manifest | undefined;
  const inTurn = serial();

  function remember(id: string, checkpoint: Checkpoint): void {
    checkpoints.delete(id);
    checkpoints.set(id, checkpoint);
    for (const old of [...checkpoints.keys()].slice(0, -LIMITS.rememberedCheckpoints)) checkpoints.delete(old);
  }

  function recall(id: string | null): Manifest {
    if (id === null) return EMPTY;
    const checkpoint = checkpoints.get(id);
    if (!checkpoint) throw new SandboxLost(`The sandbox does not know the checkpoint ${id}.`);
    remember(id, checkpoint);
    return checkpoint.manifest;
  }

  async function pack(step: CheckpointStep, touched: readonly string[] | undefined): Promise<Pack | null> {
    const base = recall(step.base);
    const quick = touched && base === lastPacked ? await scanTouched(volume, base, touched) : undefined;
    const manifest = quick ?? (await scanAll(volume, base));
    checkCapacity(manifest, volume.capacity);
    const packed = manifest === base ? null : await volume.spool(writePack(changesBetween(volume, base, manifest)));
    remember(step.id, { manifest, restored: false });
    lastPacked = manifest;
    return packed;
  }

  async function restore(step: CheckpointStep, packs: ByteReader): Promise<void> {
    // Applying the packs a second time would undo what was done since the first.
    if (checkpoints.get(step.id)?.restored) return;
    const base = recall(step.base);
    lastPacked = undefined;
    remember(step.id, { manifest: await applyPacks(volume, base, packs), restored: true });
  }

  function run<T>(verb: string, work: () => Promise<T>): Promise<T> {
    return inTurn(() => volume.use(work)).catch((error: unknown) => {
      throw asFault(error, verb);
    });
  }

  return {
    pack: (step, touched) => run("packed", () => pack(step, touched)),
    restore(step, packs) {
      const reader = new ByteReader(packs);
      return run("restored", () => restore(step, reader)).finally(() => reader.close());
    },
  };
}
