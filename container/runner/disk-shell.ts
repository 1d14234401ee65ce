import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import type { Shell, ShellCommand, ShellExit, Variables } from "../../src/tools/machine.ts";
import { OutputPipe } from "./output-pipe.ts";
import type { Family, Processes } from "./processes.ts";
import { parseState, type ScriptFiles, wrapperScript } from "./shell-script.ts";

/** Resolves when the command is to be stopped. */
function stopRequest({ timeout, cancel }: ShellCommand): Promise<"timeout" | "cancel"> {
  const either = AbortSignal.any([timeout, cancel]);
  const aborted = either.aborted ? Promise.resolve() : once(either, "abort");
  return aborted.then(() => (cancel.aborted ? "cancel" : "timeout"));
}

/** Runs each command in a real bash of its own, which leads a new session. */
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
    const folder = `${this.#scratch}/${mark}`;
    const files = { command: `${folder}/command`, state: `${folder}/state` };
    await mkdir(folder, { recursive: true });
    try {
      await writeFile(files.command, command.script);
      const pipe = await OutputPipe.open(folder, command.onOutput);
      const status = await this.#supervise(command, files, mark, pipe.writeEnd).finally(() => pipe.drain());
      if (typeof status !== "number") return { status };
      return { status, state: await readFile(files.state, "utf8").then(parseState, () => undefined) };
    } finally {
      await rm(folder, { recursive: true, force: true });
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
      stdio: ["ignore", output, output],
      detached: true,
    });
    const exited = new Promise<number>((resolve, reject) => {
      shell.once("error", reject);
      shell.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    });
    if (shell.pid === undefined) return exited;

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
