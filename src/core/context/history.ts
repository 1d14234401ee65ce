import { callId } from "../log/places.ts";
import type { Entry, LoggedCall, Message, RecordOf, RecordType } from "../log/records.ts";
import { CLOSED_BY_TIME_TRAVEL } from "../loop/notices.ts";
import type { CallPart, ModelMessage, TextPart, ToolResult } from "../ports/model.ts";
import { modelContent, text, wellFormed } from "./content.ts";

/** The records that `History` reads. */
export const HISTORY_RECORDS: readonly RecordType[] = [
  "message.received",
  "messages.read",
  "interrupt.received",
  "turn.warned",
  "model.finished",
  "call.finished",
  "session.rewound",
];

/** Who will read the history. Reasoning is signed for one model and one prompt, and others refuse it. */
export interface Reader {
  model: string;
  promptSeq: number;
}

const CONTINUE = "[Continue.]";
const CUT_OFF = "[Your reply reached the output limit and was cut off. Continue from where it stopped.]";
const INTERRUPTED = "[The user interrupted you before you had answered.]";
const NO_RESULT = text("This call has no result.");
const NO_OUTPUT = "(no output)";

const PORTABLE_CALL_ID = /^[\w-]{1,40}$/;
const TOOL_NAME = /^[\w-]{1,64}$/;

/**
 * Turns one thread's entries into the messages of a `ModelRequest`. They are valid whatever the entries are, and more
 * entries only ever add messages, which keeps provider caches and reasoning signatures good.
 */
export class History {
  readonly #reader: Reader;
  readonly #messages: ModelMessage[] = [];
  readonly #queued = new Map<number, Message>();
  readonly #usedCallIds = new Set<string>();
  /** The results of the latest reply's calls, by Belay's id. Each says "no result" until its own arrives. */
  readonly #results = new Map<string, ToolResult>();

  constructor(reader: Reader) {
    this.#reader = reader;
  }

  add({ record, seq }: Entry): void {
    if (record.type === "message.received") {
      if (record.queued) this.#queued.set(seq, record);
      else this.#addMessage(record);
    } else if (record.type === "messages.read") {
      for (const messageSeq of record.seqs) this.#readQueued(messageSeq);
    } else if (record.type === "interrupt.received") {
      // If calls are open, their results will say so.
      const callsOpen = this.#results.values().some(({ content }) => content === NO_RESULT);
      if (record.effective && !callsOpen) this.#push(note(INTERRUPTED));
    } else if (record.type === "turn.warned") {
      this.#push(note(record.text));
    } else if (record.type === "model.finished") {
      this.#addReply(record, seq);
    } else if (record.type === "call.finished") {
      this.#addResult(record);
    } else if (record.type === "session.rewound") {
      for (const [id, result] of this.#results) {
        if (result.content === NO_RESULT) this.#results.set(id, { ...result, content: text(CLOSED_BY_TIME_TRAVEL) });
      }
    }
  }

  messages(): ModelMessage[] {
    return [...this.#messages, ...this.#ending()];
  }

  /** What the history lacks before the model, or the system, may speak. */
  #ending(): ModelMessage[] {
    if (this.#results.size > 0) return [{ role: "tool", results: [...this.#results.values()] }];
    const last = this.#messages.at(-1);
    return !last || last.role === "assistant" ? [note(CONTINUE)] : [];
  }

  #push(message: ModelMessage): void {
    if (message.role !== "user" || this.#results.size > 0) this.#messages.push(...this.#ending());
    this.#results.clear();
    this.#messages.push(message);
  }

  #readQueued(seq: number): void {
    const message = this.#queued.get(seq);
    this.#queued.delete(seq);
    if (message) this.#addMessage(message);
  }

  #addMessage(message: Message): void {
    const content = modelContent(message.content);
    if (content.length === 0) return;
    if (message.role === "user") this.#push({ role: "user", content });
    else this.#push({ role: "system", text: message.content.map((block) => block.text.toWellFormed()).join("\n\n") });
  }

  #addReply(reply: RecordOf<"model.finished">, seq: number): void {
    const own = reply.model === this.#reader.model && seq > this.#reader.promptSeq && !reply.redacted;
    const calls = new Map<string, CallPart>();
    const parts = reply.parts.flatMap((part): (TextPart | CallPart)[] => {
      if (part.type !== "call") return textPart(part, own);
      const id = callId(seq, calls.size);
      const call = this.#callPart(part, id, own);
      calls.set(id, call);
      return [call];
    });
    // Providers refuse reasoning that led to nothing.
    const spoken = parts.slice(0, parts.findLastIndex((part) => part.type !== "reasoning") + 1);
    if (spoken.length > 0) this.#push({ role: "assistant", parts: spoken });
    for (const [id, call] of calls) {
      this.#results.set(id, { callId: call.id, name: call.name, content: NO_RESULT, isError: true });
    }
    if (reply.stop === "length" && calls.size === 0) this.#push(note(CUT_OFF));
  }

  #callPart(call: LoggedCall, belayId: string, own: boolean): CallPart {
    // Some servers reuse their ids, or give none.
    let id = own && PORTABLE_CALL_ID.test(call.id) && !this.#usedCallIds.has(call.id) ? call.id : belayId;
    while (this.#usedCallIds.has(id)) id += "x";
    this.#usedCallIds.add(id);
    const name = TOOL_NAME.test(call.name) ? call.name : "invalid_tool_name";
    const part: CallPart = { type: "call", id, name, input: wellFormed(call.input) };
    return own && call.provider ? { ...part, provider: call.provider } : part;
  }

  #addResult({ call, content, isError }: RecordOf<"call.finished">): void {
    const open = this.#results.get(call);
    if (!open) return;
    const shown = modelContent(content);
    this.#results.set(call, { ...open, content: shown.length > 0 ? shown : text(NO_OUTPUT), isError });
  }
}

function textPart(part: TextPart, own: boolean): TextPart[] {
  if (part.type === "reasoning" ? !own : !part.text.trim()) return [];
  const plain = { type: part.type, text: part.text.toWellFormed() };
  return [own && part.provider ? { ...plain, provider: part.provider } : plain];
}

function note(words: string): ModelMessage {
  return { role: "user", content: text(words) };
}
