import { LIMITS } from "../../limits.ts";
import { ThreadContext } from "../context/thread-context.ts";
import { PRIMARY_THREAD } from "../log/records.ts";
import { isLive, threadOf } from "../log/state.ts";
import { messageOf } from "../ports/faults.ts";
import { serial } from "../serial.ts";
import { decide } from "./decide.ts";
import { endSandbox } from "./sandbox-steps.ts";
import type { Step, StepContext } from "./steps.ts";
import { managesSandbox, takeStep, type Work } from "./take-step.ts";

/** Runs each thread: decide, perform, repeat. All that it knows, a new driver learns from the log. */
export class Driver {
  readonly #ports: Omit<StepContext, "thread" | "signal">;
  readonly #primaryTurn = serial();
  /** Threads work side by side, but only one at a time may start, prepare or end the sandbox. */
  readonly #sandboxTurn = serial();
  /** Of the threads that have work. */
  readonly #contexts = new Map<number, ThreadContext>();
  /** Of the threads that are in a step. */
  readonly #interrupts = new Map<number, AbortController>();
  /** Why the last drive ended in the middle of work, if it did. */
  #crash: string | null;

  constructor(ports: Omit<StepContext, "thread" | "signal">) {
    const { log } = ports;
    this.#ports = ports;
    this.#crash = !log.isEmpty && this.#isMidWork() ? "The session's object restarted." : null;
    log.observe({
      committed: () => {
        for (const [thread, interrupt] of this.#interrupts) {
          const { halt } = threadOf(log.state, thread);
          if (halt === "interrupt" || halt === "limit") interrupt.abort();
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
    const { log, clock } = this.#ports;
    const deadline = clock.now() + LIMITS.sliceMs;
    const advance = (): Promise<boolean> => this.#advance(thread);
    try {
      if (this.#crash !== null) {
        log.append([{ type: "session.recovered", message: this.#crash }]);
        this.#crash = null;
        await log.sync();
      }
      for (let count = 0; count < LIMITS.sliceIterations && clock.now() < deadline; count++) {
        const advanced = await (thread === PRIMARY_THREAD ? this.#primaryTurn(advance) : advance());
        if (!advanced) return void this.#contexts.delete(thread);
      }
    } catch (error) {
      this.#crash = `The loop failed: ${messageOf(error)}`;
      this.#contexts.delete(thread);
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
    return decide(this.#ports.log.state, thread, this.#ports.clock.now());
  }

  /** Takes one step. False if there was none to take. */
  async #advance(thread: number): Promise<boolean> {
    const work = this.#decide(thread);
    if (work.type === "wait") return false;
    if (!managesSandbox(work)) await this.#take(thread, work);
    else {
      await this.#sandboxTurn(async () => {
        // Another thread may have seen to it meanwhile.
        const current = this.#decide(thread);
        if (current.type !== "wait" && managesSandbox(current)) await this.#take(thread, current);
      });
    }
    return true;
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
      ({ status }, thread) => status === "running" && this.#decide(thread).type !== "wait",
    );
    return !copying && (isWorking || ["starting", "stopping"].includes(sandbox.phase));
  }
}
