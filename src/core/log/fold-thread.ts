import { NOTHING_LOST } from "../policy/recovery.ts";
import { closeStep, NO_RHYTHM, withPart } from "../policy/stuck.ts";
import { callId } from "./places.ts";
import { callsIn, type Entry, type LoggedCall, type RecordOf } from "./records.ts";
import { type OpenCall, type SandboxState, type ThreadState, tokensOf } from "./state.ts";

export const NEW_THREAD: ThreadState = {
  status: "idle",
  halt: null,
  owesReply: false,
  queue: [],
  stalled: false,
  held: null,
  attempt: null,
  calls: [],
  announced: false,
  queued: false,
  rhythm: NO_RHYTHM,
  measuredTokens: null,
  steps: 0,
  cutOffs: 0,
  failures: 0,
  retryAt: 0,
  contextBytes: 0,
  replacement: null,
  revertedBecause: null,
};

const TURN_OVER = {
  halt: null,
  owesReply: false,
  steps: 0,
  cutOffs: 0,
  failures: 0,
  queued: false,
  rhythm: NO_RHYTHM,
} as const;

/** `sandbox` is the one before this entry. */
export function foldThread(thread: ThreadState, entry: Entry, { settledEffects }: SandboxState): ThreadState {
  const { record, seq, at, bytes } = entry;
  switch (record.type) {
    case "message.received": {
      const arrival = record.queued ? { queue: [...thread.queue, seq] } : { owesReply: true };
      return { ...thread, ...arrival, stalled: false, held: null, contextBytes: thread.contextBytes + bytes };
    }
    case "messages.read": {
      // Messages that follow a final answer or an interrupt start a turn of their own. Others steer this one.
      const newTurn = !thread.owesReply || thread.halt !== null;
      return { ...thread, ...(newTurn && TURN_OVER), queue: [], owesReply: true, rhythm: NO_RHYTHM };
    }
    case "messages.dropped":
      return { ...thread, queue: [] };
    case "session.rewound":
      return { ...thread, contextBytes: record.contextBytes };
    case "workspace.reverted":
      return { ...thread, revertedBecause: record.message };
    case "interrupt.received":
      return record.effective ? { ...thread, halt: "interrupt", retryAt: 0, held: null } : thread;
    case "turn.running":
      return { ...thread, status: "running" };
    case "turn.idle": {
      const idle: ThreadState = { ...thread, status: "idle", announced: record.stop === "requires_action" };
      if (record.stop === "requires_action") return idle;
      return {
        ...idle,
        ...TURN_OVER,
        stalled: record.stop === "retries_exhausted" || record.stop === "budget_reached",
      };
    }
    case "turn.warned":
      return { ...thread, rhythm: { ...thread.rhythm, warned: true } };
    case "limit.reached":
      return { ...thread, halt: "limit", held: { steps: thread.steps, takesMessages: false } };
    case "turn.resumed":
      return { ...thread, owesReply: true, stalled: false, steps: thread.held?.steps ?? 0, held: null };
    case "sandbox.queued":
      return thread.halt ? thread : { ...thread, status: "rescheduling", retryAt: record.retryAt, queued: true };
    case "step.failed":
      if (thread.status === "idle") return thread;
      if (record.kind === "tool_use_limit_reached_error") {
        return { ...thread, halt: "failure", held: { steps: thread.steps, takesMessages: true } };
      }
      if (record.retryAt === null) return { ...thread, halt: thread.halt ?? "failure" };
      return { ...thread, status: "rescheduling", retryAt: record.retryAt, failures: thread.failures + 1 };
    case "model.started":
      return { ...thread, attempt: { start: seq, reserved: record.reserved } };
    case "model.failed":
      return { ...thread, attempt: null, failures: thread.failures + (record.cause === "crash" ? 1 : 0) };
    case "model.finished":
      return afterReply(thread, { ...entry, record });
    case "call.decided": {
      const refusal = record.allowed ? null : denial(record.message);
      return withCall({ ...thread, announced: false }, record.call, () => ({ needsApproval: false, refusal }));
    }
    case "call.started":
      return withCall(thread, record.call, () => ({
        run: { startedAt: at, outputOffset: 0, settledEffects, checkpointed: false },
      }));
    case "call.output":
      return withCall({ ...thread, failures: 0 }, record.call, ({ run, liveOutputBytes }) => ({
        run: run && { ...run, outputOffset: record.offset },
        liveOutputBytes: liveOutputBytes + record.text.length,
      }));
    case "call.finished":
      return afterResult(thread, { ...entry, record });
    default:
      return thread;
  }
}

/** After a fork or a rewind the thread is idle. If it has files, they will be in a sandbox that it has not seen. */
export function afterTimeTravel({ contextBytes }: ThreadState, hasFiles: boolean): ThreadState {
  return { ...NEW_THREAD, contextBytes, replacement: hasFiles ? NOTHING_LOST : null };
}

/** A checkpoint, by whichever thread, may hold a part of what this one has running. */
export function afterCheckpoint(thread: ThreadState): ThreadState {
  const calls = thread.calls.map((call) => (call.run ? { ...call, run: { ...call.run, checkpointed: true } } : call));
  return { ...thread, calls };
}

function afterResult(thread: ThreadState, { record, bytes }: Entry<RecordOf<"call.finished">>): ThreadState {
  const diedUnderIt = thread.calls.some(({ id, losses }) => id === record.call && losses > 0);
  const calls = thread.calls.filter((call) => call.id !== record.call);
  const rhythm = withPart(thread.rhythm, [record.content, record.isError]);
  return {
    ...thread,
    calls,
    announced: false,
    rhythm: calls.length > 0 ? rhythm : closeStep(rhythm),
    failures: 0,
    contextBytes: thread.contextBytes + bytes,
    // These are the results that carry the news.
    replacement: record.by === "sandbox" || diedUnderIt ? null : thread.replacement,
    revertedBecause: record.by === "belay" && !thread.halt ? null : thread.revertedBecause,
  };
}

function afterReply(thread: ThreadState, { record, seq, at, bytes }: Entry<RecordOf<"model.finished">>): ThreadState {
  const calls = callsIn(record).map((call, index) => openCall(call, callId(seq, index), at));
  const cutOff = record.stop === "length";
  return {
    ...thread,
    attempt: null,
    calls,
    owesReply: calls.length > 0 || cutOff,
    halt: thread.halt ?? (record.stop === "refusal" ? "refusal" : null),
    steps: thread.steps + 1,
    rhythm: withPart(
      thread.rhythm,
      callsIn(record).map(({ name, input }) => [name, input]),
    ),
    measuredTokens: tokensOf(record.usage) || null,
    cutOffs: cutOff ? thread.cutOffs + 1 : 0,
    failures: 0,
    contextBytes: thread.contextBytes + bytes,
  };
}

function openCall(call: LoggedCall, id: string, madeAt: number): OpenCall {
  const { decision = "allow", reason = null } = call.permission ?? {};
  const refusal = call.kind === "invalid" ? call.problem : decision === "deny" ? denial(reason) : null;
  const unrun = { run: null, liveOutputBytes: 0, losses: 0, outcomeUnknown: false };
  return { id, kind: call.kind, madeAt, needsApproval: decision === "ask", refusal, ...unrun };
}

function denial(reason: string | null): string {
  return `Not run: this call was denied. ${reason ?? ""}`.trim();
}

function withCall(thread: ThreadState, id: string, change: (call: OpenCall) => Partial<OpenCall>): ThreadState {
  return { ...thread, calls: thread.calls.map((call) => (call.id === id ? { ...call, ...change(call) } : call)) };
}
