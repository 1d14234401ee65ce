import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { CommandOutput } from "./command-output.ts";
import type { ShellExit } from "./machine.ts";
import { ThreadShell } from "./shell-state.ts";
import { withNotes } from "./text.ts";
import { defineTool, failure, success, type ToolContext, ToolError, type ToolOutcome } from "./tool.ts";

function statusNotes(status: ShellExit["status"], timeoutMs: number): string[] {
  if (status === "cancel") return ["The command was interrupted."];
  if (status === "timeout")
    return [`The command timed out after ${timeoutMs} ms. If it needs longer, raise timeout_ms.`];
  return status === 0 ? [] : [`Exit code ${status}`];
}

async function runCommand(script: string, timeoutMs: number, context: ToolContext): Promise<ToolOutcome> {
  const thread = new ThreadShell(context);
  const state = await thread.load();
  context.signal.throwIfAborted();

  const output = new CommandOutput(context);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const exit = await context.machine.shell
    .run({ script, state, timeout: timeout.signal, cancel: context.signal, onOutput: (bytes) => output.add(bytes) })
    .finally(() => clearTimeout(timer));

  const shown = await output.finish();
  await thread.save(exit.state ?? state);
  const text = withNotes(shown, [...thread.notes, ...statusNotes(exit.status, timeoutMs)]);
  return exit.status === 0 ? success(text.trim() === "" ? "[No output]" : text) : failure(text);
}

export const bash = defineTool({
  name: "bash",
  kind: "sandbox_write",
  description:
    "Runs a bash command, and returns its standard output and standard error, with the exit code if that is not 0. " +
    "The working directory, at first /workspace, and exported variables carry over to later commands; other " +
    "variables, functions and shell options do not. There is no terminal and no input, so avoid anything " +
    "interactive. Long output is shortened, and saved to a file that the result names. To read, search or change " +
    "files, prefer the tools made for that, if you have them.",
  input: {
    command: z
      .string()
      .refine((command) => !command.includes("\0"), "must not contain a NUL character")
      .optional()
      .describe("The command, which may have many lines. Required unless restart is true."),
    restart: z.boolean().optional().describe("First reset the working directory and exported variables."),
    timeout_ms: z
      .int()
      .min(0)
      .max(LIMITS.commandMs)
      .optional()
      .describe(`Stop the command after this many milliseconds. The default is ${LIMITS.defaultCommandMs}.`),
  },
  async run({ command, restart, timeout_ms }, context) {
    if (!command && !restart) throw new ToolError("Give a command to run, or set restart to true.");
    context.willChange();
    if (restart) await new ThreadShell(context).reset();
    if (!command) return success("The working directory and exported variables were reset.");
    return runCommand(command.toWellFormed(), timeout_ms || LIMITS.defaultCommandMs, context);
  },
});
