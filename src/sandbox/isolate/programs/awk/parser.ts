import { unescape } from "../../system/format.ts";
import type { Process } from "../../system/process.ts";
import { Scanner } from "../scanner.ts";

export type Target =
  | { type: "variable"; name: string }
  | { type: "field"; index: Expression }
  | { type: "element"; name: string; keys: Expression[] };

export type Expression =
  | Target
  | { type: "constant"; value: string | number }
  | { type: "regex"; pattern: string }
  | { type: "group"; items: Expression[] }
  | { type: "assign"; operator: string; target: Target; value: Expression; givesOld?: boolean }
  | { type: "choice"; test: Expression; yes: Expression; no: Expression }
  | { type: "binary"; operator: string; left: Expression; right: Expression }
  | { type: "unary"; operator: string; operand: Expression }
  | { type: "in"; keys: Expression[]; name: string }
  | { type: "call"; name: string; args: Expression[] }
  | { type: "getline"; target: Target | undefined; from?: Redirect };

export interface Redirect {
  operator: string;
  name: Expression;
}

export type Statement =
  | { type: "expression"; expression: Expression }
  | { type: "block"; body: Statement[] }
  | { type: "print" | "printf"; args: Expression[]; to: Redirect | undefined }
  | { type: "if"; test: Expression; yes: Statement; no: Statement | undefined }
  | { type: "loop"; test?: Expression; body: Statement; update?: Expression; testsLast?: boolean }
  | { type: "each"; target: Target; name: string; body: Statement }
  | { type: "delete"; name: string; keys: Expression[] | undefined }
  | { type: "break" | "continue" | "next" | "nextfile" | "exit" | "return"; value: Expression | undefined };

export interface Rule {
  /** None for every record, and two for a range. */
  patterns: Expression[];
  action: Statement;
}

export interface AwkProgram {
  begin: Statement[];
  rules: Rule[];
  end: Statement[];
  functions: Map<string, { parameters: string[]; body: Statement }>;
}

