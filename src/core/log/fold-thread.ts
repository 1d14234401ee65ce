import { LIMITS } from "../../limits.ts";
import { NO_RHYTHM } from "../policy/stuck.ts";
import { spentAfter } from "./bills.ts";
import { foldCalls } from "./fold-calls.ts";
import { foldContext } from "./fold-context.ts";
import type { Entry, RecordOf } from "./records.ts";
import { EMPTY_CONTEXT, type News, NOTHING_SPENT, type SandboxState } from "./state.ts";
import type { ThreadLife, ThreadState } from "./state.ts";

const TURN_OVER = {
  halt: null,
  owesReply: false,
  steps: 0,
  cutOffs: 0,
  lapses: [],
  failures: 0,
  overflows: 0,
  queued: false,
  rhythm: NO_RHYTHM,
} as const;

/** A thread with nothing to do, and no history. */
export function blankThread({ origin, createdAt, changedAt, archivedAt, spent, activeMs }: ThreadLife): ThreadState {
  const life = { origin, createdAt, changedAt, archivedAt, spent, activeMs };
  return {
    ...life,
    ...TURN_OVER,
    status: "idle",
    task: null,
    queue: [],
    stalled: false,
    held: null,
    attempt: null,
    calls: [],
    announced: false,
    measuredTokens: null,
    retryAt: 0,
    context: EMPTY_CONTEXT,
    compacted: false,
    news: [],
    replacement: null,
    revertedBecause: null,
  };
}

export function newThread({ record, seq, at }: Entry): ThreadState {
  const origin = record.type === "thread.created" ? { seq, roster: null, name: null, ...record.role } : null;
  return blankThread({
    origin: origin && { seq, roster: origin.roster, name: origin.name },
    createdAt: at,
    changedAt: at,
    archivedAt: null,
    spent: NOTHING_SPENT,
    activeMs: 0,
  });
}

/** A thread after one of its own entries. `sandbox` is the one before this entry. */
export function foldThread(before: ThreadState, entry: Entry, sandbox: SandboxState): ThreadState {
  const thread = {
    ...foldCalls(foldTurn(before, entry), entry, sandbox),
    context: foldContext(before.context, entry),
    spent: spentAfter(before.spent, entry.record),
  };
  if (thread.status === before.status) return thread;
  return { ...thread, changedAt: entry.at, activeMs: threadActiveMs(before, entry.at) };
}

export function threadActiveMs({ status, activeMs, changedAt }: ThreadState, now: number): number {
  return activeMs + (status === "running" ? Math.max(0, now - changedAt) : 0);
}

export function withNews(thread: ThreadState, news: News): ThreadState {
  return { ...(news.wakes ? roused(thread) : thread), news: [...thread.news, news].slice(-LIMITS.newsItems) };
}

/** Ends a sleep early. A wait for a provider goes on. */
function roused(thread: ThreadState): ThreadState {
  return thread.calls.some(({ wakeAt }) => wakeAt !== null) ? { ...thread, retryAt: 0 } : thread;
}

function foldTurn(thread: ThreadState, { record, seq, at }: Entry): ThreadState {
  switch (record.type) {
    case "message.received": {
      const arrival = record.queued ? { queue: [...thread.queue, seq] } : { owesReply: true };
      // A message that arrives while a limit is ending the turn does not lift the limit.
      return { ...roused(thread), ...arrival, stalled: false, held: thread.halt ? thread.held : null };
    }
    case "messages.read": {
      // Messages that follow a final answer or an interrupt start a turn of their own. Others steer this one.
      const newTurn = !thread.owesReply || thread.halt !== null;
      return { ...thread, ...(newTurn && TURN_OVER), queue: [], owesReply: true, rhythm: NO_RHYTHM };
    }
    case "messages.dropped":
      return { ...thread, queue: [] };
    case "news.told":
      return { ...thread, news: [], owesReply: true };
    case "setup.finished":
      if (record.problem === null || record.endsTurn) return thread;
      return withNews(thread, { text: `[${record.problem}]`, wakes: false });
    case "interrupt.received":
      return record.effective ? { ...thread, halt: "interrupt", retryAt: 0, held: null } : thread;
    case "turn.running":
      return { ...thread, status: "running", held: thread.halt ? thread.held : null };
    case "turn.idle":
      return afterIdle(thread, record);
    case "turn.warned":
      return { ...thread, rhythm: { ...thread.rhythm, warned: true } };
    case "limit.reached": {
      const { steps, stalled } = thread;
      return { ...thread, halt: "limit", held: { steps, takesMessages: false, stalled, limit: record.limit } };
    }
    case "turn.resumed":
      if (thread.held?.stalled && thread.queue.length === 0) return { ...thread, held: null };
      return { ...thread, owesReply: true, stalled: false, steps: thread.held?.steps ?? 0, held: null };
    case "sandbox.queued":
      return thread.halt ? thread : { ...thread, status: "rescheduling", retryAt: record.retryAt, queued: true };
    case "step.failed":
      return afterFailure(thread, record);
    case "thread.archived":
      return blankThread({ ...thread, archivedAt: at, changedAt: at });
    case "tools.listed":
      return { ...thread, measuredTokens: null };
    case "context.compacted":
      return { ...thread, measuredTokens: null, compacted: true, failures: 0 };
    case "model.started":
      return { ...thread, attempt: { start: seq, reserved: record.reserved } };
    case "model.consulted":
      return { ...thread, attempt: null };
    case "model.failed":
      if (record.cause !== "overflow") {
        return { ...thread, attempt: null, failures: thread.failures + (record.cause === "crash" ? 1 : 0) };
      }
      return { ...thread, attempt: null, overflows: thread.overflows + 1, compacted: false };
    default:
      return thread;
  }
}

function afterIdle(thread: ThreadState, { stop }: RecordOf<"turn.idle">): ThreadState {
  if (stop !== "requires_action" && thread.calls.length === 0) {
    const stalled = thread.halt !== null && thread.halt !== "refusal";
    return { ...thread, ...TURN_OVER, status: "idle", announced: false, stalled };
  }
  // The turn stays open: for the client, or for a subagent that a limit holds.
  const held = stop === "budget_reached" ? { steps: thread.steps, takesMessages: false } : thread.held;
  return { ...thread, status: "idle", announced: true, held };
}

function afterFailure(thread: ThreadState, { kind, retryAt }: RecordOf<"step.failed">): ThreadState {
  if (thread.status === "idle") return thread;
  if (kind === "tool_use_limit_reached_error") {
    return { ...thread, halt: "failure", held: { steps: thread.steps, takesMessages: true } };
  }
  if (retryAt === null) return { ...thread, halt: thread.halt ?? "failure" };
  return { ...thread, status: "rescheduling", retryAt, failures: thread.failures + 1 };
}
