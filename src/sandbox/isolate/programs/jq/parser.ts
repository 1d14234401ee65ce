import type { Meter } from "../../system/meter.ts";
import { Scanner } from "../scanner.ts";
import type { Json } from "./values.ts";

export interface Definition {
  /** With the number of its parameters, as in `map/1`. */
  name: string;
  parameters: string[];
  body: Filter;
}

/** The variables that a pattern binds, each with the filter that takes its value out of `$ matched`. */
export type Pattern = [name: string, source: Filter][];

export type Filter =
  | { type: "identity" }
  | { type: "constant"; value: Json }
  | { type: "variable" | "break"; name: string }
  | { type: "index"; target: Filter; key: Filter; isOptional?: boolean }
  | { type: "iterate"; target: Filter; isOptional?: boolean }
  | { type: "array"; body: Filter }
  | { type: "object"; entries: [key: Filter, value: Filter][] }
  | { type: "|" | "," | "//" | "and" | "or"; left: Filter; right: Filter }
  | { type: "operate"; operator: string; left: Filter; right: Filter }
  | { type: "if"; test: Filter; yes: Filter; no: Filter }
  | { type: "try"; body: Filter; handler: Filter }
  | { type: "bind"; source: Filter; pattern: Pattern; body: Filter }
  | { type: "fold"; source: Filter; pattern: Pattern; start: Filter; update: Filter; extract: Filter | undefined }
  | { type: "define"; definition: Definition; body: Filter }
  | { type: "label"; name: string; body: Filter }
  | { type: "call"; name: string; args: Filter[] };

export const MATCHED = "$ matched";