const TOKEN =
  /(?:[ \t\r]|\\\r?\n|#.*)*("(?:[^"\\\n]|\\[^])*"|0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|&&|\|\||\+\+|--|\*\*=?|>>|!~|[-+*/%^<>=!]=?|[^]|$)/y;
const KEYWORD =
  /^(BEGIN|END|BEGINFILE|ENDFILE|func|function|if|else|while|for|do|break|continue|next|nextfile|exit|return|delete|in|print|printf|switch)$/;
const BUILTIN =
  /^(length|substr|index|split|sub|gsub|gensub|match|sprintf|sin|cos|atan2|exp|log|sqrt|int|rand|srand|tolower|toupper|system|close|fflush)$/;
const JUMPS = ["break", "continue", "next", "nextfile", "exit", "return"] as const;
const ONE: Expression = { type: "constant", value: 1 };

const isName = (token: string): boolean => /^[A-Za-z_]/.test(token) && !KEYWORD.test(token);

export const isTarget = (node: Expression): node is Target =>
  node.type === "variable" || node.type === "field" || node.type === "element";

export class AwkParser {
  readonly #scanner: Scanner;
  readonly #process: Process;
  /** Among the arguments of `print`, `>` and `|` redirect. */
  #isPrinting = false;

  constructor(source: string, process: Process) {
    this.#scanner = new Scanner("awk", source, TOKEN, process.meter);
    this.#process = process;
  }

  program(): AwkProgram {
    const scanner = this.#scanner;
    const program: AwkProgram = { begin: [], rules: [], end: [], functions: new Map() };
    while (this.#skip(";") !== "") {
      if (scanner.accept("BEGIN")) program.begin.push(this.#block());
      else if (scanner.accept("END")) program.end.push(this.#block());
      else if (scanner.accept("function") || scanner.accept("func")) {
        const name = this.#name();
        scanner.expect("(");
        const parameters = this.#list(() => this.#name(), ")");
        this.#skip();
        program.functions.set(name, { parameters, body: this.#block() });
      } else {
        const patterns = scanner.peek() === "{" ? [] : this.#list(() => this.#expression());
        program.rules.push({
          patterns,
          action: scanner.peek() === "{" ? this.#block() : this.#ended({ type: "print", args: [], to: undefined }),
        });
      }
    }
    return program;
  }

  /** Skips line ends, and returns the next token. */
  #skip(also = "\n"): string {
    while (this.#scanner.accept("\n") || this.#scanner.accept(also));
    return this.#scanner.peek();
  }

  #name(): string {
    if (!isName(this.#scanner.peek())) throw this.#scanner.error();
    return this.#scanner.next();
  }

  #list<T>(item: () => T, closer?: string): T[] {
    const wasPrinting = this.#isPrinting;
    if (closer) this.#isPrinting = false;
    const items = this.#scanner.peek() === closer ? [] : [item()];
    while (this.#scanner.accept(",") && this.#skip()) items.push(item());
    if (closer) this.#scanner.expect(closer);
    this.#isPrinting = wasPrinting;
    return items;
  }

  #expressions(closer?: string): Expression[] {
    return this.#list(() => this.#expression(), closer);
  }

  #block(): Statement {
    this.#scanner.expect("{");
    const body: Statement[] = [];
    while (this.#skip(";") !== "}") body.push(this.#statement());
    this.#scanner.next();
    return { type: "block", body };
  }

  #isAtEnd(): boolean {
    return /^[;\n}]?$/.test(this.#scanner.peek());
  }

  #ended(statement: Statement): Statement {
    if (!this.#isAtEnd()) throw this.#scanner.error();
    this.#scanner.accept(";");
    return statement;
  }

  #condition(): Expression {
    this.#scanner.expect("(");
    return { type: "group", items: this.#expressions(")") };
  }

  #statement(): Statement {
    const scanner = this.#scanner;
    const token = this.#skip();
    if (token === "{") return this.#block();
    if (scanner.accept(";")) return { type: "block", body: [] };
    if (scanner.accept("if")) {
      const [test, yes] = [this.#condition(), this.#statement()];
      this.#skip(";");
      return { type: "if", test, yes, no: scanner.accept("else") ? this.#statement() : undefined };
    }
    if (scanner.accept("while")) return { type: "loop", test: this.#condition(), body: this.#statement() };
    if (scanner.accept("do")) {
      const body = this.#statement();
      this.#skip(";");
      scanner.expect("while");
      return this.#ended({ type: "loop", test: this.#condition(), body, testsLast: true });
    }
    if (scanner.accept("for")) return this.#for();
    if (scanner.accept("delete")) {
      const name = this.#name();
      return this.#ended({ type: "delete", name, keys: scanner.accept("[") ? this.#expressions("]") : undefined });
    }
    if (token === "print" || token === "printf") return this.#ended(this.#print(token));
    const jump = JUMPS.find((keyword) => scanner.accept(keyword));
    if (jump) return this.#ended({ type: jump, value: this.#isAtEnd() ? undefined : this.#expression() });
    return this.#ended({ type: "expression", expression: this.#expression() });
  }

  #for(): Statement {
    const scanner = this.#scanner;
    scanner.expect("(");
    const [, variable, name] = scanner.take(/\s*(\w+)\s+in\s+(\w+)\s*\)/y) ?? [];
    if (variable && name)
      return { type: "each", target: { type: "variable", name: variable }, name, body: this.#statement() };
    const [first = ONE, test, update] = [";", ";", ")"].map((closer) => (this.#skip(), this.#expressions(closer)[0]));
    const loop: Statement = { type: "loop", test, update, body: this.#statement() };
    return { type: "block", body: [{ type: "expression", expression: first }, loop] };
  }

  #print(type: "print" | "printf"): Statement {
    const scanner = this.#scanner;
    const redirects = (): boolean => /^(>>?|\|)$/.test(scanner.peek());
    scanner.next();
    this.#isPrinting = true;
    const args = this.#isAtEnd() || redirects() ? [] : this.#expressions();
    this.#isPrinting = false;
    const to = redirects() ? { operator: scanner.next(), name: this.#concatenation() } : undefined;
    return { type, args: args.length === 1 && args[0]?.type === "group" ? args[0].items : args, to };
  }

  #expression(): Expression {
    const test = this.#chain(/^\|\|$/, () => this.#chain(/^&&$/, () => this.#membership()));
    if (!this.#scanner.accept("?")) return test;
    this.#skip();
    const yes = this.#expression();
    this.#skip();
    this.#scanner.expect(":");
    this.#skip();
    return { type: "choice", test, yes, no: this.#expression() };
  }

  #chain(operators: RegExp, operand: () => Expression): Expression {
    let left = operand();
    while (operators.test(this.#scanner.peek())) {
      const operator = this.#scanner.next();
      if (operator === "&&" || operator === "||") this.#skip();
      left = { type: "binary", operator, left, right: operand() };
    }
    return left;
  }

  #membership(): Expression {
    const comparison = (): Expression =>
      this.#chain(this.#isPrinting ? /^(<|[<>=!]=)$/ : /^([<>]|[<>=!]=)$/, () => this.#piped());
    let left = this.#chain(/^!?~$/, comparison);
    while (this.#scanner.accept("in"))
      left = { type: "in", keys: left.type === "group" ? left.items : [left], name: this.#name() };
    return left;
  }

  #piped(): Expression {
    const name = this.#concatenation();
    return this.#scanner.take(/\s*\|\s*getline\b/y)
      ? { type: "getline", target: this.#optionalTarget(), from: { operator: "|", name } }
      : name;
  }

  #concatenation(): Expression {
    const sum = (): Expression => this.#chain(/^[-+]$/, () => this.#chain(/^[*/%]$/, () => this.#unary()));
    let left = sum();
    for (let token; /^([\d."$(]|!$|\+\+|--)/.test((token = this.#scanner.peek())) || isName(token);) {
      left = { type: "binary", operator: " ", left, right: sum() };
    }
    return left;
  }

  #unary(): Expression {
    const scanner = this.#scanner;
    if (/^[-+!]$/.test(scanner.peek())) return { type: "unary", operator: scanner.next(), operand: this.#unary() };
    const left = this.#changed();
    return scanner.accept("^") || scanner.accept("**")
      ? { type: "binary", operator: "^", left, right: this.#unary() }
      : left;
  }

  /** An operand, with any assignment to it. */
  #changed(): Expression {
    const scanner = this.#scanner;
    const target = this.#primary();
    if (!isTarget(target)) return target;
    if (/^(\+\+|--)$/.test(scanner.peek()))
      return { type: "assign", operator: scanner.next().charAt(0), target, value: ONE, givesOld: true };
    if (!/^([-+*/%^]|\*\*)?=$/.test(scanner.peek())) return target;
    const operator = scanner.next().slice(0, -1).replace("**", "^");
    this.#skip();
    return { type: "assign", operator, target, value: this.#expression() };
  }

  #optionalTarget(): Target | undefined {
    const token = this.#scanner.peek();
    if (token !== "$" && !isName(token)) return undefined;
    const target = this.#primary();
    if (!isTarget(target)) throw this.#scanner.error();
    return target;
  }

  #primary(): Expression {
    const scanner = this.#scanner;
    const token = scanner.peek();
    if (/^"./s.test(token)) {
      const text = unescape(scanner.next().slice(1, -1).replaceAll("\\\n", ""), "awk", this.#process.meter);
      return { type: "constant", value: this.#process.inLocale(text) };
    }
    if (/^\.?\d/.test(token) && !/^0[0-7]*[1-7][0-7]*$/.test(token))
      return { type: "constant", value: Number(scanner.next()) };
    if (token.startsWith("/")) {
      scanner.at = scanner.text.indexOf("/", scanner.at) + 1;
      return { type: "regex", pattern: scanner.delimited("/", "awk").reduce((all, piece) => all + piece, "") };
    }
    if (scanner.accept("(")) return { type: "group", items: this.#expressions(")") };
    if (scanner.accept("$"))
      return { type: "field", index: /^[-+!]$/.test(scanner.peek()) ? this.#unary() : this.#primary() };
    if (scanner.accept("++") || scanner.accept("--")) {
      const target = this.#optionalTarget();
      if (!target) throw scanner.error();
      return { type: "assign", operator: token.charAt(0), target, value: ONE };
    }
    if (scanner.accept("getline")) {
      const target = this.#optionalTarget();
      return scanner.accept("<")
        ? { type: "getline", target, from: { operator: "<", name: this.#primary() } }
        : { type: "getline", target };
    }
    const name = this.#name();
    if (BUILTIN.test(name) ? scanner.accept("(") : scanner.take(/\(/y))
      return { type: "call", name, args: this.#expressions(")") };
    if (BUILTIN.test(name)) return { type: "call", name, args: [] };
    return scanner.accept("[") ? { type: "element", name, keys: this.#expressions("]") } : { type: "variable", name };
  }
}
