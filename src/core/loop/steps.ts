import type { LogRecord } from "../log/records.ts";
import type { OpenCall } from "../log/state.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { LoopPorts } from "./ports.ts";

/** One step's view of the loop. */
export interface StepContext extends LoopPorts {
  checkpoints: Checkpoints;
  thread: number;
  /** Aborted by an interrupt, or when the session's time is up. */
  signal: AbortSignal;
}

/** One thing that the driver can do. Each is safe to decide on again after a kill in the middle of it. */
export type Step =
  /** Bookkeeping, with no effect outside the log. */
  | { type: "record"; records: LogRecord[] }
  | { type: "call_model" }
  | { type: "start_sandbox" }
  | { type: "restore_workspace" }
  /** Starts the calls unless they have started, and waits a while for their output or results. */
  | { type: "run_calls"; calls: OpenCall[] }
  | { type: "cancel_call"; call: OpenCall }
  /** Turns an approved `request_network` call into a grant. */
  | { type: "grant_request"; call: OpenCall }
  | { type: "stop_sandbox" }
  /** Ends the sandbox with no last checkpoint, and writes `records` with that news. */
  | { type: "abandon_sandbox"; message: string; records: LogRecord[] }
  /** With no `until`, only an input brings more work. */
  | { type: "wait"; until: number | null };

export function record(...records: LogRecord[]): Step {
  return { type: "record", records };
}
