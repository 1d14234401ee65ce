import { LIMITS } from "../../limits.ts";
import { callId, place } from "../ids.ts";
import { haltOf, nextPhase, owesReply, threadStatus, woken } from "./phase.ts";
import {
  type Bill,
  callsIn,
  type ContextState,
  type Entry,
  handle,
  type Handlers,
  type LoggedCall,
  type LogRecord,
  openedCall,
  type RecordOf,
  type Spent,
} from "./records.ts";
import { closeStep, NO_STEPS, withPart } from "./repeats.ts";
import {
  EMPTY_CONTEXT,
  NOTHING_SPENT,
  type Notification,
  type OpenCall,
  type SandboxState,
  type ThreadLife,
  type ThreadState,
  tokensOf,
  type TurnCounts,
} from "./state.ts";

const NEW_TURN: TurnCounts = { steps: 0, cutOffs: 0, lapses: [], failures: 0, overflows: 0, recentSteps: NO_STEPS };

/** A thread with nothing to do, and no history. */
export function blankThread({ origin, createdAt, changedAt, archivedAt, spent, activeMs }: ThreadLife): ThreadState {
  const life = { origin, createdAt, changedAt, archivedAt, spent, activeMs };
  return {
    ...life,
    ...NEW_TURN,
    phase: { type: "idle" },
    queue: [],
    notifications: [],
    unaskedTurns: 0,
    attempt: null,
    calls: [],
    context: EMPTY_CONTEXT,
    measuredTokens: null,
    compacted: false,
    replacement: null,
    revertedBecause: null,
  };
}

export function newThread({ record, seq, at }: Entry): ThreadState {
  const origin =
    record.type === "thread.created" ? { roster: null, name: null, auxiliary: undefined, ...record.role } : null;
  return blankThread({
    origin: origin && { seq, roster: origin.roster, name: origin.name, auxiliary: origin.auxiliary },
    createdAt: at,
    changedAt: at,
    archivedAt: null,
    spent: NOTHING_SPENT,
    activeMs: 0,
  });
}

/** A thread after one of its own entries. `sandbox` is the one before this entry. */
export function foldThread(before: ThreadState, entry: Entry, sandbox: SandboxState): ThreadState {
  const changed = foldCalls(foldTurn(before, entry), entry, sandbox);
  const thread = {
    ...changed,
    phase: nextPhase(changed.phase, entry.record, { ...changed, steps: before.steps }),
    context: foldContext(before.context, entry),
    spent: spentAfter(before.spent, entry.record),
  };
  if (threadStatus(thread) === threadStatus(before)) return thread;
  return { ...thread, changedAt: entry.at, activeMs: threadActiveMs(before, entry.at) };
}

export function threadActiveMs(thread: ThreadState, now: number): number {
  return thread.activeMs + (threadStatus(thread) === "running" ? Math.max(0, now - thread.changedAt) : 0);
}

export function notified(thread: ThreadState, notification: Notification): ThreadState {
  const phase = notification.wakes ? woken(thread.phase, "sleep") : thread.phase;
  return { ...thread, phase, notifications: [...thread.notifications, notification].slice(-LIMITS.notifications) };
}

function foldTurn(thread: ThreadState, { record, seq, at }: Entry): ThreadState {
  const { phase, failures } = thread;
  switch (record.type) {
    case "message.received":
      // Steps that follow a new message repeat none of those before it.
      return {
        ...thread,
        unaskedTurns: 0,
        ...(record.queued ? { queue: [...thread.queue, seq] } : { recentSteps: NO_STEPS }),
      };
    case "messages.read": {
      // Messages that follow a final answer or an interrupt start a turn of their own. Others steer this one.
      const startsTurn = !owesReply(phase) || phase.type === "halting";
      return { ...thread, ...(startsTurn && NEW_TURN), queue: [], recentSteps: NO_STEPS };
    }
    case "messages.dropped":
      return { ...thread, queue: [] };
    case "news.told":
      return { ...thread, notifications: [], unaskedTurns: thread.unaskedTurns + Number(!owesReply(phase)) };
    case "setup.finished":
      if (record.problem === null || record.endsTurn) return thread;
      return notified(thread, { text: `[${record.problem}]`, wakes: false });
    case "turn.idle":
      return thread.calls.length === 0 ? { ...thread, ...NEW_TURN } : thread;
    case "turn.warned":
      return { ...thread, recentSteps: { ...thread.recentSteps, warned: true } };
    case "turn.resumed":
      return phase.type === "paused" ? { ...thread, steps: phase.steps } : thread;
    case "step.failed":
      return record.retryAt === null || threadStatus(thread) === "idle"
        ? thread
        : { ...thread, failures: failures + 1 };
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
      if (record.cause === "overflow")
        return { ...thread, attempt: null, overflows: thread.overflows + 1, compacted: false };
      return { ...thread, attempt: null, failures: failures + (record.cause === "crash" ? 1 : 0) };
    default:
      return thread;
  }
}

