import { Failure } from "../../system/errors.ts";
import { CHAR_BYTES, checkDepth, checkLength, type Meter } from "../../system/meter.ts";
import type { Process } from "../../system/process.ts";
import type { Regexes } from "../../system/regex.ts";
import { compareText, concat, countChars, repeat, sliceChars, split } from "../../system/text.ts";

/** An object is a map, which keeps the order of its keys. No value is ever changed. */
export type Json = null | boolean | number | string | readonly Json[] | ReadonlyMap<string, Json>;

/** What `try` catches. */
export class JqError extends Error {
  readonly value: Json;

  constructor(value: Json) {
    super("jq");
    this.value = value;
  }
}

export const isArray = (value: Json | undefined): value is readonly Json[] => Array.isArray(value);
export const isObject = (value: Json | undefined): value is ReadonlyMap<string, Json> => value instanceof Map;
export const isTrue = (value: Json): boolean => value !== null && value !== false;
export const typeOf = (value: Json): string => (value === null ? "null" : isArray(value) ? "array" : typeof value);

const ORDER = ["null", "boolean", "number", "string", "array", "object"];

interface Style {
  indent?: string;
  sortKeys?: boolean;
  ascii?: boolean;
}

function numberText(value: number): string {
  if (Number.isNaN(value)) return "null";
  if (Object.is(value, -0)) return "-0";
  const finite = Math.max(-Number.MAX_VALUE, Math.min(value, Number.MAX_VALUE));
  const [digits = "", power = ""] = finite.toExponential().split("e");
  const significant = digits.replace(/\D/g, "");
  if (Number(power) < -4 || Number(power) >= significant.length + 15)
    return `${digits}e${power[0]}${power.slice(1).padStart(2, "0")}`;
  return Math.abs(finite) < 1e21
    ? String(finite)
    : (finite < 0 ? "-" : "") + significant.padEnd(Number(power) + 1, "0");
}

/** What jq does with values, all of it counted. */
export class Values {
  readonly meter: Meter;
  readonly regexes: Regexes;
  /** The bytes of all values made so far. */
  allocated = 0;
  readonly #sizes = new WeakMap<object, number>();

  constructor({ meter, regexes }: Process) {
    this.meter = meter;
    this.regexes = regexes;
  }

  /** This and the next two fail on a value of another type. */
  string(value: Json): string {
    if (typeof value !== "string") throw new JqError(`${this.describe(value)} is not a string`);
    this.meter.charge(value.length / 4);
    return value;
  }

  number(value: Json): number {
    if (typeof value !== "number") throw new JqError(`${this.describe(value)} is not a number`);
    return value;
  }

  array(value: Json): readonly Json[] {
    if (!isArray(value)) throw new JqError(`${this.describe(value)} is not an array`);
    return value;
  }

  /** Of the whole tree, with a part that it shares counted each time. That also bounds any walk over it. */
  sizeOf(value: Json, depth = 0): number {
    if (typeof value !== "object" || value === null)
      return typeof value === "string" ? 24 + CHAR_BYTES * value.length : 8;
    let size = this.#sizes.get(value);
    if (size !== undefined) return size;
    checkDepth(depth);
    let own = isArray(value) ? 80 + 8 * value.length : 240;
    if (isObject(value)) for (const key of value.keys()) own += 56 + key.length;
    size = 0;
    for (const item of value.values()) {
      if (typeof item === "object") size += this.sizeOf(item, depth + 1);
      else own += this.sizeOf(item);
    }
    this.meter.charge(30 + (isArray(value) ? 4 * value.length : 8 * value.size));
    this.allocated += own;
    this.#sizes.set(value, own + size);
    return own + size;
  }

  describe(value: Json): string {
    const text = this.stringify(value);
    return `${typeOf(value)} (${text.length > 14 ? `${text.slice(0, 11)}...` : text})`;
  }

