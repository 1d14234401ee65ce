import type { CheckpointStep, Runner } from "../core/ports/sandbox.ts";
import type { Pack } from "../core/ports/workspace.ts";

export const WORKSPACE_ROOT = "/workspace";
/** Holds each thread's shell directory and exported variables. */
export const SHELL_STATE_ROOT = "/var/lib/belay";
/** What a checkpoint holds. */
export const DURABLE_ROOTS = [WORKSPACE_ROOT, "/mnt", SHELL_STATE_ROOT] as const;

/** The side of checkpoints that lives with the files, in the sandbox. Methods fail with `StepFailed`. */
export interface WorkspaceMirror {
  /**
   * As `Runner.pack`. With `touched`, the caller promises that only these absolute paths, and folders made to hold
   * them, changed since its last successful `pack`, which spares the full scan.
   */
  pack(step: CheckpointStep, touched?: readonly string[]): Promise<Pack | null>;
  restore: Runner["restore"];
}
