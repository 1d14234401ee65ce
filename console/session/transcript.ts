import { callEndedBy, isCall, OpenCalls } from "../../src/client/open-calls.ts";
import type { PreviewEvent, SessionEvent } from "../../src/wire/anthropic/schemas/events.ts";
import { afterLoss, callAfter, isSerial } from "./calls.ts";
import { History } from "./history.ts";
import { remarkOn } from "./remarks.ts";
import { type CallRow, type EventOf, type MessageRow, type Row, textOf } from "./rows.ts";
import { isRetry, type Setback, setbackAfter } from "./setbacks.ts";

const AUTHORS = { "user.message": "user", "system.message": "system", "agent.message": "agent" } as const;

/** Events after which the session's status, settings or usage may have changed. */
const CHANGES_SESSION =
  /^(session\.|span\.(model_request|outcome_evaluation)_end|user\.define_outcome|belay\.(job_|limit_|stopped|rewound|sandbox_stopped))/;

export interface Thread {
  /** Undefined for the main thread. */
  id: string | undefined;
  name: string;
  isRunning: boolean;
  rows: Row[];
  /** Messages that the model has not read. They stay below all else. */
  queued: Map<string, MessageRow>;
  /** The reply that is being written. */
  draft: MessageRow | null;
  /** What holds it up now. */
  setback: Setback | null;
}

/** Where in the conversation an event happened. */
export interface Place {
  thread: Thread;
  index: number;
}

function newThread(id: string | undefined, name: string): Thread {
  return { id, name, isRunning: false, rows: [], queued: new Map(), draft: null, setback: null };
}

/** Folds a session's events into what the console shows. A row that changes is replaced, never altered. */
export class Transcript {
  readonly main = newThread(undefined, "Main");
  readonly subagents = new Map<string, Thread>();
  readonly openCalls = new OpenCalls();
  readonly history = new History();
  /** The calls of the running jobs, by the id of each job. */
  readonly jobs = new Map<string, string>();
  /** The ports that the agent offers. */
  readonly previews = new Set<number>();
  /** Counts the events after which the session must be fetched again. */
  revision = 0;
  /** No event can follow. */
  isOver = false;
  isDeleted = false;
  origin: EventOf<"belay.forked"> | undefined;
  /** The latest, in any thread. */
  limitReached: EventOf<"belay.limit_reached"> | undefined;
  /** The latest. */
  #grader: Thread | undefined;
  readonly #places = new Map<string, Place>();
  /** The calls that have no result yet. */
  readonly #unanswered = new Set<string>();
  /** The warnings that lose their tone at the next turn. */
  readonly #warnings: Place[] = [];

  has(id: string): boolean {
    return this.history.has(id);
  }

  /** The row of an event or, if it has none, the row that came next or else last. */
  placeOf(id: string): Place | undefined {
    const place = this.#places.get(id);
    return place && { ...place, index: Math.min(place.index, place.thread.rows.length - 1) };
  }

  callAt(id: string): CallRow | undefined {
    const place = this.#places.get(id);
    const row = place?.thread.rows[place.index];
    return row?.kind === "call" && row.id === id ? row : undefined;
  }

  /** Only the main thread has previews. */
  preview(event: PreviewEvent): void {
    const { draft } = this.main;
    if (event.type === "event_start") {
      this.main.draft = { kind: "message", id: event.event.id, author: "agent", content: [], at: null };
    } else if (draft?.id === event.event_id) {
      this.main.draft = {
        ...draft,
        content: [{ type: "text", text: textOf(draft.content) + event.delta.content.text }],
      };
    }
  }

  see(event: SessionEvent): void {
    const call = this.callAt(this.#callIdOf(event) ?? "");
    this.openCalls.see(event);
    this.history.see(event, call);
    this.#trackSession(event);
    const thread = this.subagents.get(event.session_thread_id ?? "") ?? this.main;
    this.#trackThread(thread, event);
    this.#trackCalls(thread, event);
    const changed = call && callAfter(call, event);
    if (changed) this.#changeCall(changed.id, () => changed);
    if (!changed || event.type === "belay.job_ended") this.#addRow(thread, event, call);
  }

  #callIdOf(event: SessionEvent): string | undefined {
    if ("tool_use_id" in event) return event.tool_use_id;
    return "job_id" in event ? this.jobs.get(event.job_id) : callEndedBy(event);
  }

  #changeCall(id: string, change: (row: CallRow) => CallRow): void {
    const [place, row] = [this.#places.get(id), this.callAt(id)];
    if (place && row) place.thread.rows[place.index] = change(row);
  }

