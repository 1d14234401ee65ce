import { StepFailed } from "../core/ports/faults.ts";
import { LIMITS } from "../limits.ts";

export interface Usage {
  bytes: number;
  entries: number;
}

export interface Capacity extends Usage {
  /** What a user can do about a workspace that exceeds it. */
  advice: string;
}

export const WORKSPACE_CAPACITY: Capacity = {
  bytes: LIMITS.workspaceBytes,
  entries: LIMITS.workspaceEntries,
  advice: "Delete files, or move those that need not last to /tmp.",
};

export function checkCapacity(usage: Usage, capacity: Capacity): void {
  if (usage.bytes <= capacity.bytes && usage.entries <= capacity.entries) return;
  const [limit, unit] =
    usage.bytes > capacity.bytes ? [capacity.bytes, "bytes"] : [capacity.entries, "files and folders"];
  const message = `The workspace is over its limit of ${limit.toLocaleString("en-US")} ${unit}. ${capacity.advice}`;
  throw new StepFailed(message, { retryable: false });
}
