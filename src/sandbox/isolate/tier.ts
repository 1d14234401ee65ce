import { SandboxLost } from "../../core/errors.ts";
import type { Runner } from "../../core/ports/sandbox.ts";
import { LIMITS } from "../../limits.ts";
import { within } from "../../util/deadline.ts";
import type { SandboxTier, ServeRequest } from "../tiers.ts";
import type { Send } from "./system/process.ts";

/** A runner whose files and shell live in this isolate's memory. `dispose` stops what it is running. */
export async function createIsolateRunner(gateway: Send): Promise<Runner & { dispose(): void }> {
  // The simulation is large, and an object that never uses this tier should not pay to load it.
  const { IsolateRunner } = await import("./isolate-runner.ts");
  return new IsolateRunner(gateway);
}

/** Gives each operation a deadline, and fails those in flight and all later ones once `ended` aborts. */
function withDeadlines(runner: Runner, ended: AbortSignal): Runner {
  const { runnerAnswerMs, transferMs } = LIMITS;
  const guard = <T>(what: string, ms: number, work: () => Promise<T>): Promise<T> =>
    within({ what, ms, signal: ended }, work);
  return {
    run: (call, options) => guard("Polling a call", options.waitMs + runnerAnswerMs, () => runner.run(call, options)),
    cancel: (callId) => guard("Cancelling a call", runnerAnswerMs, () => runner.cancel(callId)),
    tail: (callId) => guard("Reading output", runnerAnswerMs, () => runner.tail(callId)),
    jobs: (ids, options) => guard("Polling jobs", options.waitMs + runnerAnswerMs, () => runner.jobs(ids, options)),
    pack: (step) => guard("Packing the workspace", transferMs, () => runner.pack(step)),
    restore: (step, pack) => guard("Restoring the workspace", transferMs, () => runner.restore(step, pack)),
    pathsInUse: () => runner.pathsInUse(),
    shutDown: () => guard("Ending the jobs", runnerAnswerMs, () => runner.shutDown()),
  };
}

/** A sandbox in the object's own memory, which therefore ends with the object. */
export class IsolateTier implements SandboxTier {
  readonly abilities = { servesPorts: false, hasBrowser: false };
  readonly #serve: ServeRequest;
  #current: { generation: number; runner: Runner; end(): void } | undefined;

  constructor(serve: ServeRequest) {
    this.#serve = serve;
  }

  async start(generation: number, _spec: unknown, signal: AbortSignal): Promise<void> {
    const runner = await createIsolateRunner((request) => this.#serve(generation, request));
    if (signal.aborted) return runner.dispose();
    const lifetime = new AbortController();
    const end = (): void => {
      lifetime.abort(new SandboxLost("The sandbox has ended."));
      runner.dispose();
    };
    this.#current = { generation, runner: withDeadlines(runner, lifetime.signal), end };
  }

  attach(generation: number): Runner | null {
    return this.#current?.generation === generation ? this.#current.runner : null;
  }

  async destroy(): Promise<void> {
    const ending = this.#current;
    this.#current = undefined;
    ending?.end();
  }
}
