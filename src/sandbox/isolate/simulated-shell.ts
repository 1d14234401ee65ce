import { Buffer } from "node:buffer";
import type { ScriptNode, StatementNode, TransformPlugin } from "just-bash";
import { Bash, type BashOptions, defineCommand } from "just-bash/browser";
import { messageOf } from "../../core/ports/faults.ts";
import { LIMITS } from "../../limits.ts";
import type { Shell, ShellCommand, ShellExit, ShellState } from "../../tools/machine.ts";
import type { MemoryDisk } from "./memory-disk.ts";

export const HOME = "/home/user";

const { isolateValueBytes, isolateMemoryBytes, isolateSteps, isolateTrafficBytes } = LIMITS;

/** Counts, not times: in production the clock stands still while code runs. */
const EXECUTION_LIMITS: BashOptions["executionLimits"] = {
  maxSourceBytes: isolateValueBytes,
  maxHeredocSize: isolateValueBytes,
  maxStringLength: isolateValueBytes,
  maxOutputSize: isolateValueBytes,
  maxLiveBytes: isolateMemoryBytes,
  maxInputBytes: 8 * LIMITS.isolateDiskBytes,
  maxCommandCount: isolateSteps,
  maxLoopIterations: isolateSteps,
  maxAwkIterations: isolateSteps,
  maxSedIterations: isolateSteps,
  maxJqIterations: 10 * isolateSteps,
  maxArrayElements: isolateSteps,
  maxQueryElements: isolateSteps,
  maxBraceExpansionResults: isolateSteps,
  maxWorkUnits: 100 * isolateSteps,
  maxExecutionTimeMs: LIMITS.commandMs,
};

/** Runs before the script, and hands over the interpreter's live variables. just-bash drops them on `exit`. */
const ATTACH = "belay-attach";

/** A copy of the statement `{ :; }`, with its redirections, that holds `body` instead. */
function regroup(template: StatementNode | undefined, body: StatementNode[]): StatementNode {
  const statement = structuredClone(template);
  const group = statement?.pipelines[0]?.commands[0];
  if (!statement || group?.type !== "Group") throw new Error("just-bash did not parse a group as one");
  group.body = body;
  return statement;
}

/**
 * just-bash gathers standard output and standard error apart, and drops both when a script is stopped. Merging them for
 * each statement keeps their order, and a group around the whole keeps what came before a stop.
 */
function wrapScript(bash: Bash): TransformPlugin {
  const { statements } = bash.transform(`${ATTACH}; { :; }; { :; } 2>&1`).ast;
  const [, plain, merged] = statements;
  let isNested = false;
  const wrap = (script: ScriptNode): ScriptNode => {
    const body = script.statements.map((statement) => regroup(merged, [statement]));
    return { ...script, statements: [regroup(plain, [...statements.slice(0, 1), ...body])] };
  };
  return {
    name: "belay",
    transform({ ast }) {
      const script = isNested ? ast : wrap(ast);
      isNested = true;
      return { ast: script };
    },
  };
}

/** One command's interpreter, with the bounds that just-bash does not have by itself. */
class Interpreter {
  readonly #bash: Bash;
  readonly #disk: MemoryDisk;
  readonly #overrun = new AbortController();
  #variables: Map<string, string> | undefined;
  #trafficLimit: number;

  constructor(disk: MemoryDisk, { directory, variables }: ShellState) {
    this.#disk = disk;
    this.#trafficLimit = disk.trafficBytes + isolateTrafficBytes;
    const attach = defineCommand(ATTACH, async (_, { env }) => {
      // `env` is a view that ends with this command. `forEach` passes the map behind it.
      env.forEach((_value, _name, live) => (this.#variables ??= live));
      return { stdout: "", stderr: "", exitCode: 0 };
    });
    this.#bash = new Bash({
      fs: disk,
      cwd: directory,
      env: variables,
      executionLimits: EXECUTION_LIMITS,
      customCommands: [attach],
      coverage: { hit: (feature) => feature.startsWith("bash:cmd:") && this.#meter() },
      // It would patch globals that the rest of the object is using at the same time.
      defenseInDepth: false,
    });
    this.#bash.registerTransformPlugin(wrapScript(this.#bash));
  }

  async run(script: string, stop: AbortSignal): Promise<{ output: string; exitCode: number }> {
    const overrun = this.#overrun.signal;
    const { stdout, stderr, exitCode } = await this.#bash
      .exec(script, { rawScript: true, signal: AbortSignal.any([stop, overrun]) })
      .catch((error: unknown) => ({ stdout: "", stderr: `bash: ${messageOf(error)}\n`, exitCode: 1 }));
    const errors = stderr
      .replace(/^bash: .*aborted\n/gm, "")
      .replace(/, increase executionLimits\.\w+/g, ", a limit of this sandbox");
    if (overrun.aborted) return { output: `${stdout}${errors}bash: ${String(overrun.reason)}\n`, exitCode: 126 };
    return { output: stdout + errors, exitCode };
  }

  async state(): Promise<ShellState | undefined> {
    const directory = this.#variables?.get("PWD");
    if (!this.#variables || !directory?.startsWith("/") || this.#overrun.signal.aborted) return undefined;
    const all = [...this.#variables];
    const { stdout, exitCode } = await this.#bash.exec("compgen -e", { env: Object.fromEntries(all) });
    const exported = new Set(stdout.split("\n"));
    if (exitCode !== 0) return undefined;
    return { directory, variables: Object.fromEntries(all.filter(([name]) => exported.has(name))) };
  }

  /** Runs before each command, any of which may work through all the variables. */
  #meter(): void {
    let held = 0;
    for (const [name, value] of this.#variables ?? []) held += name.length + value.length;
    this.#trafficLimit -= held;
    if (held > isolateMemoryBytes) {
      this.#overrun.abort(`variables hold more than ${isolateMemoryBytes} bytes, a limit of this sandbox`);
    } else if (this.#disk.trafficBytes > this.#trafficLimit) {
      this.#overrun.abort(`the command handled more than ${isolateTrafficBytes} bytes, a limit of this sandbox`);
    }
  }
}

export class SimulatedShell implements Shell {
  readonly variables = { HOME, PATH: "/usr/local/bin:/usr/bin:/bin" };
  readonly #disk: MemoryDisk;

  constructor(disk: MemoryDisk) {
    this.#disk = disk;
  }

  async run({ script, state, timeout, cancel, onOutput }: ShellCommand): Promise<ShellExit> {
    const interpreter = new Interpreter(this.#disk, state);
    const { output, exitCode } = await interpreter.run(script, AbortSignal.any([timeout, cancel]));
    onOutput(Buffer.from(output));
    if (cancel.aborted) return { status: "cancel" };
    if (timeout.aborted) return { status: "timeout" };
    return { status: exitCode, state: await interpreter.state() };
  }

  hasBackground(): boolean {
    return false;
  }
}
