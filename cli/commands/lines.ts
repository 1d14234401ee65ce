import { createInterface } from "node:readline";
import { type Conversation, message } from "../client/conversation.ts";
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
    if (prompt) prompt.onLine = take;
    else this.#editor.on("line", take);
    // The editor reads Ctrl-C as a key, so no signal is raised.
    this.#editor.on("SIGINT", () => (conversation.busy ? process.emit("SIGINT") : this.close()));
    this.#editor.on("close", () => {
      this.#closed = true;
      this.#wake();
    });
  }

  /** Undefined once there are no more. */
  async next(): Promise<string | undefined> {
    while (this.#waiting.length === 0 && !this.#closed) await new Promise<void>((wake) => (this.#wake = wake));
    return this.#waiting.shift();
  }

  close(): void {
    if (!this.#closed) this.#editor.close();
  }
}
