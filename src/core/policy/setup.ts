// What a sandbox must run before any call.

import type { RecordOf } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";

export interface SetupTask {
  key: string;
  script: string;
  timeoutMs: number;
  /** Its work is among the files, so it is done once. The workspace then has this version of `key`. */
  mount?: string;
  /** What the log says if the script fails with this output. */
  failure(output: string): RecordOf<"step.failed">;
}

/** In the order in which they run. */
function setupTasks(_state: SessionState): SetupTask[] {
  return [];
}

export function pendingSetup(state: SessionState): SetupTask[] {
  return setupTasks(state).filter(({ key, mount }) =>
    mount === undefined ? !state.sandbox.setUp.includes(key) : state.workspace.mounts[key] !== mount,
  );
}
