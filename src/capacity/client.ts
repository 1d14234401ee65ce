import type { CapacityPort } from "../core/ports/capacity.ts";
import { messageOf, StepFailed } from "../core/ports/faults.ts";
import type { Env } from "../env.ts";

/** The RPC methods of the deployment's one capacity object. */
export interface CapacityEndpoint {
  claim(sessionId: string, generation: number): Promise<number>;
  release(sessionId: string, generation: number): Promise<void>;
}

/** Infinity if there is no cap. A wrong setting throws, and so starts no sandbox. */
export function mostSandboxes(env: Env): number {
  const text = String(env.BELAY_MAX_SANDBOXES ?? "").trim();
  if (text === "") return Infinity;
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new StepFailed("BELAY_MAX_SANDBOXES must be a whole number, at least 1.", { retryable: false });
}

export function createCapacity(env: Env, sessionId: string): CapacityPort {
  const queue = (): CapacityEndpoint => env.CAPACITY.getByName("sandboxes") as DurableObjectStub & CapacityEndpoint;
  const unreachable = (cause: unknown): never => {
    throw new StepFailed(`The queue for sandboxes could not be reached: ${messageOf(cause)}`, {
      retryable: true,
      cause,
    });
  };
  return {
    async claim(generation) {
      return mostSandboxes(env) === Infinity ? 0 : queue().claim(sessionId, generation).catch(unreachable);
    },
    async release(generation) {
      if (mostSandboxes(env) < Infinity) await queue().release(sessionId, generation).catch(unreachable);
    },
  };
}
