import type { Command } from "commander";
import { clientCommand, commandGroup, notBlank, performOnRunning, positiveInteger } from "./client-command.ts";
import { parseSpendLimit } from "./spending.ts";

const load = (): Promise<typeof import("../commands/namespaces.ts")> => import("../commands/namespaces.ts");

function withCaps(command: Command): Command {
  return command
    .option("--max-sandboxes <count>", "sandboxes that it may run at once", positiveInteger)
    .option("--requests-per-minute <count>", "for all its keys together", positiveInteger)
    .option("--spend-limit <usd/period>", "the most that its sessions may spend, such as 300/month", parseSpendLimit);
}

export function namespacesCommand(): Command {
  const help = `
Examples:
  belay namespaces
  belay namespaces create acme --max-sandboxes 5
  BELAY_NAMESPACE=ID belay keys create acme --scopes admin
  belay namespaces update ID --no-max-sandboxes
  belay namespaces delete ID

These need the server's own BELAY_API_KEY.`;
  const id = ["<namespace>", "the namespace's id, from `belay namespaces`", notBlank] as const;
  const list = clientCommand("list", "List namespaces, newest first.").action(performOnRunning(load, "listNamespaces"));
  const create = withCaps(clientCommand("create", "Make a namespace, and print its id."))
    .argument("<name>", "whose it is", notBlank)
    .action(performOnRunning(load, "createNamespace"));
  const update = withCaps(clientCommand("update", "Change a namespace's name or caps."))
    .argument(...id)
    .option("--no-max-sandboxes", "remove that cap")
    .option("--no-requests-per-minute", "remove that cap")
    .option("--no-spend-limit", "remove that cap")
    .option("--name <name>", "a new name", notBlank)
    .action(performOnRunning(load, "updateNamespace"));
  const remove = clientCommand("delete", "Delete a namespace for good, with all that it stored.")
    .argument(...id)
    .action(performOnRunning(load, "deleteNamespace"));
  return commandGroup("namespaces", "Create, list, change and delete the namespaces that keep customers apart.", help, [
    list,
    create,
    update,
    remove,
  ]);
}
