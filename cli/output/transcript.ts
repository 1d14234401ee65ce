import type { ResultBlock } from "../../src/protocol/content.ts";
import type { PreviewEvent, SessionEvent } from "../../src/protocol/events.ts";
import { Calls } from "./calls.ts";
import { describeJump, describeLoss, describeRecovery, describeRequests } from "./remarks.ts";
import { Reply } from "./reply.ts";
import type { Terminal } from "./terminal.ts";

export function textOf(content: ResultBlock[], separator: string): string {
  return content.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join(separator);
}

/** Shows a session's events to a person. Events that it does not know, from a newer server, are passed over. */
export class Transcript {
  readonly #terminal: Terminal;
  readonly #reply: Reply;
  readonly #calls: Calls;
  readonly #shownMessages = new Set<string>();

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.#reply = new Reply(terminal);
    this.#calls = new Calls(terminal);
  }

  /** For a message that is on screen already, because the user typed it. */
  skipMessage(id: string): void {
    this.#shownMessages.add(id);
  }

  /** Previews are not replayed, so a new connection may have missed some. */
  reconnected(): void {
    this.#reply.dropPreview();
  }

  show(event: SessionEvent | PreviewEvent): void {
    switch (event.type) {
      case "user.message":
        return this.#showMessage(event.id, textOf(event.content, "\n"));
      case "event_start":
        return this.#reply.startPreview();
      case "event_delta":
        return this.#reply.extendPreview(event.delta.content.text);
      case "agent.message":
        return this.#reply.complete(textOf(event.content, ""));
      case "agent.tool_use":
      case "agent.custom_tool_use":
        this.#reply.close();
        return this.#calls.begin(event.id, { name: event.name, input: event.input }, event.type !== "agent.tool_use");
      case "belay.tool_output":
        return this.#calls.output(event.tool_use_id, event.text);
      case "agent.tool_result":
        return this.#calls.end(event.tool_use_id, textOf(event.content, "\n"), event.is_error);
      case "user.custom_tool_result":
        return this.#calls.end(event.custom_tool_use_id, textOf(event.content, "\n"), event.is_error);
      case "session.status_idle":
        return this.#reply.close();
      case "user.interrupt":
        return this.#remark("Interrupted.");
      case "session.error":
        if (event.error.retry_status.type === "retrying") this.#remark(`Retrying: ${event.error.message}`);
        else this.#terminal.line(`✗ ${event.error.message}`, "red");
        return;
      case "belay.recovery":
        return this.#remark(describeRecovery(event));
      case "belay.sandbox_stopped":
        if (event.reason === "lost") this.#remark(describeLoss(event));
        return;
      case "belay.egress":
        return describeRequests(event.requests).forEach((line) => this.#terminal.line(`↗ ${line}`, "dim"));
      case "belay.forked":
      case "belay.rewound":
        return this.#remark(describeJump(event));
      default:
    }
  }

  #showMessage(id: string, text: string): void {
    if (this.#shownMessages.has(id)) return;
    this.#shownMessages.add(id);
    this.#terminal.line(text.trimEnd(), "bold", "> ");
  }

  #remark(text: string): void {
    this.#terminal.line(`! ${text}`, "yellow");
  }
}
