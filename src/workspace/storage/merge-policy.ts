// Which layers to merge. Each answer is a count of layers to keep as they are; all above them become one.

import { LIMITS } from "../../limits.ts";
import type { Usage } from "../capacity.ts";

/**
 * The most layers that a checkpoint from a sandbox leaves. The rest are for uploads, which merge only among those: a
 * running sandbox is sent every layer that an upload rewrites, and would lose what its processes wrote since.
 */
export const SANDBOX_LAYERS = LIMITS.checkpointLayers - 8;

/** To create a file takes a restore about as long as to write this much. */
const ENTRY_COST_BYTES = 16 * 1024;
/** A restore may spend this share of its useful work, and this much more, on what a newer layer then replaces. */
const WASTE_SHARE = 0.25;
const WASTE_BYTES = 8 * 2 ** 20;

function costOf({ bytes, entries }: Usage): number {
  return bytes + entries * ENTRY_COST_BYTES;
}

/**
 * Keeps the count within `most`, and the first `least` layers untouched. It frees half of the room between them, and
 * goes on only through layers no larger than all above them, so a layer is rewritten when it at least doubles.
 */
export function keepForCount(sizes: readonly number[], least: number, most: number): number {
  if (sizes.length <= most) return sizes.length;
  let keep = Math.floor((least + most) / 2);
  let merged = sizes.slice(keep).reduce((sum, size) => sum + size, 0);
  for (const size of sizes.slice(least, keep).reverse()) {
    if (size > merged) break;
    merged += size;
    keep--;
  }
  return keep;
}

/** Keeps the most layers whose hidden part is little enough, so a large base stays until much of it is replaced. */
export function keepForWaste(stored: readonly Usage[], visible: readonly Usage[]): number {
  const useful = visible.map(costOf);
  let allowance = WASTE_BYTES + WASTE_SHARE * useful.reduce((sum, cost) => sum + cost, 0);
  const first = stored.findIndex((usage, at) => (allowance -= costOf(usage) - (useful[at] ?? 0)) < 0);
  return first === -1 ? stored.length : first;
}