  #trackSession(event: SessionEvent): void {
    const { type } = event;
    if (CHANGES_SESSION.test(type) || type === "belay.work") this.revision++;
    if (type === "session.status_terminated" || type === "session.deleted") this.isOver = true;
    if (type === "session.deleted") this.isDeleted = true;
    if (type === "belay.forked") this.origin = event;
    if (type === "belay.preview_offered") this.previews.add(event.port);
    if (type === "belay.preview_withdrawn") this.previews.delete(event.port);
    if (type === "belay.limit_reached") this.limitReached = event;
    if (type === "session.thread_created")
      this.subagents.set(event.session_thread_id, newThread(event.session_thread_id, event.agent_name));
    this.#trackGrader(event);
    if (type === "user.message" && event.processed_at !== null) this.#fadeWarnings();
    if (type === "belay.forked" || type === "belay.rewound" || this.isOver) this.#endAllWork(event.processed_at ?? "");
  }

  /** A grader's thread has no events of status, only signs of life. */
  #trackGrader({ type, session_thread_id: id }: SessionEvent): void {
    if (type === "span.outcome_evaluation_ongoing" && id !== undefined) {
      this.#grader = this.subagents.get(id) ?? newThread(id, "Grader");
      this.#grader.isRunning = true;
      this.subagents.set(id, this.#grader);
    } else if (this.#grader && (type === "span.outcome_evaluation_end" || type === "session.status_idle")) {
      this.#grader.isRunning = false;
    }
  }

  #trackThread(thread: Thread, event: SessionEvent): void {
    const { type } = event;
    if (type === "span.model_request_end" || type === "agent.message") thread.draft = null;
    if (type.startsWith("session.thread_status_")) thread.isRunning = type.endsWith("running");
    thread.setback = setbackAfter(thread.setback, event);
  }

  #trackCalls(thread: Thread, event: SessionEvent): void {
    if (isCall(event)) this.#unanswered.add(event.id);
    if (event.type === "belay.job_started") this.jobs.set(event.job_id, event.tool_use_id);
    if (event.type === "belay.job_ended") this.jobs.delete(event.job_id);
    if (event.type === "belay.sandbox_stopped") for (const id of this.#unanswered) this.#changeCall(id, afterLoss);
    if (event.type === "belay.sandbox_started") this.#restartClocks(event.processed_at, () => true);
    const ended = callEndedBy(event) ?? "";
    if (!this.#unanswered.delete(ended) || event.type.startsWith("user.")) return;
    const after = this.#places.get(ended)?.index ?? Infinity;
    this.#restartClocks(event.processed_at ?? "", (place) => place.thread === thread && place.index > after);
  }

  /** A call's duration leaves out its wait for earlier calls, or for a sandbox. */
  #restartClocks(beganAt: string, hasWaited: (place: Place) => boolean): void {
    for (const id of this.#unanswered) {
      const place = this.#places.get(id);
      if (place && hasWaited(place)) this.#changeCall(id, (row) => (isSerial(row) ? { ...row, beganAt } : row));
    }
  }

  #endAllWork(at: string): void {
    for (const thread of [this.main, ...this.subagents.values()]) {
      thread.setback = null;
      if (!this.isOver) thread.queued.clear();
    }
    for (const id of this.jobs.values())
      this.#changeCall(id, (row) => ({ ...row, job: row.job && { ...row.job, end: { at, text: null } } }));
    this.jobs.clear();
    this.#unanswered.clear();
  }

  #fadeWarnings(): void {
    for (const { thread, index } of this.#warnings.splice(0)) {
      const row = thread.rows[index];
      if (row?.kind === "remark") thread.rows[index] = { ...row, tone: "plain" };
    }
  }

  #addRow(thread: Thread, event: SessionEvent, call: CallRow | undefined): void {
    const { rows, queued } = thread;
    const { id, processed_at: at } = event;
    const last = rows.at(-1);
    // The failed tries of one step share a row.
    if (isRetry(event) && last?.kind === "remark" && last.isRetry) rows.pop();
    const place = { thread, index: rows.length };
    this.#places.set(id, place);
    const isSeenAgain = queued.delete(id);
    if (isCall(event)) {
      const noOutput = { output: "", outputBytes: 0, lostRuns: [] };
      rows.push({ kind: "call", id, at, call: event, beganAt: event.processed_at, ...noOutput });
    } else if (event.type === "user.message" || event.type === "system.message" || event.type === "agent.message") {
      const row: MessageRow = { kind: "message", id, author: AUTHORS[event.type], content: event.content, at };
      const dropped = { tone: "warn", text: "A message was dropped unread", detail: textOf(row.content) } as const;
      if (at !== null) rows.push(row);
      else if (isSeenAgain) rows.push({ kind: "remark", id, at, ...dropped });
      else queued.set(id, row);
    } else if (event.type === "user.define_outcome") {
      const text = `${event.description.trimEnd()}\n\nUntil: ${event.rubric.content}`;
      rows.push({ kind: "message", id, author: "user", content: [{ type: "text", text }], at });
    } else if (event.type === "agent.thread_message_received" && event.session_thread_id !== undefined) {
      rows.push({ kind: "message", id, author: "user", content: event.content, at });
    } else {
      const remark = remarkOn(event, call);
      if (remark) rows.push({ kind: "remark", id, at, ...remark });
      if (remark?.fades) this.#warnings.push(place);
    }
  }
}
