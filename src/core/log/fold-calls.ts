import { closeStep, withPart } from "../policy/stuck.ts";
import { callId } from "./places.ts";
import { callsIn, type Entry, type LoggedCall, type RecordOf } from "./records.ts";
import { type OpenCall, type SandboxState, type ThreadState, tokensOf } from "./state.ts";

/** A reply, and all that happens to its calls. `sandbox` is the one before this entry. */
export function foldCalls(thread: ThreadState, entry: Entry, { settledEffects }: SandboxState): ThreadState {
  const { record, at } = entry;
  switch (record.type) {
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
    case "call.sent":
      return withCall(thread, record.call, () => ({ sent: true }));
    case "call.parked":
      return withCall({ ...thread, status: "rescheduling", retryAt: record.until }, record.call, () => ({
        wakeAt: record.until,
      }));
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
  const rhythm = withPart(thread.rhythm, [record.content, record.isError]);
  return {
    ...thread,
    calls,
    announced: false,
    rhythm: calls.length > 0 ? rhythm : closeStep(rhythm),
    failures: 0,
    news:
      record.by === "sandbox" && !diedUnderIt
        ? thread.news.filter(({ toldBy }) => toldBy !== record.call)
        : thread.news,
    // These are the results that carry the news.
    replacement: record.by === "sandbox" || diedUnderIt ? null : thread.replacement,
    revertedBecause: record.by === "belay" && !thread.halt ? null : thread.revertedBecause,
  };
}

function afterReply(thread: ThreadState, { record, seq, at }: Entry<RecordOf<"model.finished">>): ThreadState {
  const calls = callsIn(record).map((call, index) => openCall(call, callId(seq, index), at));
  const cutOff = record.stop === "length";
  return {
    ...thread,
    attempt: null,
    calls,
    owesReply: calls.length > 0 || cutOff || record.lapse !== undefined,
    halt: thread.halt ?? (record.stop === "refusal" ? "refusal" : null),
    steps: thread.steps + 1,
    rhythm: withPart(
      thread.rhythm,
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
  const route = { kind: call.kind, mcp: call.mcp !== undefined, repeatable: call.repeatable === true };
  const unrun = { run: null, sent: false, wakeAt: null, liveOutputBytes: 0, losses: 0, outcomeUnknown: false };
  // The job tool is the only one in the sandbox that is exempt from policy.
  const yields = call.kind === "sandbox_write" && call.exempt === true && call.input.action === "wait";
  return { id, ...route, yields, madeAt, needsApproval: decision === "ask", refusal, ...unrun };
}

function denial(reason: string | null): string {
  return `Not run: this call was denied. ${reason ?? ""}`.trim();
}

function withCall(thread: ThreadState, id: string, change: (call: OpenCall) => Partial<OpenCall>): ThreadState {
  return { ...thread, calls: thread.calls.map((call) => (call.id === id ? { ...call, ...change(call) } : call)) };
}
