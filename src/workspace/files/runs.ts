// Files come in any order and a pack is sorted, so they are stored in runs that fit in memory, which are merged.

import { StepFailed } from "../../core/ports/faults.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import { ApiError } from "../../protocol/errors.ts";
import { checkCapacity, WORKSPACE_CAPACITY } from "../capacity.ts";
import { type PackRecord, writePack } from "../pack/records.ts";
import { comparePaths } from "../paths.ts";
import type { Shelf } from "../storage/shelf.ts";
import { Tree } from "../storage/tree.ts";

export const RUN_BYTES = 8 * 2 ** 20;
/** A merge holds about 2 MiB of each layer. */
const RUNS_MERGED_AT_ONCE = 16;

export function inPathOrder(records: Iterable<PackRecord>): PackRecord[] {
  return [...records].sort((a, b) => comparePaths(a.entry.path, b.entry.path));
}

/** A workspace over its limit could not be restored, so no command could make room in it. */
async function refuseOverflow(tree: Tree): Promise<void> {
  const usage = { bytes: 0, entries: 0 };
  for (const { bytes, entries } of await tree.visibleUsage()) {
    usage.bytes += bytes;
    usage.entries += entries;
  }
  try {
    checkCapacity(usage, WORKSPACE_CAPACITY);
  } catch (error) {
    throw error instanceof StepFailed ? new ApiError(413, error.message) : error;
  }
}

export interface Runs {
  /** Those stored so far, oldest first. */
  readonly layers: readonly Layer[];
  /** `records` are in path order, and include each one's parent folder. */
  add(records: PackRecord[]): Promise<void>;
}

/** Stores the runs that `fill` adds as one layer that goes on top of `base`. If it fails, they are freed. */
export async function storeInRuns(
  shelf: Shelf,
  base: readonly Layer[],
  fill: (runs: Runs) => Promise<void>,
): Promise<Layer> {
  const layers: Layer[] = [];
  try {
    await fill({ layers, add: async (records) => void layers.push(await shelf.store(writePack(records))) });
    await refuseOverflow(await Tree.open(shelf, [...base, ...layers]));
    while (layers.length > 1) {
      const merged = await shelf.merge(layers.slice(0, RUNS_MERGED_AT_ONCE), false);
      await shelf.discard(layers.splice(0, RUNS_MERGED_AT_ONCE, merged));
    }
    return layers[0] ?? (await shelf.store(writePack([])));
  } catch (error) {
    await shelf.discard(layers);
    throw error;
  }
}
