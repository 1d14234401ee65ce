import { messageOf } from "../../core/errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Shell, ShellCommand, ShellExit } from "../tools/machine.ts";
import { HOME } from "../workspace/roots.ts";
import { runShell, startShell } from "./bash/index.ts";
import { installPrograms, launch } from "./launch.ts";
import type { MemoryDisk } from "./memory-disk.ts";
import { overLimit, Refusal } from "./system/errors.ts";
import { type Memory, Meter } from "./system/meter.ts";
import type { Send } from "./system/process.ts";
import { NO_INPUT, Stream } from "./system/streams.ts";
import { encode } from "./system/text.ts";

/** What bash gives for a command that it cannot run. */
const REFUSAL_EXIT_CODE = 126;
const REFUSAL_CHARS = 500;

/** Runs each command in a simulated bash of its own. A command ends once all that it started has ended. */
export class SimulatedShell implements Shell {
  readonly variables = { HOME, PATH: "/usr/local/bin:/usr/bin:/bin", LANG: "C.UTF-8" };
  readonly #disk: MemoryDisk;
  readonly #gateway: Send;
  readonly #memory: Memory = { heldBytes: 0 };

  constructor(disk: MemoryDisk, gateway: Send) {
    this.#disk = disk;
    this.#gateway = gateway;
    installPrograms(disk);
  }

  async run({ script, state, timeout, cancel, onOutput }: ShellCommand): Promise<ShellExit> {
    const failed = new AbortController();
    const signal = AbortSignal.any([timeout, cancel, failed.signal]);
    const meter = Meter.forCall(this.#memory, signal);
    let outputBytes = 0;
    let endsLine = true;
    const output = new Stream({
      async push(text) {
        const bytes = encode(text);
        outputBytes += bytes.length;
        if (outputBytes > LIMITS.isolateValueBytes)
          throw overLimit(`the output has more than ${LIMITS.isolateValueBytes} bytes`);
        signal.throwIfAborted();
        endsLine = text.endsWith("\n");
        onOutput(bytes);
      },
    });
    try {
      const shell = startShell({
        system: { disk: this.#disk, gateway: this.#gateway, launch, abort: (cause) => failed.abort(cause) },
        directory: state.directory,
        environment: new Map(Object.entries(state.variables)),
        descriptors: new Map([NO_INPUT, output, output].entries()),
        meter,
      });
      const status = await runShell(shell, script).catch((error: unknown) => (failed.abort(error), REFUSAL_EXIT_CODE));
      await shell.backgroundEnded();
      signal.throwIfAborted();
      return {
        status,
        state: { directory: shell.directory, variables: Object.fromEntries(shell.variables.exported()) },
      };
    } catch (error) {
      if (timeout.aborted || cancel.aborted) return { status: cancel.aborted ? "cancel" : "timeout" };
      const cause =
        error instanceof Refusal ? error.message : `this sandbox cannot run the command: ${messageOf(error)}`;
      const shown =
        cause.length > REFUSAL_CHARS
          ? `${cause.slice(0, REFUSAL_CHARS / 2)}…${cause.slice(-REFUSAL_CHARS / 2)}`
          : cause;
      onOutput(encode(`${endsLine ? "" : "\n"}bash: ${shown}. The command was stopped there.\n`));
      return { status: REFUSAL_EXIT_CODE };
    } finally {
      meter.end();
    }
  }

  hasBackground(): boolean {
    return false;
  }
}
