import { LIMITS } from "../../limits.ts";
import { ThreadContext } from "../context/thread-context.ts";
import { type SessionState, threadOf } from "../log/state.ts";
import { activeMsLeft, outOfTime } from "../policy/budget.ts";
import { messageOf, SandboxLost, StepFailed } from "../ports/faults.ts";
import { serial } from "../serial.ts";
import { cancelCall, grantRequest, runCalls } from "./call-steps.ts";
import { type Checkpoints, saveFailed } from "./checkpoints.ts";
import { decide } from "./decide.ts";
import { callModel, failureRecord } from "./model-step.ts";
import type { LoopPorts } from "./ports.ts";
import { endSandbox, restoreWorkspace, startSandbox, stopSandbox } from "./sandbox-steps.ts";
import type { Step, StepContext } from "./steps.ts";

type Work = Exclude<Step, { type: "wait" }>;

/** Runs one thread: decide, perform, repeat. All that it knows, a new driver learns from the log. */
export class Driver {
  /** Runs `work` while no step does. Only such work may start or end a sandbox. */
  readonly betweenSteps = serial();
  readonly #ports: LoopPorts & { checkpoints: Checkpoints };
  readonly #thread: number;
  readonly #context: ThreadContext;
  #interrupt = new AbortController();
  /** Why the last drive ended in the middle of work, if it did. */
  #crash: string | null;

  constructor(ports: LoopPorts & { checkpoints: Checkpoints }, thread: number) {
    const { log } = ports;
    this.#ports = ports;
    this.#thread = thread;
    this.#context = new ThreadContext(log, thread);
    this.#crash = !log.isEmpty && isMidWork(log.state) ? "The session's object restarted." : null;
    log.observe({
      committed: () => {
        const { halt } = threadOf(log.state, thread);
        if (halt === "interrupt" || halt === "limit") this.#interrupt.abort();
      },
    });
  }

  /** When there is work next: now, at some later time, or only after an input. */
  dueAt(): number | null {
    const step = this.#decide();
    return step.type === "wait" ? step.until : this.#ports.clock.now();
  }

  /** Works until there is nothing to do, or for one slice: an invocation's time and subrequests are limited. */
  async drive(): Promise<void> {
    const { log, clock } = this.#ports;
    const deadline = clock.now() + LIMITS.sliceMs;
    try {
      if (this.#crash !== null) {
        log.append([{ type: "session.recovered", message: this.#crash }]);
        this.#crash = null;
        await log.sync();
      }
      for (let count = 0; count < LIMITS.sliceIterations && clock.now() < deadline; count++) {
        if (!(await this.betweenSteps(() => this.#advance()))) return this.#context.release();
      }
    } catch (error) {
      this.#crash = `The loop failed: ${messageOf(error)}`;
      this.#context.release();
      throw error;
    }
  }

  #decide(): Step {
    return decide(this.#ports.log.state, this.#thread, this.#ports.clock.now());
  }

  /** Takes one step. False if there was none to take. */
  async #advance(): Promise<boolean> {
    const work = this.#decide();
    if (work.type === "wait") return false;
    this.#interrupt = new AbortController();
    const step = { ...this.#ports, thread: this.#thread, signal: this.#interrupt.signal };
    const done = new AbortController();
    if (work.type === "call_model" || work.type === "run_calls") watchTime(step, done.signal).catch(() => undefined);
    // A sandbox that has run nothing can be dropped, which ends a long start or restore at once.
    if ((work.type === "start_sandbox" || work.type === "restore_workspace") && !step.log.state.sandbox.used) {
      step.signal.addEventListener("abort", () => void step.sandbox.destroy(), { signal: done.signal });
    }
    try {
      await this.#perform(work, step);
    } catch (error) {
      if (error instanceof SandboxLost) await onSandboxLost(step, error);
      else if (error instanceof StepFailed) await onStepFailed(step, error);
      else if (!step.signal.aborted || work.type !== "run_calls") throw error;
    } finally {
      done.abort();
    }
    return true;
  }

  async #perform(work: Work, step: StepContext): Promise<void> {
    switch (work.type) {
      case "record":
        return void step.log.append(work.records, step.thread);
      case "call_model":
        return callModel(step, this.#context);
      case "start_sandbox":
        return startSandbox(step);
      case "restore_workspace":
        return restoreWorkspace(step);
      case "run_calls":
        return runCalls(step, work.calls);
      case "cancel_call":
        return cancelCall(step, work.call);
      case "grant_request":
        return grantRequest(step, work.call);
      case "stop_sandbox":
        return stopSandbox(step);
      case "abandon_sandbox":
        return void step.log.append([...(await endSandbox(step, "lost", work.message)), ...work.records], step.thread);
    }
  }
}

/** Halts the turn, and so the step, at the moment that `max_active_s` runs out. */
async function watchTime({ log, clock, thread }: StepContext, done: AbortSignal): Promise<void> {
  // The limit may be changed meanwhile. One that is further off than a step can last needs no timer.
  while (activeMsLeft(log.state, clock.now()) <= LIMITS.modelCallMs && !threadOf(log.state, thread).halt) {
    const leftMs = activeMsLeft(log.state, clock.now());
    if (leftMs > 0) await clock.sleep(leftMs, done);
    else log.append([outOfTime(log.state)], thread);
  }
}

function isMidWork({ threads, sandbox, copying }: SessionState): boolean {
  if (copying) return false;
  return threads.some(({ status }) => status === "running") || ["starting", "stopping"].includes(sandbox.phase);
}

/** Ends the generation. What becomes of its calls is for `decide` to say, from the log. */
async function onSandboxLost(step: StepContext, error: SandboxLost): Promise<void> {
  // Calls count the sandboxes that die under them. One that dies sooner counts as a failed try.
  const { used, phase } = step.log.state.sandbox;
  step.log.append(await endSandbox(step, "lost", error.message));
  if (!used && phase !== "stopping") recordFailure(step, error.message, true);
}

async function onStepFailed(step: StepContext, error: StepFailed): Promise<void> {
  const { log } = step;
  const { message, retryable } = error;
  if (log.state.sandbox.phase === "stopping") return void log.append([saveFailed(error)]);
  // A sandbox that only half started, or holds half a restore, must never be checkpointed.
  if (!log.state.sandbox.used) log.append(await endSandbox(step, "lost", message));
  recordFailure(step, message, retryable);
}

function recordFailure(step: StepContext, message: string, retryable: boolean): void {
  if (threadOf(step.log.state, step.thread).halt) return;
  step.log.append([failureRecord(step, { kind: "unknown_error", message, retryable })], step.thread);
}
