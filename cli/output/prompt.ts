import { clearScreenDown, createInterface, type Interface, moveCursor, cursorTo } from "node:readline";
import { setImmediate as nextPoll } from "node:timers/promises";
import { LIMITS } from "../../src/limits.ts";
import type { Sink, Terminal } from "./terminal.ts";

const PROMPT = "> ";
/** Readline redraws an unfinished line in place, which works only while it is on screen, so a long one is broken. */
const UNFINISHED_ROWS = 4;

/** Whether a person can both see a prompt and type at it. */
export function canPrompt(terminal: Terminal): boolean {
  return process.stdin.isTTY && !process.stdin.readableEnded && process.stdout.isTTY && !terminal.json;
}

/** Resolves once no key has been pressed for a while, or `stopped` resolves. */
async function typingPause(stopped: Promise<undefined>): Promise<void> {
  const still = Promise.withResolvers<void>();
  const timer = setTimeout(still.resolve, LIMITS.cliTypeAheadMs);
  const restart = (): void => void timer.refresh();
  process.stdin.on("data", restart);
  await Promise.race([still.promise, stopped]);
  process.stdin.off("data", restart);
  clearTimeout(timer);
  // In a process that was stalled, the timer fires before the keys that waited are read.
  await nextPoll();
}

/**
 * Keeps a line editor below the output, so that what the user types and what the agent says never mix. The output's
 * unfinished line is drawn as part of the prompt.
 */
export class Prompt implements Sink {
  readonly isTTY = true;
  readonly editor: Interface;
  /** Gets each line that answers no question. */
  onLine: (line: string) => void = () => {};
  readonly #closing = new AbortController();
  #label: string;
  #intercept: ((line: string) => void) | undefined;
  #unfinished = "";

  /** Takes over the terminal's output until the editor closes. */
  constructor(terminal: Terminal, label = PROMPT) {
    this.#label = label;
    const { out, err } = terminal;
    this.editor = createInterface({ input: process.stdin, output: process.stdout, prompt: label });
    terminal.out = this;
    if (err.isTTY === true) terminal.err = this;
    this.editor.on("line", (line) => {
      // Enter leaves the prompt on screen, and the unfinished line with it.
      this.#draw("");
      (this.#intercept ?? this.onLine)(line);
    });
    // After Ctrl-Z, the editor stays paused until it is drawn.
    this.editor.on("SIGCONT", () => this.#draw(this.#unfinished));
    this.editor.on("close", () => {
      this.#closing.abort();
      this.#erase();
      process.stdout.write(this.#unfinished);
      Object.assign(terminal, { out, err });
    });
    this.#draw("");
  }

  get columns(): number {
    return process.stdout.columns;
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /**
   * Asks until a line parses. Only what is typed after the question appears can answer it, and a line that was half
   * typed before comes back afterwards. Resolves to undefined if `signal` aborts or the editor closes.
   */
  async ask<T>(question: string, parse: (line: string) => T | undefined, signal: AbortSignal): Promise<T | undefined> {
    const stop = AbortSignal.any([signal, this.#closing.signal]);
    const stopped = new Promise<undefined>((resolve) => stop.addEventListener("abort", () => resolve(undefined)));
    // An early "y" is dropped, but a sentence that starts with "no" is the user's message.
    const isEarlyAnswer = (line: string): boolean => !line.trim().includes(" ") && parse(line) !== undefined;
    this.#intercept = (line) => {
      if (!isEarlyAnswer(line)) this.onLine(line);
    };
    await typingPause(stopped);
    const [label, draft] = [this.#label, this.editor.line];
    try {
      if (stop.aborted) return undefined;
      const answered = Promise.withResolvers<T>();
      this.#intercept = (line) => {
        const answer = parse(line);
        if (answer !== undefined) answered.resolve(answer);
      };
      this.#edit(question, "");
      return await Promise.race([answered.promise, stopped]);
    } finally {
      this.#intercept = undefined;
      if (!this.closed) this.#edit(label, isEarlyAnswer(draft) ? "" : draft);
    }
  }

  write(text: string): void {
    const pending = this.#unfinished + text;
    let end = pending.lastIndexOf("\n") + 1;
    let finished = pending.slice(0, end);
    if (pending.length - end > UNFINISHED_ROWS * this.columns) {
      const space = pending.lastIndexOf(" ");
      end = space > end ? space + 1 : pending.length;
      finished = `${pending.slice(0, end)}\n`;
    }
    const rows = this.#erase();
    // Readline begins its redraw by going up as many rows as it last drew.
    process.stdout.write(finished + "\n".repeat(rows));
    this.#draw(pending.slice(end));
  }

  #edit(label: string, line: string): void {
    this.#label = label;
    Object.assign(this.editor, { line, cursor: line.length });
    this.#draw(this.#unfinished);
  }

  #erase(): number {
    const { rows } = this.editor.getCursorPos();
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    return rows;
  }

  #draw(unfinished: string): void {
    this.#unfinished = unfinished;
    this.editor.setPrompt(unfinished === "" ? this.#label : `${unfinished}\n${this.#label}`);
    this.editor.prompt(true);
  }
}
