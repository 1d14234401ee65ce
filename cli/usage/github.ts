import type { Command } from "commander";
import { clientCommand, commandGroup, notBlank, performOnRunning } from "./client-command.ts";

const HELP = `
Examples:
  belay github create --org acme
  belay github
  belay github connect TRIGGER

Give an App's id as a repository's authorization_token, or as a trigger's source.github_app_id.`;

const load = (): Promise<typeof import("../commands/github.ts")> => import("../commands/github.ts");

export function githubCommand(): Command {
  const list = clientCommand("list", "List GitHub Apps, newest first.").action(performOnRunning(load, "listApps"));
  const create = clientCommand("create", "Register an App on GitHub, in a browser on this machine, and store it.")
    .option("--org <name>", "the organization that owns it and the repositories; by default, you do", notBlank)
    .option("--host <host>", "that of a GitHub Enterprise Server", notBlank, "github.com")
    .action(performOnRunning(load, "createApp"));
  const connect = clientCommand("connect", "Send an App's events to a trigger, in place of any other.")
    .argument("<trigger>", "its id", notBlank)
    .action(performOnRunning(load, "connect"));
  return commandGroup("github", "Make a GitHub App, and connect it to a trigger.", HELP, [list, create, connect]);
}
