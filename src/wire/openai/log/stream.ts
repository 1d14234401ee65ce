// The log as this protocol's events. A stream carries the turns of every thread.

import type {
  AgentOutputItem,
  AgentSession,
  AgentSessionEvent,
  AgentSessionItem,
  AgentSessionTurnOutputTextDeltaEvent,
} from "openai/resources/beta/agents/agents";
import { textIn } from "../../../core/content.ts";
import { RequestError } from "../../../core/errors.ts";
import { newId, parsePlace, place } from "../../../core/ids.ts";
import { splitAtFiles } from "../../../core/log/files.ts";
import type { Log } from "../../../core/log/log.ts";
import { loggedCalls } from "../../../core/log/read.ts";
import { type Entry, PRIMARY_THREAD, type RecordOf } from "../../../core/log/records.ts";
import { auxiliaryOf } from "../../../core/log/state.ts";
import type { Encoder } from "../../../runtime/feed.ts";
import { idAt, turnId } from "../ids.ts";
import {
  blankMessage,
  callEnds,
  callItem,
  callsShownAt,
  inputItems,
  reasoningItem,
  replyMessage,
  replySeqOf,
  type Scope,
} from "./items.ts";
import { evaluationView, isStart } from "./outcomes.ts";
import {
  hasReasoning,
  hasText,
  type Transition,
  transitionAt,
  type Turn,
  turnBefore,
  turnView,
  usageView,
} from "./turns.ts";
import { requiredActions, sessionView, subagentView } from "./views.ts";

/** An event before it has its id. */
type Draft<Event = AgentSessionEvent> = Event extends unknown ? Omit<Event, "event_id"> : never;

/** The events of one turn's items. */
class TurnEvents {
  readonly #turn: Turn;
  readonly #scope: Scope;
  readonly #ids: { session_id: string; turn_id: string };

  constructor(log: Log, turn: Turn) {
    const session_id = log.state.config.id;
    this.#turn = turn;
    this.#ids = { session_id, turn_id: turnId(session_id, turn.seq) };
    this.#scope = { log, thread: turn.thread, turn_id: this.#ids.turn_id };
  }

