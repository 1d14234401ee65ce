import { LIMITS } from "../../limits.ts";
import { timestamp } from "../events/session-view.ts";
import { workspacesUpTo } from "../log/lineage.ts";
import type { RecordOf } from "../log/records.ts";
import { EMPTY_WORKSPACE } from "../log/state.ts";
import { ObjectDamaged } from "../ports/faults.ts";
import type { Layer } from "../ports/workspace.ts";
import type { LoopPorts } from "./ports.ts";

/** Reads all that a restore would, up to the first object that is damaged or missing. An outage throws. */
async function findDamage({ workspace }: LoopPorts, layers: readonly Layer[]): Promise<ObjectDamaged | null> {
  try {
    await workspace.open(layers).pipeTo(new WritableStream());
    return null;
  } catch (error) {
    if (error instanceof ObjectDamaged) return error;
    throw error;
  }
}

/** The record that takes the files back to the newest checkpoint that is whole. */
export async function revertBefore(ports: LoopPorts, first: ObjectDamaged): Promise<RecordOf<"workspace.reverted">> {
  const { log } = ports;
  const revert = { type: "workspace.reverted" } as const;
  const damaged = new Set([first.key]);

  for (let tries = 0; tries < LIMITS.damagedObjects; tries++) {
    let candidate;
    // Any later checkpoint may use an object's content, also once no layer of its own names the object.
    for (const state of workspacesUpTo(log, log.state.seq)) {
      if (state.workspace.layers.some(({ key }) => damaged.has(key))) break;
      candidate = state;
    }
    if (!candidate) break;
    const { workspace, at } = candidate;
    const damage = await findDamage(ports, workspace.layers);
    if (!damage) {
      const message = `${first.message} The files went back to their state at ${timestamp(at)}. Later changes are lost.`;
      return { ...revert, workspace, message };
    }
    damaged.add(damage.key);
  }
  const message = `${first.message} No earlier checkpoint is whole, so all files are lost and the workspace is empty.`;
  return { ...revert, workspace: EMPTY_WORKSPACE, message };
}
