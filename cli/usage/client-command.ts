import { Command, InvalidArgumentError, Option } from "commander";
import type { Context } from "../commands/context.ts";
import type { Demand } from "../dev/on-demand.ts";

/** Takes the command's arguments and then its options. It resolves to the exit code, unless that is 0. */
type Work = (context: Context, ...args: never[]) => Promise<number | void>;

/** Makes a command's action of the function `name` in a module, which is loaded only when the command runs. */
type Performer = <Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Work>>,
  name: Name,
) => (...args: unknown[]) => Promise<void>;

function performer(demand: Demand): Performer {
  return (load, name) =>
    async (...args) => {
      const { json } = (args.pop() as Command).opts<{ json?: true }>();
      const { withContext } = await import("../commands/context.ts");
      const work: Work = async (context) => (await load())[name](context, ...(args as never[]));
      process.exitCode = await withContext(json === true, demand, work);
    };
}

/** For a command that starts a task. With no server running, it starts one. */
export const performTask = performer("always");

/** For a command about sessions. It starts that server again, if a task has ever run there. */
export const perform = performer("if_used");

/** For a command that sets up a server, which would be of no use on one that soon stops. */
export const performOnRunning = performer("never");

export function notBlank(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It must not be blank.");
  return text;
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

export function integerUpTo(most: number): (text: string) => number {
  return (text) => {
    if (positiveInteger(text) > most) throw new InvalidArgumentError(`It must be at most ${most}.`);
    return Number(text);
  };
}

/** For a list. `all` says what --all shows. */
export function withLimit(command: Command, all: string): Command {
  return command
    .option("--limit <count>", "at most this many", positiveInteger, 20)
    .addOption(new Option("--all", all).conflicts("limit"));
}

export function clientCommand(name: string, summary: string, help = ""): Command {
  return new Command(name)
    .description(summary)
    .option("--json", "print one JSON value a line, and nothing else, on stdout")
    .addHelpText("after", help);
}

/** A command whose first argument is a session. */
export function sessionCommand(name: string, summary: string, help = ""): Command {
  return clientCommand(name, summary, help).argument("<session>", "the session's id, from `belay sessions`", notBlank);
}

/** A command with subcommands, of which the first is the default. */
export function commandGroup(name: string, summary: string, help: string, commands: Command[]): Command {
  const group = new Command(name).description(summary).addHelpText("after", help);
  for (const [index, command] of commands.entries()) group.addCommand(command, { isDefault: index === 0 });
  return group;
}
