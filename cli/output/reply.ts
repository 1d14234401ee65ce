import type { Terminal } from "./terminal.ts";

/**
 * Prints a reply's text once, though it may arrive many times: as previews, in full, and again from a retry of the
 * model call. Only what goes beyond the text on screen is printed.
 */
export class Reply {
  readonly #terminal: Terminal;
  #shown = "";
  /** The preview so far, while no part of it has been missed. */
  #preview: string | undefined;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  startPreview(): void {
    this.#preview = "";
  }

  dropPreview(): void {
    this.#preview = undefined;
  }

  extendPreview(text: string): void {
    if (this.#preview === undefined) return;
    this.#preview += text;
    // Half of a surrogate pair waits for its other half.
    this.#show(/[\ud800-\udbff]$/.test(text) ? this.#preview.slice(0, -1) : this.#preview);
  }

  complete(text: string): void {
    this.#show(text);
    this.close();
  }

  close(): void {
    if (this.#shown !== "") this.#terminal.endLine();
    this.#shown = "";
    this.dropPreview();
  }

  #show(text: string): void {
    if (this.#shown.startsWith(text)) return;
    if (!text.startsWith(this.#shown)) {
      this.#terminal.line("(that reply was cut off, and starts again)", "dim");
      this.#shown = "";
    }
    if (this.#shown === "") this.#terminal.endLine();
    this.#terminal.write(text.slice(this.#shown.length));
    this.#shown = text;
  }
}
