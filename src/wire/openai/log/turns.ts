// No record stands for a turn. A turn is folded from a thread's entries, and is named by the seq of its first.

import type { SessionTurnError, TokenUsage } from "openai/resources/beta/agents/agents";
import type { Turn as TurnView } from "openai/resources/beta/agents/sessions/turns/turns";
import { AUXILIARY } from "../../../core/agent.ts";
import { textIn } from "../../../core/content.ts";
import { callId, place } from "../../../core/ids.ts";
import { spentAfter } from "../../../core/log/fold-thread.ts";
import type { Log } from "../../../core/log/log.ts";
import {
  callsIn,
  type Entry,
  type LoggedCall,
  PRIMARY_THREAD,
  type Problem,
  type RecordOf,
  type RecordType,
  type Spent,
} from "../../../core/log/records.ts";
import { NOTHING_SPENT, tokensOf } from "../../../core/log/state.ts";
import { seconds, subagentId, turnId } from "../ids.ts";

/** Where a call's item is: its place in the log, and its index among the turn's outputs. */
export interface Shown {
  place: string;
  index: number;
}

export interface Turn {
  seq: number;
  thread: number;
  createdAt: number;
  startedAt: number | null;
  end: { seq: number; at: number } | null;
  status: TurnView["status"];
  error: SessionTurnError | null;
  spent: Spent;
  /** How many output items it has. */
  outputs: number;
  /** The calls of the latest reply. One that is null is a function that waits for approval. */
  calls: Record<string, Shown | null>;
  /** The calls that the client has been asked to act on. */
  announced: string[];
  isAnswered: boolean;
  isInterrupted: boolean;
}

/** What one entry does. It may both end a turn and open the next. */
export interface Transition {
  before: Turn | null;
  ended: Turn | null;
  open: Turn | null;
}

const TYPES: RecordType[] = [
  "message.received",
  "messages.read",
  "interrupt.received",
  "turn.running",
  "turn.idle",
  "step.failed",
  "limit.reached",
  "model.started",
  "model.finished",
  "model.consulted",
  "model.failed",
  "call.decided",
  "outcome.evaluating",
  "session.forked",
  "session.rewound",
];

const ERROR_CODES: Partial<Record<Problem["kind"], SessionTurnError["code"]>> = {
  billing_error: "credit_balance_exhausted",
  model_overloaded_error: "server_overloaded",
  model_rate_limited_error: "rate_limit_exceeded",
  tool_use_limit_reached_error: "usage_limit_exceeded",
  compaction_limit_reached_error: "context_length_exceeded",
};

/** Folded states that are kept for each log, so that a stream folds each entry once. */
const REMEMBERED = 64;

const remembered = new WeakMap<Log, { thread: number; seq: number; turn: Turn | null }[]>();

function begin({ seq, at, thread }: Entry, startedAt: number | null): Turn {
  const status = startedAt === null ? "queued" : "in_progress";
  const progress = { outputs: 0, calls: {}, announced: [], isAnswered: false, isInterrupted: false };
  return { seq, thread, createdAt: at, startedAt, end: null, status, error: null, spent: NOTHING_SPENT, ...progress };
}

export function hasText({ parts }: RecordOf<"model.finished">): boolean {
  return textIn(parts).trim() !== "";
}

export function hasReasoning({ parts }: RecordOf<"model.finished">): boolean {
  return parts.some(({ type }) => type === "reasoning");
}

/** Clients run every function call that they see, so they see none that may not run. */
function visibility({ kind, toolset, permission }: LoggedCall): "shown" | "held" | "hidden" {
  if (kind === "invalid" || toolset === AUXILIARY || (kind === "client" && permission?.decision === "deny"))
    return "hidden";
  return kind === "client" && permission?.decision === "ask" ? "held" : "shown";
}

export function isShownAtOnce(call: LoggedCall): boolean {
  return visibility(call) === "shown";
}

function afterReply(turn: Turn, seq: number, reply: RecordOf<"model.finished">): Turn {
  let outputs = turn.outputs + Number(hasText(reply)) + Number(hasReasoning(reply));
  const calls: Turn["calls"] = {};
  for (const [index, call] of callsIn(reply).entries()) {
    const id = callId(seq, index);
    if (visibility(call) !== "hidden") calls[id] = isShownAtOnce(call) ? { place: id, index: outputs++ } : null;
  }
  return { ...turn, outputs, calls, isAnswered: callsIn(reply).length === 0 && !reply.lapse };
}

/** Folds an entry that does not end the turn. */
function afterEntry(turn: Turn, { record, seq, at }: Entry): Turn {
  switch (record.type) {
    case "turn.running":
    case "model.started":
      return { ...turn, status: "in_progress", startedAt: turn.startedAt ?? at };
    case "turn.idle":
      return { ...turn, status: "waiting", announced: record.waitingCalls };
    case "interrupt.received":
      return { ...turn, isInterrupted: turn.isInterrupted || record.effective };
    case "step.failed":
      if (record.retryAt !== null) return turn;
      return { ...turn, error: { code: ERROR_CODES[record.kind] ?? "server_error", message: record.message } };
    case "limit.reached":
      return { ...turn, error: { code: "session_budget_exceeded", message: record.message } };
    case "model.finished":
      return afterReply(turn, seq, record);
    case "call.decided": {
      const announced = turn.announced.filter((call) => call !== record.call);
      if (!record.allowed || turn.calls[record.call] !== null) return { ...turn, announced };
      const calls = { ...turn.calls, [record.call]: { place: place(seq), index: turn.outputs } };
      return { ...turn, announced, calls, outputs: turn.outputs + 1 };
    }
    default:
      return turn;
  }
}

