import { LIMITS } from "../../limits.ts";
import { timestamp } from "../events/session-view.ts";
import { workspacesUpTo } from "../log/lineage.ts";
import type { RecordOf } from "../log/records.ts";
import { EMPTY_WORKSPACE } from "../log/state.ts";
import { StepFailed } from "../ports/faults.ts";
import type { Layer } from "../ports/workspace.ts";
import type { LoopPorts } from "./ports.ts";

/** Reads the layers, oldest first, and names the first that is damaged or missing. An outage throws. */
export async function findDamage(
  { workspace }: LoopPorts,
  layers: readonly Layer[],
): Promise<{ layer: Layer; message: string } | null> {
  for (const layer of layers) {
    try {
      await workspace.open([layer]).pipeTo(new WritableStream());
    } catch (error) {
      if (error instanceof StepFailed && !error.retryable) return { layer, message: error.message };
      throw error;
    }
  }
  return null;
}

/** If the newest checkpoint is damaged, the record that takes the files back to the newest that is whole. */
export async function revertIfDamaged(ports: LoopPorts): Promise<RecordOf<"workspace.reverted"> | null> {
  const { log } = ports;
  const first = await findDamage(ports, log.state.workspace.layers);
  if (!first) return null;
  const revert = { type: "workspace.reverted" } as const;
  const damaged = new Set([first.layer.key]);
  const sound = new Set<string>();

  while (damaged.size <= LIMITS.damagedObjects) {
    let candidate;
    for (const state of workspacesUpTo(log, log.state.seq)) {
      if (!state.workspace.layers.some(({ key }) => damaged.has(key))) candidate = state;
    }
    if (!candidate) break;
    const { workspace, at } = candidate;
    const unread = workspace.layers.filter((layer) => !sound.has(placeOf(layer)));
    const damage = await findDamage(ports, unread);
    if (!damage) {
      const message = `${first.message} The files went back to their state at ${timestamp(at)}. Later changes are lost.`;
      return { ...revert, workspace, message };
    }
    damaged.add(damage.layer.key);
    for (const layer of unread.slice(0, unread.indexOf(damage.layer))) sound.add(placeOf(layer));
  }
  const message = `${first.message} No earlier checkpoint is whole, so all files are lost and the workspace is empty.`;
  return { ...revert, workspace: EMPTY_WORKSPACE, message };
}

function placeOf({ key, offset }: Layer): string {
  return `${key} ${offset}`;
}
