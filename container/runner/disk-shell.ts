import { once } from "node:events";
import type {
  Activity,
  Shell,
  ShellCommand,
  ShellExit,
  ShellState,
  Variables,
} from "../../src/sandbox/tools/machine.ts";
import type { Gate } from "../../src/util/gate.ts";
import { BashProcess } from "./bash-process.ts";
import type { PausedWriters } from "./disk-volume.ts";
import { mappedInodesOf } from "./proc.ts";
import type { ProcessFamily, Processes } from "./processes.ts";

/** Resolves when the command is to be stopped. */
function stopRequest({ timeout, cancel }: ShellCommand): Promise<"timeout" | "cancel"> {
  const either = AbortSignal.any([timeout, cancel]);
  const aborted = either.aborted ? Promise.resolve() : once(either, "abort");
  return aborted.then(() => (cancel.aborted ? "cancel" : "timeout"));
}

/** Runs each command in a real bash of its own. */
export class DiskShell implements Shell {
  readonly variables: Variables;
  readonly #scratch: string;
  readonly #processes: Processes;
  /** Closed while a checkpoint pauses writers. Every file write by the runner must go through it. */
  readonly #gate: Gate;
  /** All live shells, including the spare. */
  readonly #running = new Set<ProcessFamily>();
  /** The live shells that have not been given a command yet. */
  readonly #idle = new Set<ProcessFamily>();
  readonly #familyOf = new WeakMap<ShellCommand, ProcessFamily>();
  /** Starting bash takes longer than a short command, so the next one is started ahead. */
  #spare: Promise<BashProcess | undefined> | undefined;

  constructor(options: { variables: Variables; scratch: string; processes: Processes; gate: Gate }) {
    this.#gate = options.gate;
    this.variables = options.variables;
    this.#scratch = options.scratch;
    this.#processes = options.processes;
  }

  hasBackground(): boolean {
    return this.#processes.anyOutside([...this.#running]);
  }

  activityOf(command: ShellCommand): Activity | undefined {
    const family = this.#familyOf.get(command);
    return family && this.#processes.activityOf(family);
  }

  async pause(): Promise<PausedWriters> {
    const open = await this.#gate.close();
    const { pids, thaw } = await this.#processes.freeze([...this.#idle]).catch((error: unknown) => {
      open();
      throw error;
    });
    const mappings = pids.map(mappedInodesOf);
    return {
      mappedInodes: new Set(mappings.flatMap((inodes) => inodes ?? [])),
      hasHiddenMappings: mappings.includes(undefined),
      resume() {
        thaw();
        open();
      },
    };
  }

  async run(command: ShellCommand): Promise<ShellExit> {
    const bash = (await this.#takeSpare(command.state)) ?? (await this.#start(command.state));
    this.#familyOf.set(command, bash.family);
    const exit = await this.#supervise(bash, command).finally(() => {
      this.#running.delete(bash.family);
      return bash.close();
    });
    // Spawning blocks the event loop, so send the result before starting the next spare.
    if (typeof exit.status === "number") setImmediate(() => this.#startSpare(command.state));
    return exit;
  }

  async #supervise(bash: BashProcess, command: ShellCommand): Promise<ShellExit> {
    const hasStarted = await this.#gate.pass(async () => {
      if (command.cancel.aborted) return false;
      this.#idle.delete(bash.family);
      bash.run(command.script, command.onOutput);
      return true;
    });
    // A shell that got no command is stopped too, or it would count as a process left behind while it dies.
    const status = hasStarted ? await Promise.race([bash.exitCode, stopRequest(command)]) : "cancel";
    if (typeof status === "number") return { status, state: bash.reportedState() };
    // Goes through the gate, because a signal would wake a process that a checkpoint has paused.
    await this.#gate.pass(() => this.#processes.stop(bash.family, { detachedToo: status === "cancel" }));
    return { status };
  }

  async #start(state: ShellState): Promise<BashProcess> {
    const bash = await BashProcess.start(state, this.#scratch, this.#processes.newMark());
    const sets = [this.#running, this.#idle];
    const forget = (): void => sets.forEach((shells) => shells.delete(bash.family));
    for (const shells of sets) shells.add(bash.family);
    bash.exitCode.then(forget, forget);
    return bash;
  }

  /** Most commands start where the last one did, and with the same variables. */
  #startSpare(state: ShellState): void {
    // bash runs the file in BASH_ENV as it starts, and nothing may run outside a call.
    if (!state.variables.BASH_ENV) this.#spare ??= this.#start(state).catch(() => undefined);
  }

  async #takeSpare(state: ShellState): Promise<BashProcess | undefined> {
    const taken = this.#spare;
    this.#spare = undefined;
    const spare = await taken;
    if (spare?.isReusableFor(state)) return spare;
    await spare?.close();
    return undefined;
  }
}
