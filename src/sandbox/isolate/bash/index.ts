import { Failure, unsupported } from "../system/errors.ts";
import type { Process, Program, Setting } from "../system/process.ts";
import { takeShellOptions } from "./builtins.ts";
import { test } from "./conditions.ts";
import { interpreter } from "./interpreter.ts";
import { echo, printf } from "./printing.ts";
import { EXPORTED_FUNCTION, Shell } from "./shell.ts";
import { parseScript, syntaxProblem } from "./syntax.ts";

export const startShell = (setting: Setting): Shell =>
  Shell.start({ ...setting, meter: setting.meter.part() }, interpreter);

/** Runs `script` as all that `shell` does, and returns its exit code. */
export function runShell(shell: Shell, script: string): Promise<number> {
  return interpreter.live(shell, async () => {
    for (const [variable, body] of shell.variables.exported()) {
      const name = EXPORTED_FUNCTION.exec(variable)?.[1];
      if (name) await interpreter.runText(shell, body);
    }
    return interpreter.runText(shell, script);
  });
}

async function bash(process: Process): Promise<number> {
  const shell = startShell(process.setting);
  try {
    const args = [...process.args];
    const letters = takeShellOptions(args, shell);
    if (args[0] === "--" || args[0] === "-") args.shift();
    else if (args[0]?.startsWith("--")) throw unsupported(`${process.name} ${args[0]}`);
    if (/[^cnsl]/.test(letters)) throw unsupported(`${process.name} -${letters}`);
    const operand = letters.includes("s") ? undefined : args.shift();
    const file = letters.includes("c") ? undefined : operand;
    if (letters.includes("c") && operand === undefined) throw new Failure("-c: option requires an argument", 2);
    process.failureStatus = 127;
    const script = (letters.includes("c") ? operand : undefined) ?? (await process.read(file ?? "-"));
    if (letters.includes("n")) {
      const problem = syntaxProblem(parseScript(script, process.meter));
      if (problem) throw new Failure(`syntax error: ${problem}`, 2);
      return 0;
    }
    shell.name = file ?? (letters.includes("c") ? args.shift() : undefined) ?? process.name;
    shell.frame = { ...shell.frame, file };
    shell.positional = args;
    const status = await runShell(shell, script);
    await shell.backgroundEnded();
    return status;
  } finally {
    shell.meter.close();
  }
}

const testProgram: Program = (process) => {
  const shell = startShell(process.setting);
  return test(process, shell).finally(() => shell.meter.close());
};

/** The programs that need the shell's code. */
export const SHELL_PROGRAMS: Record<string, Program> = {
  bash,
  sh: bash,
  echo,
  printf,
  test: testProgram,
  "[": testProgram,
};
