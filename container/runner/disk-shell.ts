import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import type { Shell, ShellCommand, ShellExit, ShellState, Variables } from "../../src/tools/machine.ts";
import { OutputPipe } from "./output-pipe.ts";
import type { Family, Processes } from "./processes.ts";
import { parseState, type ScriptFiles, wrapperScript } from "./shell-script.ts";

/** Resolves when the command is to be stopped. */
function stopRequest({ timeout, cancel }: ShellCommand): Promise<"timeout" | "cancel"> {
  const either = AbortSignal.any([timeout, cancel]);
  const aborted = either.aborted ? Promise.resolve() : once(either, "abort");
  return aborted.then(() => (cancel.aborted ? "cancel" : "timeout"));
}

function readState(file: string): ShellState | undefined {
  try {
    return parseState(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

/**
 * Runs each command in a real bash of its own, which leads a new session. Calls on its scratch files are synchronous,
 * because a trip through the thread pool takes longer than the call.
 */
export class DiskShell implements Shell {
  readonly variables: Variables;
  readonly #scratch: string;
  readonly #processes: Processes;
  readonly #running = new Set<Family>();

  constructor(options: { variables: Variables; scratch: string; processes: Processes }) {
    this.variables = options.variables;
    this.#scratch = options.scratch;
    this.#processes = options.processes;
  }

  hasBackground(): boolean {
    return this.#processes.anyOutside([...this.#running]);
  }

  async run(command: ShellCommand): Promise<ShellExit> {
    const mark = this.#processes.newMark();
    const files = { names: `${this.#scratch}/${mark}-names`, state: `${this.#scratch}/${mark}-state` };
    // A command may have removed it.
    mkdirSync(this.#scratch, { recursive: true });
    try {
      const pipe = await OutputPipe.open(`${this.#scratch}/${mark}`, command.onOutput);
      const status = await this.#supervise(command, files, mark, pipe.writeEnd).finally(() => pipe.drain());
      return typeof status === "number" ? { status, state: readState(files.state) } : { status };
    } finally {
      for (const file of [files.names, files.state]) rmSync(file, { force: true });
    }
  }

  async #supervise(
    command: ShellCommand,
    files: ScriptFiles,
    mark: number,
    output: number,
  ): Promise<ShellExit["status"]> {
    if (command.cancel.aborted) return "cancel";
    const { directory, variables } = command.state;
    const shell = spawn("/bin/bash", ["--norc", "-c", wrapperScript(files, mark)], {
      argv0: "bash",
      cwd: directory,
      env: { ...variables, PWD: directory },
      stdio: ["ignore", output, output, "pipe"],
      detached: true,
    });
    const exited = new Promise<number>((resolve, reject) => {
      shell.once("error", reject);
      shell.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    });
    if (shell.pid === undefined) return exited;
    // If the shell dies before it has read all, its exit says so.
    (shell.stdio[3] as Writable).on("error", () => {}).end(command.script);

    const family = { session: shell.pid, mark };
    this.#running.add(family);
    try {
      const status = await Promise.race([exited, stopRequest(command)]);
      if (typeof status !== "number") await this.#processes.stop(family, { detachedToo: status === "cancel" });
      return status;
    } finally {
      this.#running.delete(family);
    }
  }
}
