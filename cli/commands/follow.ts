import { APIConnectionError } from "@anthropic-ai/sdk";
import { showDuration, showUsd } from "../../src/client/text.ts";
import type { SpendingLimit } from "../../src/core/log/records.ts";
import { budgetUsd } from "../../src/wire/anthropic/schemas/budget.ts";
import type { Session, SessionUsage } from "../../src/wire/anthropic/schemas/sessions.ts";
import { type Conversation, INTERRUPT } from "../client/conversation.ts";
import type { Outcome } from "../client/turn.ts";
import { BELAY } from "../output/invocation.ts";
import type { Terminal } from "../output/terminal.ts";
import type { FileReport } from "./changes.ts";
import { type Context, EXIT } from "./context.ts";

export interface JobOptions {
  leaveJobs?: true;
  waitJobs: number;
}

export function jobWaitOf({ leaveJobs, waitJobs }: JobOptions): { jobWaitMs: number } {
  return { jobWaitMs: leaveJobs ? 0 : waitJobs * 1000 };
}

/** A second Ctrl-C this soon is the first one again, passed on by `npm run` or another parent. */
const SIGNAL_ECHO_MS = 250;

/** How a turn ended, and whether the user pressed Ctrl-C during it. */
export interface Ending {
  outcome: Outcome;
  cancelled: boolean;
  /** Which bound it was, if the outcome is `budget_reached`. */
  limit: SpendingLimit;
}

export function isFinished({ outcome, cancelled }: Ending): boolean {
  return outcome === "end_turn" && !cancelled;
}

const VERDICTS: Record<Outcome, string> = {
  end_turn: "Done",
  unmet: "The outcome was not met",
  interrupted: "Interrupted",
  retries_exhausted: "Failed",
  budget_reached: "Paused at its budget or a limit",
  refusal: "The model refused",
  requires_action: "Waiting for a custom tool that this command cannot run",
  terminated: "The session has ended",
};

export function verdictOf(outcome: Outcome): string {
  // A newer server may stop for a newer reason.
  return outcome in VERDICTS ? VERDICTS[outcome] : `Stopped: ${outcome}`;
}

function sayHowToReturn(terminal: Terminal, { sessionId }: Conversation): void {
  terminal.note(`The session may still be working. To follow it: ${BELAY} attach ${sessionId}`);
}

/** Waits for a turn, during which Ctrl-C interrupts it and a second one leaves. */
export async function awaitTurn(
  terminal: Terminal,
  conversation: Conversation,
  turn: Promise<Outcome>,
): Promise<Ending> {
  let pressedAt: number | undefined;
  const onSignal = (): void => {
    if (pressedAt === undefined && conversation.busy) {
      pressedAt = performance.now();
      terminal.note("Interrupting… Press Ctrl-C again to leave without waiting.");
      conversation.send(INTERRUPT);
    } else if (performance.now() - (pressedAt ?? -Infinity) > SIGNAL_ECHO_MS) {
      sayHowToReturn(terminal, conversation);
      process.exit(EXIT.interrupted);
    }
  };
  process.on("SIGINT", onSignal);
  try {
    return { outcome: await turn, cancelled: pressedAt !== undefined, limit: conversation.limit };
  } catch (error) {
    if (error instanceof APIConnectionError) sayHowToReturn(terminal, conversation);
    throw error;
  } finally {
    process.off("SIGINT", onSignal);
  }
}

function showUsage(usage: SessionUsage): string {
  const sum = (...counts: number[]): string =>
    counts.reduce((total, count) => total + count, 0).toLocaleString("en-US");
  const { input_tokens, cache_read_input_tokens: cached, cache_creation: stored } = usage;
  const input = sum(input_tokens, cached, stored.ephemeral_5m_input_tokens, stored.ephemeral_1h_input_tokens);
  const tokens = `${input} tokens in${cached ? ` (${sum(cached)} cached)` : ""}, ${sum(usage.output_tokens)} out`;
  const cost = usage.belay.cost_usd === null ? "cost unknown" : showUsd(usage.belay.cost_usd);
  return `${tokens} · ${cost} · ${showDuration(usage.active_seconds)}`;
}

function howToGoOn({ id, budget, belay, agent }: Session, limit: SpendingLimit): string {
  if (limit === "allowance") return `It goes on by itself when its spend_limit has room: ${BELAY} attach ${id}`;
  const limits = { ...agent.belay.limits, ...belay.limits };
  const [now, option] = {
    budget: [`budget of ${showUsd(budgetUsd(budget))}`, "--budget USD"],
    max_tokens: [`limit of ${limits.max_tokens} tokens`, "--max-tokens COUNT"],
    max_active_s: [`limit of ${limits.max_active_s} s`, "--max-active-s SECONDS"],
  }[limit];
  return `To go on, raise its ${now}: ${BELAY} attach ${id} ${option}`;
}

/** Prints the closing line, and resolves to the exit code. */
export async function conclude(
  { api, terminal }: Context,
  sessionId: string,
  { outcome, cancelled, limit }: Ending,
  files: FileReport[],
): Promise<number> {
  const session = await api.session(sessionId);
  const { usage } = session;
  terminal.line("");
  terminal.write(verdictOf(outcome), outcome === "end_turn" ? "green" : "red");
  terminal.write(` · ${showUsage(usage)} · ${sessionId}\n`, "dim");
  if (outcome === "budget_reached") terminal.note(howToGoOn(session, limit), "yellow");
  if (outcome === "retries_exhausted") terminal.note(`To go on, send it a message: ${BELAY} chat ${sessionId}`);
  terminal.value({ type: "cli.result", session_id: sessionId, outcome, usage, files });
  if (cancelled) return EXIT.interrupted;
  return outcome === "end_turn" && files.every((file) => file.conflict === null) ? EXIT.ok : EXIT.failed;
}
