import type { Evaluation, SessionEvent } from "../../protocol/events.ts";
import { callId, messagePlace, place, SLOT } from "../log/places.ts";
import { callsIn, type LoggedCall, type Permission, type RecordOf } from "../log/records.ts";

/** What every event of one entry needs. */
export interface Stamp {
  idOf(eventPlace: string): string;
  /** The id and time of the event in this slot. */
  at(slot?: number): { id: string; processed_at: string };
}

export function replyEvents(reply: RecordOf<"model.finished">, seq: number, stamp: Stamp): SessionEvent[] {
  const textsOf = (type: "text" | "reasoning"): string[] =>
    reply.parts.flatMap((part) => (part.type === type ? [part.text] : []));
  const thoughts = textsOf("reasoning");
  const reasoning = thoughts.filter(Boolean).join("\n\n");
  // One block, so that the message is exactly what its preview added up to.
  const text = textsOf("text").join("");
  const { processed_at } = stamp.at();

  const events: SessionEvent[] = [];
  if (thoughts.length > 0) events.push({ type: "agent.thinking", ...stamp.at(SLOT.second) });
  if (reasoning) events.push({ type: "belay.reasoning", ...stamp.at(SLOT.third), text: reasoning });
  if (text.trim()) {
    const id = stamp.idOf(messagePlace(reply.start));
    events.push({ type: "agent.message", id, processed_at, content: [{ type: "text", text }] });
  }
  for (const [index, call] of callsIn(reply).entries()) {
    const { kind, name, input, mcp } = call;
    const use = { id: stamp.idOf(callId(seq, index)), processed_at, name, input, ...permissionView(call) };
    if (mcp) events.push({ type: "agent.mcp_tool_use", ...use, name: mcp.tool, mcp_server_name: mcp.server });
    else events.push({ type: kind === "client" ? "agent.custom_tool_use" : "agent.tool_use", ...use });
  }
  return events;
}

function permissionView({ kind, permission }: LoggedCall): {
  evaluated_permission: Permission["decision"];
  evaluation?: Evaluation;
  belay?: { reason: string };
} {
  if (kind === "invalid") return { evaluated_permission: "deny" };
  const { policy, decision, reason } = permission ?? { policy: "always_allow", decision: "allow", reason: null };
  const shown = { evaluated_permission: decision, ...(reason && { belay: { reason } }) };
  if (policy !== "auto" && policy === `always_${decision}`) return { ...shown, evaluation: { type: policy } };
  // The SDK's fixed policies go with one answer each, so whatever else a rule decides shows as a judgement of `auto`.
  const judged =
    decision === "allow" ? { type: decision } : { type: decision, reason_code: reason ? "rule" : "indeterminate" };
  return { ...shown, evaluation: { type: "auto", evaluated_permission: judged } };
}

export function spanEnd(
  record: RecordOf<"model.finished" | "model.consulted" | "model.failed">,
  stamp: Stamp,
): SessionEvent {
  return {
    type: "span.model_request_end",
    ...stamp.at(),
    model_request_start_id: stamp.idOf(place(record.start)),
    is_error: record.type === "model.failed" && record.cause !== "interrupt",
    model_usage: {
      input_tokens: record.usage.input,
      output_tokens: record.usage.output,
      cache_read_input_tokens: record.usage.cacheRead,
      cache_creation_input_tokens: record.usage.cacheWrite,
    },
  };
}
