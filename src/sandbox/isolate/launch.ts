import { posix } from "node:path";
import { SHELL_PROGRAMS } from "./bash/index.ts";
import type { MemoryDisk } from "./memory-disk.ts";
import { PROGRAMS } from "./programs/index.ts";
import { Failure, Killed, unsupported } from "./system/errors.ts";
import { DEVICE_PATHS, PROGRAM_FOLDERS } from "./system/files.ts";
import { Process, type Program, type Setting } from "./system/process.ts";
import { chomp } from "./system/text.ts";

const ALL_PROGRAMS = new Map(Object.entries({ ...PROGRAMS, ...SHELL_PROGRAMS }));

/** The first line of a program's file, which a link or a copy keeps. */
const MARK = "#!simulated ";

/** Gives scripts the files that they look for. */
export function installPrograms(disk: MemoryDisk): void {
  for (const folder of PROGRAM_FOLDERS) {
    for (const name of ALL_PROGRAMS.keys()) disk.writeFile(`${folder}/${name}`, `${MARK}${name}\n`).mode = 0o755;
  }
  for (const path of DEVICE_PATHS) disk.writeFile(path, "");
}

/** The program that the process's name stands for, or one that runs its interpreter. */
async function programFor(process: Process): Promise<Program> {
  const { name, files, meter } = process;
  const path = await process.findCommand(name);
  if (path === undefined)
    throw new Failure(name.includes("/") ? "No such file or directory" : "command not found", 127);
  const stat = await files.stat(path);
  if (!stat?.isFile || !(stat.mode & 0o111))
    throw new Failure(stat?.isFile ? "Permission denied" : "Is a directory", 126);
  const line = chomp((await (await files.openToRead(path)).readLine(meter)) ?? "");
  const program = line.startsWith(MARK) ? ALL_PROGRAMS.get(line.slice(MARK.length)) : undefined;
  // Models run `--version` to learn what is installed.
  if (program && process.args[0] === "--version") return () => process.print(`${posix.basename(name)} (simulated)\n`);
  if (program) return program;
  if (line.startsWith("#!") && line.endsWith("\r"))
    throw new Failure("cannot execute: the first line ends in CRLF", 127);
  if (line.includes("\0")) throw unsupported(`the native program ${posix.basename(name)}`);
  const [, interpreter = "/bin/bash", argument] = /^#!\s*(\S+)\s*(.*)/.exec(line.trimEnd()) ?? [];
  return () => process.spawn([interpreter, ...(argument ? [argument] : []), path, ...process.args]);
}

export async function launch(command: readonly string[], setting: Setting): Promise<number> {
  const meter = setting.meter.part();
  const process = new Process(command, { ...setting, meter });
  try {
    return await meter.asProcess(async () => process.run(await programFor(process)));
  } catch (error) {
    // A signal that is meant for the caller ends the caller too.
    if (error instanceof Killed && !setting.meter.signal.aborted) return error.status;
    if (!(error instanceof Failure)) throw error;
    await process.printError(`bash: ${process.name}: ${error.message}\n`);
    return error.status ?? 1;
  }
}
