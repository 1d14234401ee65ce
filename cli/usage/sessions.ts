// The commands that start and follow sessions.

import { type Command, InvalidArgumentError, Option } from "commander";
import { LIMITS } from "../../src/limits.ts";
import type { Budget } from "../../src/wire/anthropic/schemas/budget.ts";
import type { Permissions } from "../client/start.ts";
import {
  clientCommand,
  integerUpTo,
  notBlank,
  perform,
  performTask,
  positiveInteger,
  sessionCommand,
} from "./client-command.ts";
const PERMISSIONS: Permissions[] = ["allow", "auto", "ask"];
const LEAVE_JOBS = ["--leave-jobs", "return when the turn ends, even if a job still runs"] as const;
const WAIT_JOBS = ["--wait-jobs <seconds>", "how long to wait for jobs after a turn"] as const;

export function budgetOf(text: string): Budget {
  const cents = /^(\d{1,10}(\.\d\d?)?|\.\d\d?)$/.test(text) ? Math.round(Number(text) * 100) : 0;
  if (cents === 0) throw new InvalidArgumentError("It must be US dollars in whole cents above 0, such as 5 or 0.50.");
  return { type: "limit", max_list_cost: { amount: String(cents), currency: "USD" } };
}

/** No job runs for longer than this allows, and a timer cannot be set to just any time. */
function jobWait(text: string): number {
  return Math.min(positiveInteger(text), (LIMITS.jobMs + LIMITS.jobGraceMs) / 1000);
}

function withHost(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function withBounds(command: Command): Command {
  return command
    .option("--budget <usd>", "pause before the session's model calls cost more than this in all", budgetOf)
    .option("--max-tokens <count>", "pause before they use more tokens than this in all", positiveInteger)
    .option("--max-active-s <seconds>", "pause when the session has run for this long in all", positiveInteger)
    .option("--allow-host <host>", "let the sandbox reach this host, or *.domain; may be repeated", withHost)
    .option("--allow-registries", "let the sandbox reach the public registries of npm, pip, cargo and the like");
}

function withStartOptions(command: Command): Command {
  const permissions = "run every call, ask unless it only reads, or always ask (default: allow, or the agent's own)";
  return withBounds(command)
    .addOption(new Option("--permissions <mode>", permissions).choices(PERMISSIONS))
    .option("--dir <path>", "upload this folder as /workspace, without ignored files and secrets", notBlank)
    .option("--upload-secrets", "also upload untracked files that seem to hold a secret, such as .env")
    .option("--write", "write the agent's changes back to --dir")
    .option("--model <name>", "the model (default: $BELAY_MODEL, the one provider's current model, or demo)", notBlank)
    .option("--agent <agent>", "an id or an applied file, with its own model unless --model is given", notBlank)
    .option("--environment <environment>", "an id or an applied file", notBlank);
}

export function runCommand(): Command {
  const help = `
Examples:
  belay run "fix the failing test" --dir . --write --model anthropic/claude-sonnet-5-6
  belay run '$ ls -la' --dir . --model demo      demo runs a task that starts with "$ " as a command
  belay run "upgrade the dependencies" --dir . --permissions auto --budget 5
  belay run "make the build pass" --dir . --allow-registries --allow-host github.com
  belay run "speed up the parser" --dir . --until "The tests pass, and the benchmark takes under 1 s."
  belay run - --json < task.md

With no terminal, a call that needs approval waits for \`belay approvals\`.
Ctrl-C interrupts the turn, and a second one leaves without waiting.
Exits with 0 if the turn finished, 130 after Ctrl-C, and 1 on any failure, conflict or unmet rubric.`;
  return withStartOptions(clientCommand("run", "Give an agent one task and watch it work.", help))
    .option("--until <rubric>", "have a grader check the work against this, and the agent revise it", notBlank)
    .option(
      "--max-iterations <count>",
      `the most evaluations (default: ${LIMITS.defaultOutcomeIterations})`,
      integerUpTo(LIMITS.outcomeIterations),
    )
    .option(...LEAVE_JOBS)
    .option(...WAIT_JOBS, jobWait, LIMITS.cliJobWaitMs / 1000)
    .argument("<task>", "what to do, or - to read it from stdin")
    .action(performTask(() => import("../commands/run.ts"), "run"));
}

export function chatCommand(): Command {
  const help = `
Examples:
  belay chat --dir . --write        changes are written back after each turn
  belay chat SESSION                continue a session
  belay chat < questions.txt        one turn for each line

A line typed while the agent works steers it. Ctrl-C interrupts a turn, and at the prompt it leaves.`;
  return withStartOptions(clientCommand("chat", "Talk with an agent, in a new session or an earlier one.", help))
    .argument("[session]", "the id of a session to continue", notBlank)
    .action((session: string | undefined, ...rest: unknown[]) =>
      (session ? perform : performTask)(() => import("../commands/chat.ts"), "chat")(session, ...rest),
    );
}

export function attachCommand(): Command {
  const help = `
Examples:
  belay attach SESSION
  belay attach SESSION --dir . --write        bring the agent's changes into the folder that was uploaded
  belay attach SESSION --dir copy --write     download its files into a new folder
  belay attach SESSION --budget 10            raise its budget, so that paused work goes on

Ctrl-C interrupts a running turn, and a second one leaves without waiting.
Exits as \`belay run\` does, by how the session's last turn ended.`;
  return withBounds(sessionCommand("attach", "Replay a session, then follow it until it is idle.", help))
    .option("--dir <path>", "list the agent's changes to this folder", notBlank)
    .option("--write", "write those changes to --dir")
    .option(...LEAVE_JOBS)
    .option(...WAIT_JOBS, jobWait, LIMITS.cliJobWaitMs / 1000)
    .action(perform(() => import("../commands/attach.ts"), "attach"));
}

export function previewCommand(): Command {
  const help = `
Examples:
  belay preview SESSION                  a link to each port that the agent has offered
  belay preview SESSION 5173 --for 600

Whoever has a link can use the server on that port.`;
  return sessionCommand("preview", "Print a link that opens a port of a session's sandbox in a browser.", help)
    .argument("[port]", "a port on which a server in the sandbox listens", positiveInteger)
    .option("--for <seconds>", "the link's life, by default an hour", positiveInteger)
    .action(perform(() => import("../commands/preview.ts"), "preview"));
}
