import { Command, InvalidArgumentError } from "commander";
import type { Context } from "../commands/context.ts";

export interface OutputOptions {
  json?: true;
}

/** Resolves to the exit code. */
type Action = (context: Context) => Promise<number>;

export async function perform(options: OutputOptions, action: Action): Promise<void> {
  const { withContext } = await import("../commands/context.ts");
  process.exitCode = await withContext(options.json === true, action);
}

export function notBlank(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It must not be blank.");
  return text;
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

export function clientCommand(name: string, summary: string, help: string): Command {
  return new Command(name)
    .description(summary)
    .option("--json", "print one JSON value a line, and nothing else, on stdout")
    .addHelpText("after", help);
}

/** A command whose first argument is a session. */
export function sessionCommand(name: string, summary: string, help: string): Command {
  return clientCommand(name, summary, help).argument("<session>", "the session's id, from `belay sessions`", notBlank);
}