function outcomeOf(turn: Turn, { record }: Entry): Pick<Turn, "status" | "error"> {
  const stop = record.type === "turn.idle" ? record.stop : null;
  if (stop === "refusal")
    return { status: "failed", error: { code: "invalid_request", message: "The model refused." } };
  if (stop === "retries_exhausted" || stop === "budget_reached") {
    const code = stop === "budget_reached" ? "session_budget_exceeded" : "server_error";
    return { status: "failed", error: turn.error ?? { code, message: "The turn could not go on." } };
  }
  return { status: turn.isAnswered && !turn.isInterrupted ? "completed" : "cancelled", error: null };
}

function endsTurn({ record }: Entry): boolean {
  if (record.type === "turn.idle") return record.stop !== "requires_action";
  // A grader comes after a completed turn, and a revision is the next, though the thread runs on through both.
  return record.type === "outcome.evaluating" || record.type === "session.forked" || record.type === "session.rewound";
}

function advance(before: Turn | null, entry: Entry): Transition {
  const { record, seq, at } = entry;
  if (!before) {
    const isAtWork =
      record.type === "turn.running" || record.type === "messages.read" || record.type === "model.started";
    if (isAtWork) return { before, ended: null, open: begin(entry, at) };
    const opens = record.type === "message.received" && !record.queued;
    return { before, ended: null, open: opens ? begin(entry, null) : null };
  }
  const turn = { ...before, spent: spentAfter(before.spent, record) };
  // Messages that wait behind a cancel start the next turn, and the thread never idles between the two.
  const isReplaced = record.type === "messages.read" && turn.isInterrupted;
  if (!isReplaced && !endsTurn(entry)) return { before, ended: null, open: afterEntry(turn, entry) };
  const ended = { ...turn, ...outcomeOf(turn, entry), end: { seq, at } };
  return { before, ended, open: isReplaced ? begin(entry, at) : null };
}

/** The latest seq before `seq` after which the thread surely had no turn, or 0. */
function lastTurnEnd(log: Log, thread: number, seq: number): number {
  const types = ["turn.idle", "outcome.evaluating", "session.forked", "session.rewound"] as const;
  for (const entry of log.read({ from: seq - 1, descending: true, thread, types }))
    if (endsTurn(entry)) return entry.seq;
  return 0;
}

/** The thread's open turn just before the entry `seq`. */
export function turnBefore(log: Log, thread: number, seq: number): Turn | null {
  const known = remembered.get(log) ?? [];
  const [nearest] = known.filter((one) => one.thread === thread && one.seq < seq).sort((a, b) => b.seq - a.seq);
  if (nearest?.seq === seq - 1) return nearest.turn;
  const rest = nearest && seq - nearest.seq < REMEMBERED ? 0 : lastTurnEnd(log, thread, seq);
  const start = nearest && nearest.seq >= rest ? nearest : { seq: rest, turn: null };
  let { turn } = start;
  for (const entry of log.read({ from: start.seq + 1, to: seq - 1, thread, types: TYPES }))
    turn = advance(turn, entry).open;
  remembered.set(log, [...known.slice(1 - REMEMBERED), { thread, seq: seq - 1, turn }]);
  return turn;
}

export function transitionAt(log: Log, entry: Entry): Transition {
  return advance(turnBefore(log, entry.thread, entry.seq), entry);
}

/** The thread's turns that are open at or after the entry `from`, oldest first, each as it is now. */
export function* turnsFrom(log: Log, thread: number, from: number): Generator<Turn, void> {
  let turn = turnBefore(log, thread, from);
  for (const entry of log.read({ from, thread, types: TYPES })) {
    const { ended, open } = advance(turn, entry);
    if (ended) yield ended;
    turn = open;
  }
  if (turn) yield turn;
}

/** The thread's turns that began before the entry `before`, newest first. */
export function* turnsBackFrom(log: Log, thread: number, before: number): Generator<Turn, void> {
  for (let end = before; end > 1;) {
    const rest = lastTurnEnd(log, thread, end);
    const turns: Turn[] = [];
    for (const turn of turnsFrom(log, thread, rest + 1)) {
      if (turn.seq < end) turns.push(turn);
      if ((turn.end?.seq ?? end) >= end) break;
    }
    yield* turns.reverse();
    end = rest;
  }
}

export function usageView({ usage }: Spent): TokenUsage {
  return {
    input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
    input_tokens_details: { cached_tokens: usage.cacheRead },
    output_tokens: usage.output,
    // The log does not count reasoning apart from the rest of the output.
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: tokensOf(usage),
  };
}

/** The session's agent, or the subagent that a thread is. */
export function agentIdOf({ state: { config } }: Log, thread: number): string {
  return thread === PRIMARY_THREAD ? config.agent.id : subagentId(config.id, thread);
}

export function turnView(log: Log, turn: Turn): TurnView {
  const { id } = log.state.config;
  return {
    object: "agent.session.turn",
    id: turnId(id, turn.seq),
    session_id: id,
    agent_id: agentIdOf(log, turn.thread),
    subagent_id: turn.thread === PRIMARY_THREAD ? null : subagentId(id, turn.thread),
    status: turn.status,
    error: turn.end && turn.error,
    usage: usageView(turn.spent),
    created_at: seconds(turn.createdAt),
    started_at: turn.startedAt === null ? null : seconds(turn.startedAt),
    completed_at: turn.end && seconds(turn.end.at),
  };
}
