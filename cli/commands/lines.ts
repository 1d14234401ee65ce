import { createInterface } from "node:readline";
import { type Conversation, message } from "../client/conversation.ts";
import { PasteJoiner } from "../output/paste.ts";
import { canPrompt, Prompt } from "../output/prompt.ts";
import type { Terminal } from "../output/terminal.ts";

/** The user's lines. One typed during a turn steers it, while piped lines each wait for a turn of their own. */
export class Lines {
  readonly #editor;
  readonly #waiting: string[] = [];
  #closed = false;
  #wake = (): void => {};

  constructor(terminal: Terminal, conversation: Conversation) {
    conversation.typed = canPrompt(terminal);
    const prompt = conversation.typed ? new Prompt(terminal) : undefined;
    conversation.approver.prompt = prompt;
    this.#editor = prompt?.editor ?? createInterface({ input: process.stdin });
    const take = (line: string): void => {
      if (line.trim() === "") return;
      if (process.stdin.isTTY && conversation.busy) conversation.send(message(line));
      else this.#waiting.push(line);
      this.#wake();
    };
    const joiner = prompt && new PasteJoiner(take);
    if (prompt) prompt.onLine = (line) => joiner?.add(line);
    else this.#editor.on("line", take);
    // The editor reads Ctrl-C as a key, so no signal is raised.
    this.#editor.on("SIGINT", () => (conversation.busy ? process.emit("SIGINT") : this.close()));
    this.#editor.on("close", () => {
      joiner?.close();
      this.#closed = true;
      this.#wake();
    });
  }

  /** Resolves once `next` would not wait. A later call takes the place of an earlier one. */
  async ready(): Promise<void> {
    while (this.#waiting.length === 0 && !this.#closed) await new Promise<void>((wake) => (this.#wake = wake));
  }

  /** Undefined once there are no more. */
  async next(): Promise<string | undefined> {
    await this.ready();
    return this.#waiting.shift();
  }

  close(): void {
    if (!this.#closed) this.#editor.close();
  }
}