/** A reply, and all that happens to its calls. `sandbox` is the one before this entry. */
function foldCalls(thread: ThreadState, entry: Entry, { settledEffects }: SandboxState): ThreadState {
  const { record, at } = entry;
  switch (record.type) {
    case "model.finished":
      return afterReply(thread, { ...entry, record });
    case "call.opened":
      return { ...thread, calls: [...thread.calls, openCall(openedCall(record), place(entry.seq), at)] };
    case "call.decided": {
      const refusal = record.allowed ? null : denial(record.message);
      return withCall(thread, record.call, () => ({ needsApproval: false, refusal }));
    }
    case "call.started":
      return withCall(thread, record.call, () => ({
        run: { startedAt: at, outputOffset: 0, settledEffects, checkpointed: false },
      }));
    case "call.sent":
      return withCall(thread, record.call, () => ({ sent: true }));
    case "call.parked":
      return withCall(thread, record.call, () => ({ wakeAt: record.until }));
    case "call.output":
      return withCall({ ...thread, failures: 0 }, record.call, ({ run, liveOutputBytes }) => ({
        run: run && { ...run, outputOffset: record.offset },
        liveOutputBytes: liveOutputBytes + record.text.length,
      }));
    case "call.finished":
      return afterResult(thread, record);
    default:
      return thread;
  }
}

function afterResult(thread: ThreadState, record: RecordOf<"call.finished">): ThreadState {
  const diedUnderIt = thread.calls.some(({ id, losses }) => id === record.call && losses > 0);
  const calls = thread.calls.filter((call) => call.id !== record.call);
  const recentSteps = withPart(thread.recentSteps, [record.content, record.isError]);
  return {
    ...thread,
    calls,
    recentSteps: calls.length > 0 ? recentSteps : closeStep(recentSteps),
    failures: 0,
    notifications:
      record.by === "sandbox" && !diedUnderIt
        ? thread.notifications.filter(({ toldBy }) => toldBy !== record.call)
        : thread.notifications,
    // These results tell the model of the replacement.
    replacement: record.by === "sandbox" || diedUnderIt ? null : thread.replacement,
    revertedBecause: record.by === "belay" && !haltOf(thread) ? null : thread.revertedBecause,
  };
}

function afterReply(thread: ThreadState, { record, seq, at }: Entry<RecordOf<"model.finished">>): ThreadState {
  const calls = callsIn(record).map((call, index) => openCall(call, callId(seq, index), at));
  const cutOff = record.stop === "length";
  return {
    ...thread,
    attempt: null,
    calls,
    steps: thread.steps + 1,
    recentSteps: withPart(
      thread.recentSteps,
      callsIn(record).map(({ name, input }) => [name, input]),
    ),
    measuredTokens: tokensOf(record.usage) || null,
    cutOffs: cutOff ? thread.cutOffs + 1 : 0,
    lapses: record.lapse ? [...thread.lapses, record.lapse] : cutOff ? thread.lapses : [],
    failures: 0,
    overflows: 0,
    compacted: false,
  };
}

function openCall(call: LoggedCall, id: string, madeAt: number): OpenCall {
  const { decision = "allow", reason = null } = call.permission ?? {};
  const refusal = call.kind === "invalid" ? call.problem : decision === "deny" ? denial(reason) : null;
  const route = { kind: call.kind, toolset: call.toolset, via: call.via, repeatable: call.repeatable === true };
  const unrun = { run: null, sent: false, wakeAt: null, liveOutputBytes: 0, losses: 0, outcomeUnknown: false };
  const yields =
    call.yieldsOn !== undefined && Object.entries(call.yieldsOn).every(([name, value]) => call.input[name] === value);
  return { id, ...route, yields, madeAt, needsApproval: decision === "ask", refusal, ...unrun };
}

function denial(reason: string | null): string {
  return `Not run: this call was denied. ${reason ?? ""}`.trim();
}

function withCall(thread: ThreadState, id: string, change: (call: OpenCall) => Partial<OpenCall>): ThreadState {
  return { ...thread, calls: thread.calls.map((call) => (call.id === id ? { ...call, ...change(call) } : call)) };
}

function grown(context: ContextState, { bytes }: Entry): ContextState {
  return { ...context, bytes: context.bytes + bytes };
}

export const CONTEXT_FOLD: Handlers<ContextState> = {
  "message.received": grown,
  "model.finished": grown,
  "call.finished": grown,
  "news.told": grown,
  "context.noted": (context, entry) => ({
    ...grown(context, entry),
    notes: { ...context.notes, [entry.record.topic]: entry.seq },
  }),
  "context.omitted": (context, { record, seq }) =>
    record.tools?.length ? { ...context, toolOmissions: [...(context.toolOmissions ?? []), seq] } : context,
  "tools.listed": ({ toolOmissions: _, ...context }, { record, seq }) => ({
    ...context,
    listings: { ...context.listings, [record.server]: seq },
  }),
  "context.compacted": (context, { record, seq }) => ({ ...context, bytes: record.bytes, compaction: seq }),
};

export function foldContext(context: ContextState, entry: Entry): ContextState {
  return handle(CONTEXT_FOLD, context, entry) ?? context;
}

/** `spent`, with the bill that `record` has if it ends a model attempt. */
export function spentAfter(spent: Spent, record: LogRecord): Spent {
  return "usd" in record ? addBill(spent, record) : spent;
}

function addBill(spent: Spent, { usage, usd, assumed = NOTHING_SPENT.assumed }: Bill): Spent {
  return {
    usage: {
      input: spent.usage.input + usage.input,
      output: spent.usage.output + usage.output,
      cacheRead: spent.usage.cacheRead + usage.cacheRead,
      cacheWrite: spent.usage.cacheWrite + usage.cacheWrite,
      searches: (spent.usage.searches ?? 0) + (usage.searches ?? 0),
    },
    usd: spent.usd + (usd ?? 0) + assumed.usd,
    assumed: { tokens: spent.assumed.tokens + assumed.tokens, usd: spent.assumed.usd + assumed.usd },
    unpriced: spent.unpriced || usd === null,
  };
}
