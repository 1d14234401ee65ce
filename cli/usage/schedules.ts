import type { Command } from "commander";
import { clientCommand, commandGroup, notBlank, performOnRunning, withLimit } from "./client-command.ts";

const HELP = `
Examples:
  belay schedules
  belay schedules runs DEPLOYMENT
  belay schedules pause DEPLOYMENT
  belay attach "$(belay schedules run DEPLOYMENT)"

A schedule is one of the API's deployments. Only the key that it acts as, or an admin, may pause or run it.`;

const load = (): Promise<typeof import("../commands/schedules.ts")> => import("../commands/schedules.ts");

function actionCommand(name: "pause" | "unpause" | "run", summary: string): Command {
  return clientCommand(name, summary)
    .argument("<deployment>", "its id, from `belay schedules`", notBlank)
    .action(performOnRunning(load, name));
}

export function schedulesCommand(): Command {
  const list = clientCommand("list", "List schedules, newest first.").action(performOnRunning(load, "list"));
  const runs = withLimit(clientCommand("runs", "List runs and skipped slots, newest first."), "every run")
    .argument("[deployment]", "only those of this schedule", notBlank)
    .action(performOnRunning(load, "runs"));
  return commandGroup("schedules", "List, pause and run scheduled agents.", HELP, [
    list,
    runs,
    actionCommand("pause", "Start no more runs. One that is going goes on."),
    actionCommand("unpause", "Go on from the next slot."),
    actionCommand("run", "Start a run now, and print its session's id."),
  ]);
}
