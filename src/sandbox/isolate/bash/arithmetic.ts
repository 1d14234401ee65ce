import { Failure } from "../system/errors.ts";
import { checkDepth, type Meter } from "../system/meter.ts";

/** `index` is the text between the brackets. */
export interface Cells {
  read(name: string, index: string | undefined): string;
  write(name: string, index: string | undefined, value: bigint): void;
  /** The index with its side effects done, so that it can be used twice. */
  settle(name: string, index: string): string;
}

const LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %", "**"];
const PRECEDENCE = new Map(LEVELS.flatMap((level, rank) => level.split(" ").map((operator) => [operator, rank])));
const TOKEN = /\s*(\d[\w#@]*|[A-Za-z_]\w*|\+\+|--|\*\*|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S|$)/y;
const ASSIGNMENT = /^(<<|>>|[-+*/%&|^])?=$/;
const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";

const wrap = (value: bigint): bigint => BigInt.asIntN(64, value);

function power(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) throw new Failure("exponent less than 0");
  return exponent === 0n ? 1n : wrap(power(wrap(base * base), exponent / 2n) * (exponent % 2n === 1n ? base : 1n));
}

function divisor(value: bigint): bigint {
  if (value === 0n) throw new Failure("division by 0");
  return value;
}

const OPERATIONS: Record<string, (a: bigint, b: bigint) => bigint | boolean> = {
  "||": (a, b) => a !== 0n || b !== 0n,
  "&&": (a, b) => a !== 0n && b !== 0n,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "&": (a, b) => a & b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / divisor(b),
  "%": (a, b) => a % divisor(b),
  "**": power,
};

function parseNumber(token: string): bigint {
  if (/^[1-9]\d{0,17}$/.test(token)) return BigInt(token);
  const [, named, prefix, digits = ""] = /^(?:([1-9]\d?)#(?=.)|(0[xX]?))?(.*)$/.exec(token) ?? [];
  const base = named ? Number(named) : prefix === undefined ? 10 : prefix === "0" ? 8 : 16;
  let value = 0n;
  for (const char of base <= 36 ? digits.toLowerCase() : digits) {
    const digit = DIGITS.indexOf(char);
    if (digit < 0 || digit >= base || base > 64 || base < 2) throw new Failure(`${token}: value too great for base`);
    value = wrap(value * BigInt(base) + BigInt(digit));
  }
  return value;
}

/** Evaluates as it parses. `live` is false in the branch of `&&`, `||` or `?:` that is not taken. */
class Evaluation {
  readonly #text: string;
  readonly #cells: Cells;
  readonly #meter: Meter;
  #depth: number;
  #at = 0;
  #token = "";

  constructor(text: string, cells: Cells, meter: Meter, depth: number) {
    [this.#text, this.#cells, this.#meter, this.#depth] = [text, cells, meter, depth];
  }

  result(): bigint {
    this.#next();
    const value = this.#token === "" ? 0n : this.#list(true);
    this.#expect("");
    return value;
  }

  #next(): string {
    const taken = this.#token;
    TOKEN.lastIndex = this.#at;
    const [spaced = "", token = ""] = TOKEN.exec(this.#text) ?? [];
    this.#meter.charge(30 + 10 * spaced.length);
    this.#at += spaced.length;
    this.#token = token;
    return taken;
  }

  #accept(token: string): boolean {
    if (this.#token !== token) return false;
    this.#next();
    return true;
  }

  #expect(token: string): void {
    if (!this.#accept(token)) throw this.#syntaxError();
  }

  #syntaxError(): Failure {
    return new Failure(`${this.#text.trim()}: syntax error in expression (error token is "${this.#token}")`);
  }

  #list(live: boolean): bigint {
    let value = this.#conditional(live);
    while (this.#accept(",")) value = this.#conditional(live);
    return value;
  }

  #conditional(live: boolean): bigint {
    const test = this.#binary(0, live);
    if (!this.#accept("?")) return test;
    const first = this.#list(live && test !== 0n);
    this.#expect(":");
    const second = this.#conditional(live && test === 0n);
    return test === 0n ? second : first;
  }

  #binary(lowest: number, live: boolean): bigint {
    checkDepth(++this.#depth);
    let left = this.#unary(live, lowest === 0);
    for (;;) {
      // Between two operands, `--` is a minus and a sign.
      if (this.#token === "++" || this.#token === "--") this.#halve();
      const rank = PRECEDENCE.get(this.#token);
      if (rank === undefined || rank < lowest) break;
      const operator = this.#next();
      const isSettled = operator === (left === 0n ? "&&" : "||");
      const right = this.#binary(operator === "**" ? rank : rank + 1, live && !isSettled);
      left = this.#apply(operator, left, right, live);
    }
    this.#depth--;
    return left;
  }

  #halve(): void {
    this.#token = this.#token.charAt(0);
    this.#at--;
  }

  #apply(operator: string, left: bigint, right: bigint, live: boolean): bigint {
    return live ? wrap(BigInt(OPERATIONS[operator]?.(left, right) ?? right)) : 0n;
  }

  #unary(live: boolean, mayAssign = false): bigint {
    if (this.#token === "++" || this.#token === "--") {
      if (/^\s*[A-Za-z_]/.test(this.#text.slice(this.#at))) return this.#variable(live, false, this.#next());
      this.#halve();
    }
    if (/^[A-Za-z_]/.test(this.#token)) return this.#variable(live, mayAssign);
    if (/^\d/.test(this.#token)) return parseNumber(this.#next());
    if (this.#accept("+")) return this.#unary(live);
    if (this.#accept("-")) return wrap(-this.#unary(live));
    if (this.#accept("~")) return ~this.#unary(live);
    if (this.#accept("!")) return BigInt(this.#unary(live) === 0n);
    this.#expect("(");
    const value = this.#list(live);
    this.#expect(")");
    return value;
  }

  #index(): string | undefined {
    if (this.#text[this.#at] !== "[") return undefined;
    const start = this.#at + 1;
    for (let depth = 0; this.#at < this.#text.length;) {
      const char = this.#text[this.#at++];
      if (char === "\\") this.#at++;
      depth += char === "[" ? 1 : char === "]" ? -1 : 0;
      if (depth === 0) return this.#text.slice(start, this.#at - 1).replace(/\\([[\]\\])/g, "$1");
    }
    throw this.#syntaxError();
  }

  #variable(live: boolean, mayAssign: boolean, prefix?: string): bigint {
    const written = this.#index();
    const name = this.#next();
    const index = live && written !== undefined ? this.#cells.settle(name, written) : undefined;
    const read = (): bigint =>
      live ? evaluate(this.#cells.read(name, index), this.#cells, this.#meter, this.#depth + 4) : 0n;
    const write = (value: bigint): bigint => (live && this.#cells.write(name, index, value), value);
    if (prefix) return write(this.#apply(prefix.charAt(0), read(), 1n, live));
    if (this.#token === "++" || this.#token === "--") {
      const old = read();
      write(this.#apply(this.#next().charAt(0), old, 1n, live));
      return old;
    }
    if (!mayAssign || !ASSIGNMENT.test(this.#token)) return read();
    const operator = this.#next().slice(0, -1);
    return write(this.#apply(operator, operator ? read() : 0n, this.#conditional(live), live));
  }
}

/** Bash's arithmetic, in 64 bits, on text that is already expanded. */
export function evaluate(text: string, cells: Cells, meter: Meter, depth = 0): bigint {
  return /^[1-9]\d{0,17}$/.test(text) ? BigInt(text) : new Evaluation(text, cells, meter, depth).result();
}
