import pLimit from "p-limit";
import { LIMITS } from "../../limits.ts";
import { ThreadContext } from "../context/thread-context.ts";
import { messageOf, OBJECT_RESTARTED, SandboxLost, StepFailed } from "../errors.ts";
import { haltOf, threadStatus } from "../log/phase.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { isLive, threadOf } from "../log/state.ts";
import { activeMsLeft, outOfTime } from "../policy/budget.ts";
import { cancelCall, runCalls, sendCall } from "./call-steps.ts";
import { saveFailed } from "./checkpoints.ts";
import { decide, decideRequest } from "./decide.ts";
import { callModel, failureRecord } from "./model-step.ts";
import { answerCall } from "./own-calls.ts";
import { endSandbox, restoreWorkspace, sealSandbox, setUp, startSandbox, stopSandbox } from "./sandbox-steps.ts";
import type { Step, StepContext } from "./step.ts";

/** Runs each thread: decide, perform, repeat. All that it knows, a new driver learns from the log. */
export class Driver {
  readonly #ports: Omit<StepContext, "thread" | "signal">;
  readonly #primaryTurn = pLimit(1);
  /** Threads work side by side, but only one at a time may start, prepare or end the sandbox. */
  readonly #sandboxTurn = pLimit(1);
  /** The history of each thread that has work. */
  readonly #contexts = new Map<number, ThreadContext>();
  /** Aborts the step that each thread is in. */
  readonly #interrupts = new Map<number, AbortController>();
  /** Why the last drive ended in the middle of work, if it did. */
  #crash: string | null;

  constructor(ports: Omit<StepContext, "thread" | "signal">) {
    const { log } = ports;
    this.#ports = ports;
    this.#crash = !log.isEmpty && this.#isMidWork() ? OBJECT_RESTARTED : null;
    log.observe({
      committed: () => {
        for (const [thread, interrupt] of this.#interrupts) {
          const halt = haltOf(threadOf(log.state, thread));
          if (halt && halt !== "failure" && halt !== "refusal" && halt !== "max_steps") interrupt.abort();
        }
      },
    });
  }

  /** When the thread has work next: now, at some later time, or only after an input. */
  dueAt(thread: number): number | null {
    const step = this.#decide(thread);
    return step.type === "wait" ? step.until : this.#ports.clock.now();
  }

  /** Works until there is nothing to do, or for one slice: an invocation's time and subrequests are limited. */
  async drive(thread: number): Promise<void> {
    const advance = (): Promise<boolean> => this.#advance(thread);
    try {
      const isDone = await this.#slice(thread === PRIMARY_THREAD ? () => this.#primaryTurn(advance) : advance);
      if (isDone) this.#contexts.delete(thread);
    } catch (error) {
      this.#contexts.delete(thread);
      throw error;
    }
  }

  requestDueAt(): number | null {
    const { log, clock, features } = this.#ports;
    return decideRequest(log.state, features).type === "wait" ? null : clock.now();
  }

  /** As `drive`, for a request for the sandbox. It goes on beside the threads, which may be in a model call. */
  async serveRequest(): Promise<void> {
    const { log, features } = this.#ports;
    const { signal } = new AbortController();
    const step = { ...this.#ports, thread: PRIMARY_THREAD, isForRequest: true, signal } as const;
    await this.#slice(() =>
      this.#sandboxTurn(async () => {
        const work = decideRequest(log.state, features);
        if (work.type !== "wait") await takeStep(work, step, new ThreadContext(log, PRIMARY_THREAD));
        return work.type !== "wait";
      }),
    );
  }

  /** Returns whether the work is done. */
  async #slice(advance: () => Promise<boolean>): Promise<boolean> {
    const { log, clock } = this.#ports;
    const deadline = clock.now() + LIMITS.sliceMs;
    try {
      if (this.#crash !== null) {
        log.append([{ type: "session.recovered", message: this.#crash }]);
        this.#crash = null;
        await log.sync();
      }
      for (let count = 0; count < LIMITS.sliceIterations && clock.now() < deadline; count++) {
        if (!(await advance())) return true;
      }
      return false;
    } catch (error) {
      this.#crash = `The loop failed: ${messageOf(error)}`;
      throw error;
    }
  }

  /** Runs `work` while the primary thread is in no step. In an idle session, no other thread is either. */
  betweenSteps<T>(work: () => Promise<T>): Promise<T> {
    return this.#primaryTurn(() => this.#sandboxTurn(work));
  }

  /** Ends that start of the sandbox, unless it has ended. What becomes of its calls is for `decide` to say. */
  sandboxLost(generation: number, message: string): Promise<void> {
    const { log } = this.#ports;
    return this.#sandboxTurn(async () => {
      if (isLive(log.state, generation)) log.append(await endSandbox(this.#ports, "lost", message));
    });
  }

  #decide(thread: number): Step {
    return decide(this.#ports.log.state, thread, this.#ports.clock.now(), this.#ports.features);
  }

  /** Takes one step. False if there was none to take. */
  async #advance(thread: number): Promise<boolean> {
    const work = this.#decide(thread);
    if (work.type === "wait") return false;
    await (managesSandbox(work) ? this.#takeInTurn(thread) : this.#take(thread, work));
    return true;
  }

  /** An interrupt ends the wait for the turn, since the step that has it may be long and not the thread's own. */
  #takeInTurn(thread: number): Promise<void> {
    const waiting = new AbortController();
    this.#interrupts.set(thread, waiting);
    return new Promise((resolve, reject) => {
      waiting.signal.addEventListener("abort", () => resolve());
      this.#sandboxTurn(async () => {
        if (waiting.signal.aborted) return;
        this.#interrupts.delete(thread);
        // Another thread may have taken this step while this one waited.
        const current = this.#decide(thread);
        if (current.type !== "wait" && managesSandbox(current)) await this.#take(thread, current);
      }).then(resolve, reject);
    });
  }

  async #take(thread: number, work: Work): Promise<void> {
    const interrupt = new AbortController();
    const context = this.#contexts.get(thread) ?? new ThreadContext(this.#ports.log, thread);
    this.#contexts.set(thread, context);
    this.#interrupts.set(thread, interrupt);
    const { generation } = this.#ports.log.state.sandbox;
    const step = { ...this.#ports, thread, signal: interrupt.signal };
    const lost = await takeStep(work, step, context).finally(() => this.#interrupts.delete(thread));
    if (lost) await this.sandboxLost(generation, lost.message);
  }

  #isMidWork(): boolean {
    const { threads, sandbox, copying } = this.#ports.log.state;
    const isWorking = threads.some(
      (thread, index) => threadStatus(thread) === "running" && this.#decide(index).type !== "wait",
    );
    return !copying && (isWorking || sandbox.isRequested || ["starting", "stopping"].includes(sandbox.phase));
  }
}

