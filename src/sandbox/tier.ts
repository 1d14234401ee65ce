import type { Runner, SandboxSpec } from "../core/ports/sandbox.ts";

/** One tier's side of `SandboxPort`. */
export interface SandboxTier {
  /** The tier has no sandbox when this is called. `signal` aborts when this one is no longer wanted. */
  start(generation: number, spec: SandboxSpec, signal: AbortSignal): Promise<void>;
  attach(generation: number, spec: SandboxSpec): Runner | null;
  destroy(): Promise<void>;
}