  stringify(value: Json, { indent = "", sortKeys = false, ascii = false }: Style = {}): string {
    let output = "";
    const add = (text: string): void => {
      this.meter.charge(10 + text.length / 4);
      output = concat(output, text, this.meter);
    };
    const quoted = (text: string): string =>
      JSON.stringify(text.toWellFormed()).replace(
        ascii ? /[\x7f-\uffff]/g : /\x7f/g,
        (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
      );
    const write = (item: Json, depth: number): void => {
      checkDepth(depth);
      if (typeof item !== "object" || item === null)
        return add(
          typeof item === "string" ? quoted(item) : typeof item === "number" ? numberText(item) : String(item),
        );
      const line = (level: number): string => indent && `\n${indent.repeat(level)}`;
      const keys = isObject(item) && sortKeys ? this.keys(item) : item.keys();
      let separator = "";
      add(isArray(item) ? "[" : "{");
      for (const key of keys) {
        add(separator + line(depth + 1) + (typeof key === "string" ? `${quoted(key)}:${indent && " "}` : ""));
        write(this.index(item, key), depth + 1);
        separator = ",";
      }
      add((separator && line(depth)) + (isArray(item) ? "]" : "}"));
    };
    write(value, 0);
    return output;
  }

  text(value: Json): string {
    return typeof value === "string" ? value : this.stringify(value);
  }

  keys(value: Json, isSorted = true): Json[] {
    if (!isArray(value) && !isObject(value)) throw new JqError(`${this.describe(value)} has no keys`);
    const keys: Json[] = [...value.keys()];
    return isSorted && isObject(value) ? keys.sort((a, b) => this.compare(a, b)) : keys;
  }

  items(value: Json): readonly Json[] {
    if (!isArray(value) && !isObject(value)) throw new JqError(`Cannot iterate over ${this.describe(value)}`);
    return isArray(value) ? value : [...value.values()];
  }

  compare(a: Json, b: Json): number {
    this.meter.charge(10 + (typeof a === "string" ? a.length / 8 : 0));
    if (a === b) return 0;
    if (typeOf(a) !== typeOf(b)) return ORDER.indexOf(typeOf(a)) - ORDER.indexOf(typeOf(b));
    if (typeof a === "string" && typeof b === "string") return compareText(a, b);
    if (isObject(a) && isObject(b)) {
      const keys = this.keys(a);
      const itemsOf = (object: Json): Json[] => keys.map((key) => this.index(object, key));
      return this.compare(keys, this.keys(b)) || this.compare(itemsOf(a), itemsOf(b));
    }
    if (!isArray(a) || !isArray(b)) return Number.isNaN(a) || Number(a) < Number(b) ? -1 : 1;
    for (let at = 0; at < a.length && at < b.length; at++) {
      const order = this.compare(a[at] ?? null, b[at] ?? null);
      if (order !== 0) return order;
    }
    return a.length - b.length;
  }

  index(value: Json, key: Json): Json {
    if (value === null && (typeof key === "string" || typeof key === "number" || isObject(key))) return null;
    if (isObject(value) && typeof key === "string") return value.get(key) ?? null;
    if (isArray(value) && typeof key === "number") return (Number.isInteger(key) ? value.at(key) : null) ?? null;
    if (isArray(value) && isArray(key))
      return [...value.keys()].filter(
        (at) => key.length > 0 && this.compare(value.slice(at, at + key.length), key) === 0,
      );
    if (isArray(value) && isObject(key)) return value.slice(...this.#bounds(key, value.length));
    if (typeof value === "string" && isObject(key)) {
      this.meter.charge(value.length / 4);
      return sliceChars(value, ...this.#bounds(key, countChars(value)));
    }
    throw new JqError(
      `Cannot index ${typeOf(value)} with ${typeof key === "string" ? JSON.stringify(key) : typeOf(key)}`,
    );
  }

  getPath(value: Json, path: readonly Json[]): Json {
    return path.reduce<Json>((found, key) => (found === null ? null : this.index(found, key)), value);
  }

  setPath(value: Json, path: readonly Json[], replacement: Json, depth = 0): Json {
    const key = path[depth];
    if (key === undefined) return replacement;
    checkDepth(depth);
    const item = this.setPath(this.index(value, key), path, replacement, depth + 1);
    if (typeof key === "string") return new Map(isObject(value) ? value : []).set(key, item);
    const array = [...this.items(value ?? [])];
    if (isObject(key)) {
      if (!isArray(item)) throw new JqError("A slice of an array can only be assigned another array");
      const [start, end] = this.#bounds(key, array.length);
      return [...array.slice(0, start), ...item, ...array.slice(end)];
    }
    if (isArray(key)) throw new JqError("Cannot update field at array index of array");
    const at = Math.trunc(Number(key)) + (Number(key) < 0 ? array.length : 0);
    if (!(at >= 0)) throw new JqError("Out of bounds negative array index");
    this.meter.reserve(32 * at);
    while (array.length < at) array.push(null);
    array[at] = item;
    return array;
  }

  deletePaths(value: Json, paths: readonly (readonly Json[])[], depth = 0): Json {
    checkDepth(depth);
    this.meter.charge(30 * paths.length);
    if (paths.some((path) => path.length === depth) || value === null) return null;
    const below = new Map<Json, (readonly Json[])[]>();
    for (const path of paths) {
      const key = path[depth] ?? null;
      this.index(value, key);
      if (isObject(key) && path.length > depth + 1) throw new Failure("cannot delete inside a slice", 5);
      const size = isArray(value) ? value.length : 0;
      const [start, end] = isObject(key) ? this.#bounds(key, size) : [0, 0];
      const keys = isObject(key)
        ? Array.from({ length: end - start }, (_, at) => start + at)
        : [typeof key === "number" && key < 0 ? key + size : key];
      this.meter.charge(20 * keys.length);
      for (const each of keys) (below.get(each) ?? below.set(each, []).get(each))?.push(path);
    }
    if (below.size === 0) return value;
    const kept = this.keys(value, false).flatMap((key): [string, Json][] => {
      const [deeper, item] = [below.get(key), this.index(value, key)];
      if (deeper?.some((path) => path.length === depth + 1)) return [];
      return [[this.text(key), deeper ? this.deletePaths(item, deeper, depth + 1) : item]];
    });
    return isArray(value) ? kept.map(([, item]) => item) : new Map(kept);
  }

  operate(operator: string, a: Json, b: Json): Json {
    if (operator === "!=") return this.compare(a, b) !== 0;
    if (/[<>=]/.test(operator)) return operator.includes("<=>".charAt(Math.sign(this.compare(a, b)) + 1));
    const result =
      typeof a === "number" && typeof b === "number" ? this.#calculate(operator, a, b) : this.#combine(operator, a, b);
    if (result !== undefined) return result;
    const verb = { "+": "added", "-": "subtracted", "*": "multiplied" }[operator] ?? "divided";
    throw new JqError(
      `${this.describe(a)} and ${this.describe(b)} cannot be ${verb}${b === 0 && verb === "divided" ? " because the divisor is zero" : ""}`,
    );
  }

  #calculate(operator: string, a: number, b: number): number | undefined {
    if (operator === "/") return b === 0 ? undefined : a / b;
    if (operator === "%") return Math.trunc(b) === 0 ? undefined : (Math.trunc(a) % Math.trunc(b)) + 0;
    return operator === "+" ? a + b : operator === "-" ? a - b : a * b;
  }

  #combine(operator: string, a: Json, b: Json): Json | undefined {
    if (operator === "+" && (a === null || b === null)) return a ?? b;
    if (operator === "*" && typeof a === "number" && typeof b === "string") return this.#combine(operator, b, a);
    if (operator === "*" && typeof a === "string" && typeof b === "number")
      return b > 0 ? repeat(a, Math.max(1, Math.trunc(b))) : null;
    if (typeof a === "string" && typeof b === "string") {
      if (operator === "+") return concat(a, b, this.meter);
      if (operator === "/") return a === "" ? [] : split(a, b, this.meter);
    }
    if (isArray(a) && isArray(b)) {
      checkLength(a.length + b.length);
      if (operator === "+") return a.concat(b);
      if (operator === "-") return a.filter((item) => b.every((other) => this.compare(item, other) !== 0));
    }
    if (!isObject(a) || !isObject(b) || (operator !== "+" && operator !== "*")) return undefined;
    const merged = new Map(a);
    for (const [key, item] of b) {
      const old = a.get(key);
      merged.set(key, operator === "*" && isObject(old) && isObject(item) ? this.operate("*", old, item) : item);
    }
    return merged;
  }

  #bounds(slice: ReadonlyMap<string, Json>, size: number): [start: number, end: number] {
    const [start, end] = [slice.get("start") ?? 0, slice.get("end") ?? size];
    if (typeof start !== "number" || typeof end !== "number")
      throw new JqError("Start and end indices of a slice must be numbers");
    const clamp = (at: number): number => Math.max(0, Math.min(size, at < 0 ? at + size : at));
    return [Math.floor(clamp(start)), Math.max(Math.floor(clamp(start)), Math.ceil(clamp(end)))];
  }
}
