// The commands that decide who may do what.

import { type Command, InvalidArgumentError } from "commander";
import type { KeyScope } from "../../src/features/keys/schemas.ts";
import { clientCommand, commandGroup, notBlank, perform, performOnRunning, sessionCommand } from "./client-command.ts";
import { parseSpendLimit } from "./spending.ts";

const SCOPES: KeyScope[] = ["read", "run", "approve", "admin", "work"];

function answerCommand(result: "allow" | "deny", summary: string): Command {
  return sessionCommand(result, summary)
    .argument("<call>", "the call's id, from `belay approvals`", notBlank)
    .action(perform(() => import("../commands/approvals.ts"), result));
}

export function approvalsCommand(): Command {
  const help = `
Examples:
  belay approvals
  belay approvals allow SESSION CALL
  belay approvals deny SESSION CALL --message "Not on main."

A key with only the approve scope is enough.`;
  const list = clientCommand("list", "Show each waiting call whole, oldest first.").action(
    perform(() => import("../commands/approvals.ts"), "listApprovals"),
  );
  const deny = answerCommand("deny", "Refuse a call. The turn goes on without it.");
  return commandGroup("approvals", "List and answer the calls that wait for approval, in any session.", help, [
    list,
    answerCommand("allow", "Let a call run."),
    deny.option("--message <text>", "tell the model why", notBlank),
  ]);
}

const load = (): Promise<typeof import("../commands/keys.ts")> => import("../commands/keys.ts");

function scopeList(text: string, earlier: KeyScope[] = []): KeyScope[] {
  const scopes = text.split(",").map((name) => {
    const scope = SCOPES.find((known) => known === name.trim());
    if (scope === undefined) throw new InvalidArgumentError(`The scopes are ${SCOPES.join(", ")}.`);
    return scope;
  });
  return [...new Set([...earlier, ...scopes])];
}

export function keysCommand(): Command {
  const help = `
Examples:
  belay keys
  belay keys create ci --scopes run,approve > ci.key
  belay keys limit KEY 20/day
  belay keys revoke KEY --stop

These need an admin key.`;
  const list = clientCommand("list", "List keys, newest first.").action(performOnRunning(load, "listKeys"));
  const create = clientCommand("create", "Make a key, and print its secret.")
    .argument("<name>", "who or what will use it", notBlank)
    .requiredOption("--scopes <list>", `what it may do: any of ${SCOPES.join(",")}`, scopeList)
    .option("--environment <id>", "with the scope work: the self-hosted environment that it serves", notBlank)
    .option("--spend-limit <usd/period>", "the most that its sessions may spend, such as 20/day", parseSpendLimit)
    .action(performOnRunning(load, "createKey"));
  const limit = clientCommand("limit", "Change the most that a key's sessions may spend together.")
    .argument("<key>", "the key's id, from `belay keys`", notBlank)
    .argument("<usd/period>", "such as 20/day or 300/month, or none", (text) =>
      text === "none" ? text : parseSpendLimit(text),
    )
    .action(performOnRunning(load, "limitKey"));
  const revoke = clientCommand("revoke", "End a key and its tokens, for good.")
    .argument("<key>", "the key's id, from `belay keys`", notBlank)
    .option("--stop", "also stop the sessions that it started")
    .action(performOnRunning(load, "revokeKey"));
  return commandGroup("keys", "Create, list, limit and revoke API keys.", help, [list, create, limit, revoke]);
}
