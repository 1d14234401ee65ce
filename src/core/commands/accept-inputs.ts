import { LIMITS } from "../../limits.ts";
import type { ResultBlock } from "../../protocol/content.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { CustomToolResultInput, Input } from "../../protocol/inputs.ts";
import { blockProblem } from "../context/content.ts";
import type { Log } from "../log/log.ts";
import { callerOf } from "../log/logged-calls.ts";
import { parsePlace, placeOfEvent } from "../log/places.ts";
import { type Message, PRIMARY_THREAD, type RecordOf } from "../log/records.ts";
import { type ThreadState, threadOf } from "../log/state.ts";
import { threadNamed } from "../log/threads.ts";
import { passingProblem } from "../policy/retry.ts";
import { acceptConfirmation, type Sender } from "./accept-confirmation.ts";
import { refuseIfArchived } from "./manage-session.ts";
import { settle } from "./settle.ts";

/** Logs all of a client's inputs or, if one is refused, none. Returns the seq of each one's entry. */
export function acceptInputs(log: Log, inputs: readonly Input[], sender: Sender): number[] {
  refuseIfArchived(log.state);
  return log.transaction(() => {
    const before = log.state;
    const seqs = inputs.map((input, index) => accept(log, input, sender, `events[${index}]`));
    settle(log, before, sender.now);
    return seqs;
  });
}

function primary(log: Log): ThreadState {
  return threadOf(log.state, PRIMARY_THREAD);
}

function accept(log: Log, input: Input, sender: Sender, field: string): number {
  switch (input.type) {
    case "user.message":
      return acceptMessage(log, { role: "user", content: input.content }, field);
    case "system.message":
      return acceptMessage(log, { role: "system", content: input.content }, field);
    case "user.custom_tool_result":
      return acceptResult(log, input, field);
    case "user.tool_confirmation":
      return acceptConfirmation(log, input, sender, field);
    case "user.interrupt":
      return acceptInterrupt(log, input.session_thread_id, field);
  }
}

function acceptInterrupt(log: Log, threadId: string | null | undefined, field: string): number {
  const unknown = (): ApiError => new ApiError(400, `${field}.session_thread_id: the session has no such thread.`);
  const thread = threadId ? threadNamed(log.state, threadId, unknown) : PRIMARY_THREAD;
  const { status, owesReply } = threadOf(log.state, thread);
  return log.append([{ type: "interrupt.received", effective: status !== "idle" || owesReply }], thread);
}

function acceptMessage(log: Log, message: Message, field: string): number {
  const { status, halt, calls, queue, held } = primary(log);
  if (status === "idle" && held && !held.takesMessages) {
    throw new ApiError(400, `${field}: the session has reached its budget or a limit. Raise that, and it goes on.`);
  }
  if (queue.length >= LIMITS.queuedMessages) {
    throw new ApiError(429, `${field}: ${LIMITS.queuedMessages} messages are waiting already, which is the limit.`);
  }
  const queued = status !== "idle" || halt !== null || calls.length > 0 || queue.length > 0;
  const seq = log.append([{ type: "message.received", ...message, queued }]);
  refuseIfOverfull(primary(log), field);
  reportUnshown(log, message.content, PRIMARY_THREAD);
  return seq;
}

function acceptResult(log: Log, input: CustomToolResultInput, field: string): number {
  const call = placeOfEvent(log.state.config.id, input.custom_tool_use_id) ?? "";
  const result: RecordOf<"call.finished"> = {
    type: "call.finished",
    call,
    by: "client",
    content: input.content ?? [],
    isError: input.is_error ?? false,
  };
  const thread = callerOf(log, call);
  if (
    threadOf(log.state, thread).calls.some(
      ({ id, kind, needsApproval, refusal }) => id === call && kind === "client" && !needsApproval && refusal === null,
    )
  ) {
    const seq = log.append([result], thread);
    refuseIfOverfull(threadOf(log.state, thread), field);
    reportUnshown(log, result.content, thread);
    return seq;
  }
  const earlier = loggedResult(log, call);
  // A client that lost our answer sends the same result again.
  if (earlier && JSON.stringify(earlier.record) === JSON.stringify(result)) return earlier.seq;
  throw new ApiError(400, `${field}.custom_tool_use_id: ${whyNotWaiting(earlier?.record)}.`);
}

/** The input is taken all the same: a client whose tool result was refused would leave its call open for good. */
function reportUnshown(log: Log, content: readonly ResultBlock[], thread: number): void {
  const problems = new Set(content.flatMap((block) => blockProblem(block) ?? []));
  const reports = Array.from(problems, (problem) => `An image is not shown to the model, because it ${problem}.`);
  if (reports.length > 0) log.append([passingProblem("unknown_error", reports.join(" "))], thread);
}

function whyNotWaiting(result: RecordOf<"call.finished"> | undefined): string {
  if (!result) return "no custom tool call with this id is waiting for a result";
  return result.by === "belay" ? "this call was closed, for example by an interrupt" : "this call has a result already";
}

function loggedResult(log: Log, call: string): { seq: number; record: RecordOf<"call.finished"> } | null {
  const reply = log.get(parsePlace(call)?.seq ?? 0);
  if (!reply) return null;
  // Every call is closed before its thread's next reply.
  for (const { seq, thread, record } of log.read({ from: reply.seq + 1, types: ["call.finished", "model.finished"] })) {
    if (record.type === "call.finished" && record.call === call) return { seq, record };
    if (record.type === "model.finished" && thread === reply.thread) break;
  }
  return null;
}

function refuseIfOverfull({ context }: ThreadState, field: string): void {
  if (context.bytes <= LIMITS.contextBytes) return;
  throw new ApiError(
    413,
    `${field}: with this, the history that is not compacted yet would pass ${LIMITS.contextBytes} bytes. Upload large content as a file.`,
  );
}
