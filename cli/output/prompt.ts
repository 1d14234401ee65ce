import { clearScreenDown, createInterface, type Interface, moveCursor, cursorTo } from "node:readline";
import type { Sink, Terminal } from "./terminal.ts";

const PROMPT = "> ";
/** Readline redraws an unfinished line in place, which works only while it is on screen, so a long one is broken. */
const UNFINISHED_ROWS = 4;

/**
 * Keeps a line editor below the output, so that what the user types and what the agent says never mix. The output's
 * unfinished line is drawn as part of the prompt.
 */
export class Prompt implements Sink {
  readonly isTTY = true;
  readonly editor: Interface;
  #unfinished = "";

  /** Takes over the terminal's output until the editor closes. */
  constructor(terminal: Terminal) {
    const { out, err } = terminal;
    this.editor = createInterface({ input: process.stdin, output: process.stdout, prompt: PROMPT });
    terminal.out = this;
    if (err.isTTY === true) terminal.err = this;
    // Enter leaves the prompt on screen, and the unfinished line with it.
    this.editor.on("line", () => this.#draw(""));
    this.editor.on("close", () => {
      this.#erase();
      process.stdout.write(this.#unfinished);
      Object.assign(terminal, { out, err });
    });
    this.#draw("");
  }

  get columns(): number {
    return process.stdout.columns;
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

  #erase(): number {
    const { rows } = this.editor.getCursorPos();
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    return rows;
  }

  #draw(unfinished: string): void {
    this.#unfinished = unfinished;
    this.editor.setPrompt(unfinished === "" ? PROMPT : `${unfinished}\n${PROMPT}`);
    this.editor.prompt(true);
  }
}
