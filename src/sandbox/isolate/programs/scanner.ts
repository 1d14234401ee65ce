import { type Refusal, unsupported } from "../system/errors.ts";
import { ITEM_BYTES, type Meter } from "../system/meter.ts";
import { bracket, type Dialect } from "../system/patterns.ts";

/** Reads the program of awk, jq or sed. Every pattern is sticky. */
export class Scanner {
  at = 0;
  readonly text: string;
  readonly #language: string;
  /** Skips blanks, and has the token as its group. */
  readonly #token: RegExp;
  readonly #meter: Meter;

  constructor(language: string, text: string, token: RegExp, meter: Meter) {
    [this.#language, this.text, this.#token, this.#meter] = [language, text, token, meter];
  }

  /** Empty at the end. */
  peek(): string {
    this.#token.lastIndex = this.at;
    const [spaced = "", token = ""] = this.#token.exec(this.text) ?? [];
    this.#meter.charge(10 + spaced.length);
    return token;
  }

  next(): string {
    return this.take(this.#token)?.[1] ?? "";
  }

  accept(token: string): boolean {
    return this.peek() === token && this.next() === token;
  }

  expect(token: string): void {
    if (!this.accept(token)) throw this.error();
  }

  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text) ?? undefined;
    this.at += match?.[0].length ?? 0;
    // For the node that it becomes.
    this.#meter.hold(match?.[0] ? ITEM_BYTES : 0);
    this.#meter.charge(20 + (match?.[0].length ?? 0));
    return match;
  }

  /** Up to the next `delimiter` on this line, as single characters, escapes and, in a pattern, bracket expressions. */
  *delimited(delimiter: string, dialect?: Dialect): Generator<string> {
    const { text } = this;
    while (text[this.at] !== delimiter) {
      const { at } = this;
      if (at >= text.length || text[at] === "\n") throw this.error();
      const set = dialect && text[at] === "[" ? bracket(text, at, dialect) : undefined;
      this.#meter.charge(dialect && text[at] === "[" && !set ? text.length - at : 1);
      this.at = set?.[1] ?? at + (text[at] === "\\" ? 2 : 1);
      yield text.slice(at, this.at);
    }
    this.at++;
  }

  /** A mistake cannot be told from an extension that the real program has, so both are refused. */
  error(): Refusal {
    const rest = this.text.slice(this.at, this.at + 30).trim();
    return unsupported(
      `${this.#language}: the syntax at ${rest ? `'${rest}'` : "the end of the program"} is wrong, or`,
    );
  }
}
