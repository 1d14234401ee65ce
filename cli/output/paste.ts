import { LIMITS } from "../../src/limits.ts";

const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING = "\x1b[?2004l";

/**
 * Makes one message of the lines of a paste. A terminal that marks a paste sends it with the next Enter. In any other,
 * lines belong together if they come faster than anyone types.
 */
export class PasteJoiner {
  readonly #send: (text: string) => void;
  readonly #lines: string[] = [];
  #isPasting = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(send: (text: string) => void) {
    this.#send = send;
    process.stdout.write(MARK_PASTES);
    process.stdin.on("keypress", this.#onKey);
    process.on("exit", this.#stopMarking);
  }

  add(line: string): void {
    this.#lines.push(line);
    clearTimeout(this.#timer);
    this.#timer = this.#isPasting ? undefined : setTimeout(() => this.#flush(), LIMITS.cliPasteMs);
  }

  /** A paste that was never followed by Enter is dropped. */
  close(): void {
    if (this.#timer !== undefined) this.#flush();
    process.stdin.off("keypress", this.#onKey);
    process.off("exit", this.#stopMarking);
    this.#stopMarking();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#send(this.#lines.splice(0).join("\n").trimEnd());
  }

  readonly #onKey = (_: unknown, key: { name?: string } | undefined): void => {
    if (key?.name === "paste-start" || key?.name === "paste-end") this.#isPasting = key.name === "paste-start";
  };

  readonly #stopMarking = (): void => void process.stdout.write(STOP_MARKING);
}
