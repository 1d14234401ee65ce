import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { approvalsCommand, keysCommand } from "./usage/access.ts";
import { applyCommand, buildsCommand, initCommand } from "./usage/agent-folders.ts";
import { devCommand } from "./usage/dev.ts";
import { archiveCommand, deleteCommand, sessionsCommand, stopCommand } from "./usage/fleet.ts";
import { githubCommand } from "./usage/github.ts";
import {
  diffCommand,
  exportCommand,
  filesCommand,
  forkCommand,
  historyCommand,
  importCommand,
  rewindCommand,
  traceCommand,
} from "./usage/history.ts";
import { namespacesCommand } from "./usage/namespaces.ts";
import { deployCommand, doctorCommand, drillCommand } from "./usage/operations.ts";
import { schedulesCommand } from "./usage/schedules.ts";
import { attachCommand, chatCommand, previewCommand, runCommand } from "./usage/sessions.ts";
import { usageCommand } from "./usage/spending.ts";
import { triggersCommand } from "./usage/triggers.ts";

const HELP = `
Examples:
  belay dev                                     start a server on this machine
  belay run "fix the failing test" --dir .      let an agent work on a copy of this folder
  belay chat --model anthropic/claude-sonnet-5-6
  belay drill                                   see the work survive kills

Environment:
  BELAY_URL, BELAY_API_KEY   the server to use, in place of a running \`belay dev\`
  BELAY_NAMESPACE            the id of the namespace in which the server's own key works
  BELAY_MODEL                the model to use when there is no --model
  NO_COLOR                   turns colour off`;

function withUsageHint(command: Command): Command {
  const hint = `Run \`belay ${command.name()} --help\` for usage.`;
  // A mistyped subcommand is taken for an argument of the default one, so all point to their parent's help.
  for (const each of [command, ...command.commands]) each.showHelpAfterError(hint);
  return command;
}

export function createProgram(): Command {
  const program = new Command("belay")
    .description("Run agents whose sessions survive crashes, restarts and lost connections.")
    .version(manifest.version)
    .addHelpText("after", HELP);

  // These hold only flags and help. Each imports its work when it runs, so none pays for another's start-up.
  const commands = [
    [devCommand(), runCommand(), chatCommand(), attachCommand(), previewCommand()],
    [
      sessionsCommand(),
      stopCommand(),
      archiveCommand(),
      deleteCommand(),
      approvalsCommand(),
      keysCommand(),
      usageCommand(),
    ],
    [historyCommand(), traceCommand(), filesCommand(), diffCommand(), forkCommand(), rewindCommand(), drillCommand()],
    [exportCommand(), importCommand()],
    [initCommand(), applyCommand(), schedulesCommand(), triggersCommand(), buildsCommand(), githubCommand()],
    [namespacesCommand(), deployCommand(), doctorCommand()],
  ].flat();

  for (const command of commands) program.addCommand(withUsageHint(command));
  return program;
}
