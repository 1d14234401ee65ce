// A session's memory stores, as the log knows them.

import { LIMITS } from "../../limits.ts";
import type { MemoryResource } from "../../protocol/memory-stores.ts";
import { callsIn, type Entry } from "./records.ts";
import type { MemoryState, SessionState } from "./state.ts";

export const NO_MEMORY: MemoryState = { changed: 0, saved: 0, waitingSince: 0, refused: [] };

export function memoryStoresOf({ config }: SessionState): MemoryResource[] {
  return config.resources.filter((resource) => resource.type === "memory_store");
}

export function mountKeyOf({ memory_store_id }: MemoryResource): string {
  return `memory ${memory_store_id}`;
}

export function hasUnsavedMemory({ memory }: Pick<SessionState, "memory">): boolean {
  return memory.saved < memory.changed;
}

/** A store is not mounted yet, or is read-only and must be put right. */
export function lacksMemory(state: SessionState): boolean {
  return memoryStoresOf(state).some((store) => !(mountKeyOf(store) in state.workspace.mounts));
}

/** A rewind changes nothing here: a change that was made is saved, wherever the session goes on from. */
export function foldMemory(memory: MemoryState, { record, seq, at }: Entry): MemoryState {
  switch (record.type) {
    case "memory.changed":
      return { ...memory, changed: seq, waitingSince: hasUnsavedMemory({ memory }) ? memory.waitingSince : at };
    case "memory.saved": {
      const refused = [...new Set([...memory.refused, ...record.refused])].slice(-LIMITS.refusedMemoryFiles);
      return { ...memory, saved: record.change, waitingSince: at, refused };
    }
    // Each turn's start and end get the whole wait, however old the changes are.
    case "model.finished":
      return callsIn(record).length > 0 ? memory : { ...memory, waitingSince: at };
    case "turn.running":
    case "session.recovered":
      return { ...memory, waitingSince: at };
    default:
      return memory;
  }
}
