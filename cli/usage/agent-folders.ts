import { Command } from "commander";
import { clientCommand, notBlank, performOnRunning } from "./client-command.ts";

export function initCommand(): Command {
  const help = `
Examples:
  belay init reviewer && belay apply reviewer

It writes an agent, an environment, a skill and a weekly schedule, and never replaces a file.`;
  return new Command("init")
    .description("Start a folder that defines an agent.")
    .argument("[folder]", "where to write it", notBlank, ".")
    .addHelpText("after", help)
    .action(async (folder: string) => {
      process.exitCode = await (await import("../commands/init.ts")).init(folder);
    });
}

export function applyCommand(): Command {
  const help = `
Examples:
  belay apply --dry-run
  belay apply agents/reviewer.md      that file, and those that it refers to
  BELAY_URL=https://acme.example.com BELAY_API_KEY=… belay apply

It reads the files that \`ant apply\` does, and keeps each server's ids in belay-lock.json.
It is safe to run again, also after it failed or was killed.`;
  return clientCommand("apply", "Make the server match a folder of agents, skills, schedules and triggers.", help)
    .argument("[paths...]", "folders or files (default: the current folder)")
    .option("--dry-run", "show the plan, and change nothing")
    .option("--prune", "archive what no file declares any more, and delete such skills")
    .option("--force", "write over changes that were made on the server")
    .option("--adopt", "let a new file take over the resource that has its name")
    .option("-y, --yes", "accepted for scripts written for ant; nothing is ever asked")
    .action(performOnRunning(() => import("../commands/apply.ts"), "apply"));
}

export function buildsCommand(): Command {
  const help = `
Examples:
  belay builds ENVIRONMENT
  belay builds environments/app.yaml --new

A build installs an environment's packages and repositories, and runs its belay.prepare, once for all its sessions.`;
  return clientCommand("builds", "List an environment's builds, or make a new one.", help)
    .argument("<environment>", "its id, or its file in an applied folder", notBlank)
    .option("--new", "build now and wait for the end; this needs an admin key")
    .action(performOnRunning(() => import("../commands/builds.ts"), "builds"));
}
