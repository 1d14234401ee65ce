import { checkDepth, type Meter } from "../../system/meter.ts";
import { JqError, type Json } from "./values.ts";

const BLANKS = /[ \t\r\n\ufeff]*/y;
const LITERAL = /-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.+-])|(?:true|false|null|nan)\b/y;
const WORDS: Record<string, Json> = { true: true, false: false, null: null, nan: NaN };

/** Reads one value after another. `JSON.parse` cannot, and it reorders keys that look like numbers. */
export class JsonReader {
  readonly #text: string;
  readonly #meter: Meter;
  #at = 0;
  #bytes = 0;

  constructor(text: string, meter: Meter) {
    this.#text = text;
    this.#meter = meter;
  }

  /** Undefined at the end. */
  next(): Json | undefined {
    this.#bytes = 0;
    return this.#peek() === "" ? undefined : this.#value(0);
  }

  #peek(): string {
    BLANKS.lastIndex = this.#at;
    BLANKS.test(this.#text);
    this.#at = BLANKS.lastIndex;
    return this.#text.charAt(this.#at);
  }

  #accept(char: string): boolean {
    return this.#peek() === char && ++this.#at > 0;
  }

  #error(): JqError {
    return new JqError(`invalid JSON at '${this.#text.slice(this.#at, this.#at + 20) || "its end"}'`);
  }

  #value(depth: number): Json {
    checkDepth(depth);
    this.#meter.charge(30);
    const char = this.#peek();
    this.#meter.reserve((this.#bytes += char === "{" ? 240 : 32));
    if (char === '"') return this.#string();
    if (this.#accept("[")) return this.#list("]", () => this.#value(depth + 1));
    if (this.#accept("{")) {
      const entry = (): [string, Json] => {
        const key = this.#string();
        if (!this.#accept(":")) throw this.#error();
        return [key, this.#value(depth + 1)];
      };
      return new Map(this.#list("}", entry));
    }
    LITERAL.lastIndex = this.#at;
    const [literal] = LITERAL.exec(this.#text) ?? [];
    if (literal === undefined) throw this.#error();
    this.#at += literal.length;
    return literal in WORDS ? (WORDS[literal] ?? null) : Number(literal);
  }

  #list<T>(closer: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.#accept(closer)) {
      if (items.length > 0 && !this.#accept(",")) throw this.#error();
      items.push(item());
    }
    return items;
  }

  #string(): string {
    if (this.#peek() !== '"') throw this.#error();
    let end = this.#at + 1;
    while (end < this.#text.length && this.#text[end] !== '"') end += this.#text[end] === "\\" ? 2 : 1;
    this.#meter.charge(end - this.#at);
    try {
      const text = String(JSON.parse(this.#text.slice(this.#at, end + 1)));
      this.#at = end + 1;
      return text.toWellFormed();
    } catch {
      throw this.#error();
    }
  }
}
