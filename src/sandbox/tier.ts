import type { Runner, SandboxSpec } from "../core/ports/sandbox.ts";

/** The only way out for the sandbox of that generation. */
export type GatewayFor = (generation: number) => Fetcher;
/** The same gateway, as a function in the session's object. */
export type ServeRequest = (generation: number, request: Request) => Promise<Response>;

/** One tier's side of `SandboxPort`. */
export interface SandboxTier {
  /** The tier has no sandbox when this is called. `signal` aborts when this one is no longer wanted. */
  start(generation: number, spec: SandboxSpec, signal: AbortSignal): Promise<void>;
  attach(generation: number, spec: SandboxSpec): Runner | null;
  destroy(): Promise<void>;
}