type Work = Exclude<Step, { type: "wait" }>;

const PREPARING: readonly Work["type"][] = ["start_sandbox", "restore_workspace", "set_up"];
const LENGTHY: readonly Work["type"][] = ["call_model", "run_calls", "send_call", "set_up"];

function managesSandbox({ type }: Work): boolean {
  return PREPARING.includes(type) || type === "seal_sandbox" || type === "stop_sandbox" || type === "abandon_sandbox";
}

/** Performs a step, and logs how it failed if it did. Returns the loss of a sandbox that the step had no right to end. */
async function takeStep(work: Work, step: StepContext, context: ThreadContext): Promise<SandboxLost | null> {
  const done = new AbortController();
  if (LENGTHY.includes(work.type) && !step.isForRequest) watchTime(step, done.signal).catch(() => undefined);
  // A sandbox that has run nothing can be dropped, which ends a long start, restore or setup at once.
  if (PREPARING.includes(work.type) && !step.log.state.sandbox.used) {
    step.signal.addEventListener("abort", () => void step.sandbox.destroy(), { signal: done.signal });
  }
  try {
    await perform(work, step, context);
  } catch (error) {
    const isFault = error instanceof SandboxLost || error instanceof StepFailed;
    if (isFault && managesSandbox(work)) await onSandboxFault(step, error);
    else if (error instanceof SandboxLost) return error;
    else if (error instanceof StepFailed) recordFailure(step, error.message, error.retryable);
    else if (!step.signal.aborted || !LENGTHY.includes(work.type)) throw error;
  } finally {
    // With no reason, each step would pay for an error and its stack.
    done.abort("The step is over.");
  }
  return null;
}

async function perform(work: Work, step: StepContext, context: ThreadContext): Promise<void> {
  switch (work.type) {
    case "record":
      return void step.log.append(work.records, step.thread);
    case "call_model":
      return callModel(step, context);
    case "start_sandbox":
      return startSandbox(step);
    case "restore_workspace":
      return restoreWorkspace(step);
    case "set_up":
      return setUp(step, work.task);
    case "seal_sandbox":
      return sealSandbox(step);
    case "run_calls":
      return runCalls(step, work.calls);
    case "cancel_call":
      return cancelCall(step, work.call);
    case "send_call":
      return sendCall(step, work.call);
    case "answer_call":
      return answerCall(step, work.call);
    case "detour":
      return work.run(step);
    case "stop_sandbox":
      return stopSandbox(step);
    case "abandon_sandbox":
      return void step.log.append([...(await endSandbox(step, "lost", work.message)), ...work.records], step.thread);
  }
}

/** Halts the turn, and so the step, at the moment that `max_active_s` runs out. */
async function watchTime({ log, clock, thread }: StepContext, done: AbortSignal): Promise<void> {
  // The limit may be changed meanwhile. One that is further off than a step can last needs no timer.
  while (activeMsLeft(log.state, clock.now()) <= LIMITS.longestModelCallMs && !haltOf(threadOf(log.state, thread))) {
    const leftMs = activeMsLeft(log.state, clock.now());
    if (leftMs > 0) await clock.sleep(leftMs, done);
    else log.append([outOfTime(log.state)], thread);
  }
}

async function onSandboxFault(step: StepContext, fault: SandboxLost | StepFailed): Promise<void> {
  const { log } = step;
  const { used, phase } = log.state.sandbox;
  if (fault instanceof StepFailed && phase === "stopping") return void log.append([saveFailed(fault)]);
  // A sandbox that only half started, or holds half a restore, must never be checkpointed.
  if (fault instanceof SandboxLost || !used) log.append(await endSandbox(step, "lost", fault.message));
  if (fault instanceof StepFailed) recordFailure(step, fault.message, fault.retryable);
  // Calls count the sandboxes that die under them. One that dies sooner counts as a failed try.
  else if (!used && phase !== "stopping") recordFailure(step, fault.message, true);
}

function recordFailure(step: StepContext, message: string, retryable: boolean): void {
  if (step.isForRequest) return void step.log.append([{ type: "sandbox.prepared", problem: message }]);
  if (haltOf(threadOf(step.log.state, step.thread))) return;
  step.log.append([failureRecord(step, { kind: "unknown_error", message, retryable })], step.thread);
}
