import { Failure, unsupported } from "../../system/errors.ts";
import { conversionOf, DIRECTIVE, formatFloat, formatInteger, pad } from "../../system/format.ts";
import { CHAR_BYTES, ITEM_BYTES, type Meter } from "../../system/meter.ts";
import { detached, replaceEach, sliceChars } from "../../system/text.ts";

/** Text from outside the program, which compares as a number if it looks like one. */
export interface Input {
  text: string;
}

/** Undefined is a variable that was never set. */
export type Value = number | string | Input | undefined;

const NUMBER = /^[ \t\n]*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?[ \t\n]*/;

export const lengthOf = (value: Value): number =>
  typeof value === "object" ? value.text.length : typeof value === "string" ? value.length : 0;

export const bytesOf = (value: Value): number => CHAR_BYTES * lengthOf(value);

export function toNumber(value: Value): number {
  if (typeof value === "number" || value === undefined) return value ?? 0;
  return Number(NUMBER.exec(typeof value === "string" ? value : value.text)?.[0] ?? 0);
}

export const isNumeric = (value: Value): boolean =>
  typeof value === "object" ? NUMBER.exec(value.text)?.[0] === value.text : typeof value !== "string";

export const isTrue = (value: Value): boolean => (isNumeric(value) ? toNumber(value) !== 0 : lengthOf(value) > 0);

export function toText(value: Value, numberFormat: () => string, meter: Meter): string {
  if (typeof value !== "number") return typeof value === "object" ? value.text : (value ?? "");
  if (Number.isInteger(value)) return Math.abs(value) < 1e15 ? String(value) : String(BigInt(value));
  if (!Number.isFinite(value)) throw unsupported(`awk: the number ${value}`);
  return sprintf(numberFormat(), [value], () => "%.6g", meter);
}

export function sprintf(template: string, args: readonly Value[], numberFormat: () => string, meter: Meter): string {
  let used = 0;
  const next = (): Value => {
    if (used === args.length) throw new Failure("not enough arguments to satisfy format string");
    return args[used++];
  };
  return replaceEach(template, DIRECTIVE, meter, (match) => {
    const conversion = conversionOf(match, () => Math.trunc(toNumber(next())));
    const { letter, precision = Infinity, width } = conversion;
    meter.charge(100 + width);
    if (letter === "%") return "%";
    if (/^[aA$]$/.test(letter)) throw unsupported(`awk: the format ${match[0]}`);
    if (!/^[scdiouxXeEfFgG]$/.test(letter)) return match[0];
    const value = next();
    if (letter === "s") return pad(sliceChars(toText(value, numberFormat, meter), 0, precision), conversion);
    const number = toNumber(value);
    if (letter === "c" && isNumeric(value))
      return pad(String.fromCodePoint(Math.min(number >>> 0, 0x10ffff)), conversion);
    if (letter === "c") return pad(sliceChars(toText(value, numberFormat, meter), 0, 1) || "\0", conversion);
    if (/[diouxX]/.test(letter) && Number.isFinite(number))
      return formatInteger(BigInt(Math.trunc(number)), conversion);
    return formatFloat(number, conversion, meter);
  });
}

/** An array, with its memory counted. */
export class Table {
  readonly items = new Map<string, Value>();
  readonly #meter: Meter;

  constructor(meter: Meter) {
    this.#meter = meter;
  }

  set(key: string, value: Value): void {
    const isNew = !this.items.has(key);
    this.#meter.hold(bytesOf(value) - bytesOf(this.items.get(key)) + (isNew ? bytesOf(key) + 2 * ITEM_BYTES : 0));
    const copy =
      typeof value === "string" ? detached(value) : typeof value === "object" ? { text: detached(value.text) } : value;
    this.items.set(isNew ? detached(key) : key, copy);
  }

  delete(key: string): void {
    if (this.items.has(key)) this.#meter.hold(-bytesOf(this.items.get(key)) - bytesOf(key) - 2 * ITEM_BYTES);
    this.items.delete(key);
  }

  clear(): void {
    this.#meter.charge(20 * this.items.size);
    for (const key of this.items.keys()) this.delete(key);
  }
}