  status(type: "created" | "in_progress"): Draft {
    return { type: `agent.session.turn.${type}`, ...this.#ids, turn: turnView(this.#scope.log, this.#turn) };
  }

  end(): Draft {
    const { status, spent } = this.#turn;
    const type = status === "completed" || status === "failed" ? status : "cancelled";
    const turn = turnView(this.#scope.log, this.#turn);
    return { type: `agent.session.turn.${type}`, ...this.#ids, turn, usage: usageView(spent) };
  }

  // A message is the first output of its reply, so its index is the count of those before the reply.

  textBegun(startSeq: number): Draft[] {
    const part = { type: "output_text", text: "" } as const;
    return [
      this.#added(blankMessage(this.#scope, startSeq), this.#turn.outputs),
      { type: "agent.session.turn.content_part.added", ...this.#textOf(startSeq), part },
    ];
  }

  textDelta(startSeq: number, delta: string): Draft {
    return { type: "agent.session.turn.output_text.delta", ...this.#textOf(startSeq), delta };
  }

  /** What the end of a model's attempt gives. The route's feed leaves out what a stream has had live. */
  reply({ record }: Entry): Draft[] {
    if (record.type !== "model.finished" && record.type !== "model.failed") return [];
    const { outputs } = this.#turn;
    const reasoning = record.type === "model.finished" ? this.#reasoning(record) : [];
    if (record.type === "model.failed" || !hasText(record))
      return [this.#done({ ...blankMessage(this.#scope, record.start), status: "incomplete" }, outputs), ...reasoning];
    const [where, text] = [this.#textOf(record.start), textIn(record.parts)];
    return [
      ...this.textBegun(record.start),
      this.textDelta(record.start, text),
      ...reasoning,
      { type: "agent.session.turn.output_text.done", ...where, text },
      { type: "agent.session.turn.content_part.done", ...where, part: { type: "output_text", text } },
      this.#done(replyMessage(this.#scope, record), outputs),
    ];
  }

  /** A message takes its index while it streams, before the log has the reasoning. So that comes second. */
  #reasoning(reply: RecordOf<"model.finished">): Draft[] {
    if (!hasReasoning(reply)) return [];
    const item = reasoningItem(this.#scope, reply);
    const output_index = this.#turn.outputs + Number(hasText(reply));
    const parts = item.summary.flatMap((part, summary_index): Draft[] => {
      const where = { ...this.#ids, item_id: item.id, output_index, summary_index };
      return [
        { type: "agent.session.turn.reasoning_summary_part.added", ...where, part: { ...part, text: "" } },
        { type: "agent.session.turn.reasoning_summary_text.delta", ...where, delta: part.text },
        { type: "agent.session.turn.reasoning_summary_text.done", ...where, text: part.text },
        { type: "agent.session.turn.reasoning_summary_part.done", ...where, part, status: null },
      ];
    });
    const begun = this.#added({ ...item, status: "in_progress", summary: [] }, output_index);
    return [begun, ...parts, this.#done(item, output_index)];
  }

  /** What an entry does to the calls and the inputs of the turn, which is as the entry left it. */
  items(entry: Entry): Draft[] {
    const scope = this.#scope;
    return [
      ...callsShownAt(scope.log, entry).map(({ id, at, call }) =>
        this.#added(callItem(scope, id, at, call), this.#turn.calls[id]?.index ?? null),
      ),
      ...this.#progress(entry),
      ...inputItems(scope, entry).map((item) => this.#added(item, null)),
    ];
  }

  #progress({ record, seq }: Entry): Draft[] {
    if (record.type !== "call.output" && record.type !== "call.finished") return [];
    const shown = this.#turn.calls[record.call];
    if (!shown) return [];
    const where = { ...this.#ids, output_index: shown.index };
    if (record.type === "call.output") {
      const item_id = idAt("item", where.session_id, shown.place);
      return [{ type: "agent.output.command_execution_output.delta", ...where, item_id, delta: record.text }];
    }
    const end = callEnds(this.#scope, replySeqOf(record.call), seq).get(record.call);
    const item = callItem(this.#scope, record.call, shown.place, loggedCalls(this.#scope.log)(record.call), end);
    return [this.#done(item, shown.index)];
  }

  #added(item: AgentSessionItem, output_index: number | null): Draft {
    return { type: "agent.session.turn.item.added", ...this.#ids, item, output_index };
  }

  #done(item: AgentOutputItem, output_index: number): Draft {
    return { type: "agent.session.turn.item.done", ...this.#ids, item, output_index };
  }

  #textOf(startSeq: number): Omit<AgentSessionTurnOutputTextDeltaEvent, "type" | "event_id" | "delta"> {
    const item_id = blankMessage(this.#scope, startSeq).id;
    return { ...this.#ids, item_id, output_index: this.#turn.outputs, content_index: 0 };
  }
}

function sessionEvent(
  log: Log,
  status: Exclude<AgentSession["status"], "failed">,
  required_actions: AgentSession["required_actions"] = [],
): Draft {
  return { type: `agent.session.${status}`, session: sessionView(log, { status, required_actions }) };
}

/** What an entry of the primary thread does to the session's status. */
function statusEvents(log: Log, { record, seq }: Entry, { before, open }: Transition): Draft[] {
  if (record.type === "turn.running") return before?.status === "in_progress" ? [] : [sessionEvent(log, "in_progress")];
  if (record.type !== "turn.idle") return [];
  if (!open) return [sessionEvent(log, record.stop === "budget_reached" ? "budget_reached" : "idle")];
  // Clients run every function in such an event, so the calls that still wait after one result are not announced again.
  const isRepeat = before?.status === "waiting" && record.waitingCalls.every((call) => before.announced.includes(call));
  return isRepeat ? [] : [sessionEvent(log, "requires_action", requiredActions(log, record.waitingCalls, seq))];
}

function lifecycleEvents(log: Log, { record, thread }: Entry): Draft[] {
  switch (record.type) {
    case "session.created":
      return [{ type: "agent.session.created", session: sessionView(log, { status: "idle", required_actions: [] }) }];
    case "thread.created":
      return [{ type: "agent.session.subagent.created", subagent: subagentView(log, thread) }];
    case "thread.archived":
      return [{ type: "agent.session.subagent.closed", subagent: subagentView(log, thread) }];
    default:
      return [];
  }
}

function outcomeEvents(log: Log, entry: Entry): Draft[] {
  const { record } = entry;
  const session_id = log.state.config.id;
  if (record.type === "outcome.defined")
    return [{ type: "agent.session.outcome.set", session_id, outcome_id: record.id }];
  const verdict = record.type === "outcome.evaluated" ? record : undefined;
  const start = verdict ? log.get(verdict.start ?? 0) : entry;
  const drafts: Draft[] = [];
  if (isStart(start)) {
    const evaluation = evaluationView(log, start, verdict);
    const { status, turn_id } = evaluation;
    const type = status === "in_progress" || status === "queued" ? "started" : status;
    drafts.push({ type: `agent.session.outcome.evaluation.${type}`, session_id, turn_id, evaluation });
  }
  if (verdict?.result === "interrupted")
    drafts.push({ type: "agent.session.outcome.cleared", session_id, outcome_id: verdict.id });
  return drafts;
}

function eventsOf(log: Log, entry: Entry, transition: Transition): Draft[] {
  const { before, ended, open } = transition;
  const current = open && new TurnEvents(log, open);
  const isNew = open?.seq === entry.seq;
  const starts = open?.startedAt != null && (isNew || before?.startedAt === null);
  return [
    ...lifecycleEvents(log, entry),
    ...(ended ? [new TurnEvents(log, ended).end()] : []),
    ...outcomeEvents(log, entry),
    ...(current && isNew ? [current.status("created")] : []),
    ...(before ? new TurnEvents(log, before).reply(entry) : []),
    ...(current?.items(entry) ?? []),
    ...(entry.thread === PRIMARY_THREAD ? statusEvents(log, entry, transition) : []),
    ...(current && starts ? [current.status("in_progress")] : []),
  ];
}

export const openAiEncoder: Encoder = {
  positionAfter(_, cursor) {
    const at = parsePlace(cursor);
    if (!at) throw new RequestError("invalid", "after: this is not the cursor of an event.");
    return { seq: at.seq, skip: at.slot + 1 };
  },

  events(log, entry, { skip }) {
    if (auxiliaryOf(log.state, entry.thread)) return [];
    const stamp = `event_${log.state.config.id.slice("sesn_".length)}`;
    const hasFiles = entry.files.length > 0 || entry.record.type === "messages.read";
    return eventsOf(log, entry, transitionAt(log, entry))
      .map((draft, slot) => {
        const cursor = place(entry.seq, slot);
        const event = { ...draft, event_id: stamp + cursor };
        const spliced = hasFiles ? splitAtFiles(JSON.stringify(event)) : [];
        return spliced.length > 1 ? { cursor, event, spliced } : { cursor, event };
      })
      .slice(skip);
  },

  preview(log, { startSeq, text, isFirst }) {
    const turn = turnBefore(log, PRIMARY_THREAD, startSeq + 1);
    if (!turn) return [];
    const events = new TurnEvents(log, turn);
    const drafts = [...(isFirst ? events.textBegun(startSeq) : []), events.textDelta(startSeq, text)];
    return drafts.map((draft) => ({ ...draft, event_id: newId("event") }));
  },
};
