/** This session's place among all that want a sandbox. Both methods may be repeated, and fail with `StepFailed`. */
export interface CapacityPort {
  /** Returns 0 if that generation may start, and otherwise the session's place in the queue. */
  claim(generation: number): Promise<number>;
  /** Gives up the claim, unless a later generation has renewed it. */
  release(generation: number): Promise<void>;
}