const TOKEN =
  /(?:\s|#.*)*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[.$@]?[A-Za-z_]\w*|\.\.|\?\/\/(?=\s*[$[{])|\/\/=?|[-+*/%|<>=!]=|[^]|$)/y;
const KEYWORD = /^(then|elif|else|end|as|catch|and|or|import|include)$/;
const WORDS = new Map<string, Json>(Object.entries({ true: true, false: false, null: null }));
const IDENTITY: Filter = { type: "identity" };
const WHOLE: Filter = { type: "variable", name: MATCHED };

const constant = (value: Json): Filter => ({ type: "constant", value });
const call = (name: string, ...args: Filter[]): Filter => ({ type: "call", name: `${name}/${args.length}`, args });
const pipe = (left: Filter, right: Filter): Filter => ({ type: "|", left, right });
/** `source as $name | body` */
const bind = (source: Filter, name: string, body: Filter): Filter => ({
  type: "bind",
  source,
  pattern: [[name, WHOLE]],
  body,
});

function assignment(operator: string, paths: Filter, value: Filter): Filter {
  if (operator === "|=") return call("_modify", paths, value);
  const right: Filter = { type: "variable", name: "$ assigned" };
  const combined: Filter =
    operator === "//="
      ? { type: "//", left: IDENTITY, right }
      : { type: "operate", operator: operator.charAt(0), left: IDENTITY, right };
  return bind(value, right.name, call("_modify", paths, operator === "=" ? right : combined));
}

export class JqParser {
  readonly #scanner: Scanner;

  constructor(source: string, meter: Meter) {
    this.#scanner = new Scanner("jq", source, TOKEN, meter);
  }

  program(): Filter {
    return this.#scanner.peek() === "" ? IDENTITY : this.#until("");
  }

  #until(closer: string): Filter {
    const filter = this.#pipe();
    this.#scanner.expect(closer);
    return filter;
  }

  #token(pattern: RegExp): string {
    if (!pattern.test(this.#scanner.peek())) throw this.#scanner.error();
    return this.#scanner.next();
  }

  #list<T>(item: () => T, separator: string, closer: string): T[] {
    const items: T[] = [];
    do if (closer !== "}" || this.#scanner.peek() !== closer) items.push(item());
    while (this.#scanner.accept(separator));
    this.#scanner.expect(closer);
    return items;
  }

  #pipe(): Filter {
    let left = this.#alternative();
    while (this.#scanner.accept(",")) left = { type: ",", left, right: this.#alternative() };
    return this.#scanner.accept("|") ? pipe(left, this.#pipe()) : left;
  }

  #alternative(): Filter {
    const scanner = this.#scanner;
    const product = (): Filter => this.#chain(/^[*/%]$/, () => this.#unary());
    const comparison = (): Filter => this.#chain(/^([<>]=?|[=!]=)$/, () => this.#chain(/^[-+]$/, product));
    const either = (): Filter => this.#chain(/^or$/, () => this.#chain(/^and$/, comparison));
    let left = either();
    if (/^([-+*/%|]|\/\/)?=$/.test(scanner.peek())) left = assignment(scanner.next(), left, either());
    return scanner.accept("//") ? { type: "//", left, right: this.#alternative() } : left;
  }

  #chain(operators: RegExp, operand: () => Filter): Filter {
    let left = operand();
    while (operators.test(this.#scanner.peek())) {
      const [operator, right] = [this.#scanner.next(), operand()];
      left =
        operator === "and" || operator === "or"
          ? { type: operator, left, right }
          : { type: "operate", operator, left, right };
    }
    return left;
  }

  #unary(): Filter {
    const scanner = this.#scanner;
    if (scanner.accept("-")) return pipe(this.#unary(), call("_negate"));
    const source = this.#postfix();
    if (!scanner.accept("as")) return source;
    const pattern = this.#pattern();
    scanner.expect("|");
    return { type: "bind", source, pattern, body: this.#pipe() };
  }

  #pattern(source: Filter = WHOLE): Pattern {
    const scanner = this.#scanner;
    const at = (key: Filter): Filter => ({ type: "index", target: source, key });
    let index = 0;
    if (scanner.accept("[")) return this.#list(() => this.#pattern(at(constant(index++))), ",", "]").flat();
    if (!scanner.accept("{")) return [[this.#token(/^\$./), source]];
    const entry = (): Pattern => {
      const token = scanner.peek();
      if (token.startsWith("$")) return [[scanner.next(), at(constant(token.slice(1)))]];
      const key = this.#key();
      scanner.expect(":");
      return this.#pattern(at(key));
    };
    return this.#list(entry, ",", "}").flat();
  }

  #key(): Filter {
    return /^["(@$]/.test(this.#scanner.peek()) ? this.#primary() : constant(this.#token(/^[A-Za-z_]/));
  }

  #postfix(): Filter {
    const scanner = this.#scanner;
    let target = this.#primary();
    for (let isSuffix = false; ; isSuffix = true) {
      const token = scanner.peek();
      if (/^\.[A-Za-z_]/.test(token)) target = { type: "index", target, key: constant(scanner.next().slice(1)) };
      else if (scanner.take(/\s*\.\s*"/y)) target = { type: "index", target, key: this.#string("@text") };
      else if (scanner.take(/\s*\.?\[/y)) target = this.#subscript(target);
      else if (!scanner.accept("?")) return target;
      else if (isSuffix && (target.type === "index" || target.type === "iterate"))
        target = { ...target, isOptional: true };
      else target = { type: "try", body: target, handler: call("empty") };
    }
  }

  #subscript(target: Filter): Filter {
    const scanner = this.#scanner;
    if (scanner.accept("]")) return { type: "iterate", target };
    const start = scanner.peek() === ":" ? constant(null) : this.#pipe();
    if (scanner.accept("]")) return { type: "index", target, key: start };
    scanner.expect(":");
    const end = scanner.accept("]") ? constant(null) : this.#until("]");
    const entry = (name: string, value: Filter): [Filter, Filter] => [constant(name), value];
    return { type: "index", target, key: { type: "object", entries: [entry("start", start), entry("end", end)] } };
  }

  #primary(): Filter {
    const scanner = this.#scanner;
    // A field is read as a suffix of the identity.
    if (/^\.[A-Za-z_]/.test(scanner.peek()) || scanner.take(/(?=\s*\.\s*")/y)) return IDENTITY;
    if (KEYWORD.test(scanner.peek())) throw scanner.error();
    const token = this.#token(/^([\w."([{]|[$@].)/);
    if (/^\.?\d/.test(token)) return constant(Number(token));
    if (WORDS.has(token)) return constant(WORDS.get(token) ?? null);
    if (token.startsWith("$")) return { type: "variable", name: token };
    if (token.startsWith("@")) return scanner.accept('"') ? this.#string(token) : call(token);
    switch (token) {
      case ".":
        return IDENTITY;
      case "..":
        return call("recurse");
      case '"':
        return this.#string("@text");
      case "(":
        return this.#until(")");
      case "[":
        return scanner.accept("]") ? constant([]) : { type: "array", body: this.#until("]") };
      case "{":
        return { type: "object", entries: this.#list(() => this.#entry(), ",", "}") };
      case "if":
        return this.#if();
      case "try":
        return {
          type: "try",
          body: this.#postfix(),
          handler: scanner.accept("catch") ? this.#postfix() : call("empty"),
        };
      case "reduce":
      case "foreach":
        return this.#fold(token);
      case "def":
        return this.#define();
      case "break":
        return { type: "break", name: this.#token(/^\$./) };
      case "label":
        return { type: "label", name: this.#token(/^\$./), body: (scanner.expect("|"), this.#pipe()) };
      default:
        return call(token, ...(scanner.accept("(") ? this.#list(() => this.#pipe(), ";", ")") : []));
    }
  }

  #entry(): [Filter, Filter] {
    const key = this.#key();
    if (!this.#scanner.accept(":"))
      return key.type === "variable"
        ? [constant(key.name.slice(1)), key]
        : [key, { type: "index", target: IDENTITY, key }];
    let value = this.#alternative();
    while (this.#scanner.accept("|")) value = pipe(value, this.#alternative());
    return [key, value];
  }

  #if(): Filter {
    const [test, yes] = [this.#until("then"), this.#pipe()];
    const ending = this.#token(/^(elif|else|end)$/);
    const no = ending === "elif" ? this.#if() : ending === "else" ? this.#until("end") : IDENTITY;
    return { type: "if", test, yes, no };
  }

  #fold(keyword: string): Filter {
    const scanner = this.#scanner;
    const source = this.#postfix();
    scanner.expect("as");
    const pattern = this.#pattern();
    scanner.expect("(");
    const [start, update, extract = IDENTITY] = this.#list(() => this.#pipe(), ";", ")");
    if (!start || !update) throw scanner.error();
    return { type: "fold", source, pattern, start, update, extract: keyword === "foreach" ? extract : undefined };
  }

  #define(): Filter {
    const scanner = this.#scanner;
    const name = this.#token(/^[A-Za-z_]/);
    const written = scanner.accept("(") ? this.#list(() => this.#token(/^\$?[A-Za-z_]/), ";", ")") : [];
    scanner.expect(":");
    const bindValue = (body: Filter, parameter: string): Filter =>
      parameter.startsWith("$") ? bind(call(parameter.slice(1)), parameter, body) : body;
    const body = written.reduceRight(bindValue, this.#until(";"));
    const definition = {
      name: `${name}/${written.length}`,
      parameters: written.map((parameter) => `${parameter.replace("$", "")}/0`),
      body,
    };
    return { type: "define", definition, body: scanner.peek() === "" ? IDENTITY : this.#pipe() };
  }

  /** After the opening quote. */
  #string(format: string): Filter {
    const scanner = this.#scanner;
    const literal = (): Filter => {
      const [text = ""] = scanner.take(/(?:[^"\\]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*/y) ?? [];
      return constant(String(JSON.parse(`"${text.replace(/\p{Cc}/gu, (char) => JSON.stringify(char).slice(1, -1))}"`)));
    };
    const add = (left: Filter, right: Filter): Filter => ({ type: "operate", operator: "+", left, right });
    let result = literal();
    while (scanner.take(/\\\(/y)) result = add(add(result, pipe(this.#until(")"), call(format))), literal());
    if (!scanner.take(/"/y)) throw scanner.error();
    return result;
  }
}
