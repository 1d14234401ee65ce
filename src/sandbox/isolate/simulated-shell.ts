import { Buffer } from "node:buffer";
import { Bash, type BashOptions, type Command, defineCommand } from "just-bash/browser";
import { messageOf } from "../../core/ports/faults.ts";
import { shellQuote } from "../../core/shell-quote.ts";
import { LIMITS } from "../../limits.ts";
import type { Shell, ShellCommand, ShellExit, ShellState, Variables } from "../../tools/machine.ts";
import { sleep } from "../../util/deadline.ts";
import type { MemoryDisk } from "./memory-disk.ts";
import { checkpointCommand, curlFetch, type Send } from "./network.ts";

export const HOME = "/home/belay";

const { isolateValueBytes, isolateMemoryBytes, isolateSteps, isolateTrafficBytes } = LIMITS;

/** What just-bash gives for its own limits. */
const LIMIT_EXIT_CODE = 126;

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
  maxExecutionTimeMs: LIMITS.jobMs,
};

/**
 * just-bash drops the variables of a script that ends in `exit`. A pipeline catches the `exit`, and `lastpipe` makes its
 * last command share the shell's variables.
 */
function keepingVariables(script: string): string {
  return `shopt -s lastpipe; : | eval ${shellQuote(`shopt -u lastpipe; ${script}`)}`;
}

/** Rewords just-bash's advice to programmers, which a model cannot follow. */
function reword(errors: string): string {
  return errors
    .replace(/^(bash: )?(.* stop work limit exceeded.*|execution aborted)\n/gm, "")
    .replace(/, increase executionLimits\.\w+/g, ", a limit of this sandbox")
    .replace(/command not available in browser environments\..*/g, "command not found");
}

/**
 * just-bash keeps the output of a script that runs into a limit, but drops that of one that is aborted. So `sleep`, where
 * a stop nearly always finds a script, runs into a limit.
 */
function stoppableSleep(stop: AbortSignal): Command {
  return defineCommand("sleep", async (args, { origCommand, executionScope }) => {
    if (!origCommand) throw new Error("just-bash has no sleep");
    const result = await origCommand(args);
    if (stop.aborted) executionScope?.consumeLimited("stop", 1, 0);
    return result;
  });
}

/** The directory and those of `variables` that `bash` exports. */
async function stateOf(bash: Bash, variables: Variables): Promise<ShellState | undefined> {
  const directory = variables.PWD;
  if (!directory?.startsWith("/")) return undefined;
  const { stdout, exitCode } = await bash.exec("compgen -e", { env: variables });
  if (exitCode !== 0) return undefined;
  const exported = new Set(stdout.split("\n"));
  return { directory, variables: Object.fromEntries(Object.entries(variables).filter(([name]) => exported.has(name))) };
}

/** Runs each command in a just-bash interpreter of its own. Output comes at the end, with standard error last. */
export class SimulatedShell implements Shell {
  readonly variables = { HOME, PATH: "/usr/local/bin:/usr/bin:/bin" };
  readonly #disk: MemoryDisk;
  readonly #gateway: Send;

  constructor(disk: MemoryDisk, gateway: Send) {
    this.#disk = disk;
    this.#gateway = gateway;
    // An interpreter writes /bin, /dev and /proc. They take their room now, so that a full disk can still run `rm`.
    this.#interpreter({ directory: HOME, variables: {} }, AbortSignal.abort(), () => {});
  }

  async run({ script, state, timeout, cancel, onOutput }: ShellCommand): Promise<ShellExit> {
    const stop = AbortSignal.any([timeout, cancel]);
    const halt = new AbortController();
    const ended = new AbortController();
    const trafficLimit = this.#disk.trafficBytes + isolateTrafficBytes;
    const bash = this.#interpreter(state, AbortSignal.any([stop, ended.signal]), () => {
      if (stop.aborted || this.#disk.trafficBytes > trafficLimit) halt.abort();
    });
    const { stdout, stderr, exitCode, env } = await bash
      .exec(keepingVariables(script), { rawScript: true, signal: halt.signal, env: { OLDPWD: state.directory } })
      .catch((error: unknown) => ({ stdout: "", stderr: `bash: ${messageOf(error)}\n`, exitCode: 1, env: {} }));
    // `timeout 1 sleep 300` leaves a timer behind, which would keep the object awake.
    ended.abort();
    onOutput(Buffer.from(stdout + reword(stderr)));

    if (stop.aborted) return { status: cancel.aborted ? "cancel" : "timeout" };
    if (!halt.signal.aborted) return { status: exitCode, state: await stateOf(bash, env) };
    onOutput(
      Buffer.from(`bash: the command handled more than ${isolateTrafficBytes} bytes, a limit of this sandbox\n`),
    );
    return { status: LIMIT_EXIT_CODE };
  }

  hasBackground(): boolean {
    return false;
  }

  #interpreter({ directory, variables }: ShellState, stop: AbortSignal, beforeCommand: () => void): Bash {
    return new Bash({
      fs: this.#disk,
      cwd: directory,
      env: variables,
      executionLimits: EXECUTION_LIMITS,
      sleep: (ms) => sleep(ms, stop).catch(() => {}),
      fetch: curlFetch(this.#gateway, stop),
      customCommands: [stoppableSleep(stop), checkpointCommand(this.#gateway, stop)],
      coverage: { hit: (feature) => feature.startsWith("bash:cmd:") && beforeCommand() },
      // It would patch globals that the rest of the object is using at the same time.
      defenseInDepth: false,
    });
  }
}
