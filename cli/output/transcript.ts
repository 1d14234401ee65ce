import type { ResultBlock } from "../../src/protocol/content.ts";
import type { PreviewEvent, SessionEvent } from "../../src/protocol/events.ts";
import { callEndedBy, type CallEvent, isCall } from "../client/open-calls.ts";
import { Calls } from "./calls.ts";
import { describeDecision, describeJump, describeLoss, describeRecovery, describeRequests } from "./remarks.ts";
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
    if (isCall(event)) return this.#showCall(event);
    const ended = callEndedBy(event);
    if (ended !== undefined) {
      const { content, is_error } = event as { content?: ResultBlock[]; is_error?: boolean };
      return this.#calls.end(ended, textOf(content ?? [], "\n"), is_error === true);
    }
    switch (event.type) {
      case "user.message":
        return this.#showMessage(event.id, textOf(event.content, "\n"));
      case "event_start":
        return this.#reply.startPreview();
      case "event_delta":
        return this.#reply.extendPreview(event.delta.content.text);
      case "agent.message":
        return this.#reply.complete(textOf(event.content, ""));
      case "user.tool_confirmation":
        return this.#calls.decided(event.tool_use_id, describeDecision(event), event.result === "allow");
      case "belay.tool_output":
        return this.#calls.output(event.tool_use_id, event.text);
      case "session.status_idle":
        return this.#reply.close();
      case "user.interrupt":
        return this.#remark("Interrupted.");
      case "session.error":
        if ("mcp_server_name" in event.error) this.#remark(event.error.message);
        else if (event.error.retry_status.type === "retrying") this.#remark(`Retrying: ${event.error.message}`);
        else this.#terminal.line(`✗ ${event.error.message}`, "red");
        return;
      case "belay.limit_reached":
        return this.#remark(event.message);
      case "belay.warning":
        return this.#remark(`The model was warned: ${event.text}`);
      case "belay.sandbox_queued":
        return this.#remark(`Waiting for a sandbox, at place ${event.position} in the queue.`);
      case "belay.recovery":
        return this.#remark(describeRecovery(event));
      case "belay.sandbox_stopped":
        if (event.reason === "lost") this.#remark(describeLoss(event));
        return;
      case "belay.egress":
        for (const { text, refused } of describeRequests(event.requests)) {
          this.#terminal.line(`↗ ${text}`, refused ? "yellow" : "dim");
        }
        return;
      case "belay.forked":
      case "belay.rewound":
        this.#calls.forget();
        return this.#remark(describeJump(event));
      default:
    }
  }

  #showCall({ type, id, name, input, evaluated_permission }: CallEvent): void {
    const asks = evaluated_permission === "ask";
    this.#reply.close();
    this.#calls.begin(id, { name, input, asks }, type === "agent.custom_tool_use" && !asks);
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
