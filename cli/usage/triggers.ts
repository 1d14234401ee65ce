import { type Command, Option } from "commander";
import {
  clientCommand,
  commandGroup,
  notBlank,
  performOnRunning,
  positiveInteger,
  withLimit,
} from "./client-command.ts";

const HELP = `
Examples:
  belay triggers
  belay triggers deliveries TRIGGER --status failed
  belay triggers pause TRIGGER
  belay triggers rotate TRIGGER --overlap 3600

To make a trigger, put a file in triggers/ and run \`belay apply\`, or use the console. Changing one takes an admin key.`;

const load = (): Promise<typeof import("../commands/triggers.ts")> => import("../commands/triggers.ts");

function triggerCommand(name: string, summary: string): Command {
  return clientCommand(name, summary).argument("<trigger>", "its id, from `belay triggers`", notBlank);
}

function actionCommand(name: "pause" | "unpause", summary: string): Command {
  return triggerCommand(name, summary).action(performOnRunning(load, name));
}

export function triggersCommand(): Command {
  const list = clientCommand("list", "List triggers, newest first.").action(performOnRunning(load, "list"));
  const statuses = ["waiting", "delivered", "ignored", "cancelled", "failed"];
  const deliveries = withLimit(
    triggerCommand("deliveries", "List what it received, and what became of each."),
    "every delivery",
  )
    .addOption(new Option("--status <status>", "only those with this status").choices(statuses))
    .action(performOnRunning(load, "deliveries"));
  const rotate = triggerCommand("rotate", "Replace its signing secret, and print the new one.")
    .option("--overlap <seconds>", "let the old one work for this long", positiveInteger)
    .action(performOnRunning(load, "rotate"));
  const slackApp = triggerCommand(
    "slack-app",
    "Print the link that makes its Slack app. With --json, the manifest.",
  ).action(performOnRunning(load, "slackApp"));
  return commandGroup("triggers", "List and pause triggers, and see what they received.", HELP, [
    list,
    deliveries,
    actionCommand("pause", "Ignore its deliveries. Sessions that are working go on."),
    actionCommand("unpause", "Act on its deliveries again."),
    rotate,
    slackApp,
  ]);
}
