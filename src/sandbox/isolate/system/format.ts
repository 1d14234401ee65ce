// C's printf, for the shell, awk and seq.
import { unsupported } from "./errors.ts";
import { checkLength, type Meter } from "./meter.ts";
import { countChars, decode, encode, rawByte, replaceEach, trimEnd } from "./text.ts";

export interface Conversion {
  flags: string;
  width: number;
  precision: number | undefined;
  letter: string;
}

/** An exact value, so that rounding is C's: to the nearest, and to even in a tie. */
interface Exact {
  negative: boolean;
  over: bigint;
  under: bigint;
}

/** Its groups are the flags, the width, the precision and the letter. */
export const DIRECTIVE = /%([-+ #0']*)(\*|[1-9]\d*)?(?:\.(\*|\d*))?[hlLjz]*(\([^)]{0,200}\)T|.|$)/gs;

const MOST_DIGITS = 1100;

/** `nextNumber` gives the argument for a `*`. */
export function conversionOf(
  [, flags = "", width, precision, letter = ""]: RegExpExecArray,
  nextNumber: () => number,
): Conversion {
  const wide = width === "*" ? nextNumber() : Number(width ?? 0);
  const precise = precision === "*" ? nextNumber() : Number(precision);
  checkLength(Math.abs(wide));
  return {
    flags: wide < 0 ? `${flags}-` : flags,
    width: Math.abs(wide),
    precision: precise >= 0 ? precise : undefined,
    letter,
  };
}

export function pad(text: string, { flags, width }: Conversion, length = width > 0 ? countChars(text) : 0): string {
  const spaces = " ".repeat(Math.max(0, width - length));
  return flags.includes("-") ? text + spaces : spaces + text;
}

function padNumber(negative: boolean, prefix: string, digits: string, conversion: Conversion, zeros = true): string {
  const { flags, width, letter } = conversion;
  const positive = /[ouxX]/.test(letter) ? "" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  const start = (negative ? "-" : positive) + prefix;
  const fills = zeros && flags.includes("0") && !flags.includes("-");
  const text = pad(start + (fills ? digits.padStart(width - start.length, "0") : digits), conversion);
  return /[A-Z]/.test(letter) ? text.toUpperCase() : text;
}

export function formatInteger(value: bigint, conversion: Conversion): string {
  const { flags, precision, letter } = conversion;
  const negative = value < 0n && /[di]/.test(letter);
  const size = negative ? -value : value < 0n ? BigInt.asUintN(64, value) : value;
  const radix = letter === "o" ? 8 : /x/i.test(letter) ? 16 : 10;
  checkLength(precision ?? 0);
  const digits = precision === 0 && size === 0n ? "" : size.toString(radix).padStart(precision ?? 0, "0");
  const prefix = !flags.includes("#") || size === 0n || radix === 10 ? "" : radix === 8 ? "0" : "0x";
  return padNumber(negative, prefix, digits, conversion, precision === undefined);
}

function roundedQuotient(over: bigint, under: bigint): bigint {
  const [whole, twiceRest] = [over / under, 2n * (over % under)];
  return twiceRest > under || (twiceRest === under && whole % 2n === 1n) ? whole + 1n : whole;
}

function scaled({ over, under }: Exact, digits: number): string {
  const factor = 10n ** BigInt(Math.abs(digits));
  return String(digits >= 0 ? roundedQuotient(over * factor, under) : roundedQuotient(over, under * factor));
}

function exactOf(value: number): Exact {
  let [over, under] = [Math.abs(value), 1n];
  for (; !Number.isInteger(over); over *= 2 ** 16) under <<= 16n;
  return { negative: value < 0 || Object.is(value, -0), over: BigInt(over), under };
}

/** A decimal as bash reads it: into 64 bits, where a JavaScript number has 53. */
export function longDouble(text: string): Exact | number {
  const [, sign, whole = "", fraction = "", power = "0"] =
    /^([-+]?)(\d{0,99})(?:\.(\d{0,99}))?(?:e([-+]?\d\d?))?$/i.exec(text) ?? [];
  if (sign === undefined) return Number(text);
  const tens = Number(power) - fraction.length;
  const [over, under] = [
    BigInt(whole + fraction) * 10n ** BigInt(Math.max(0, tens)),
    10n ** BigInt(Math.max(0, -tens)),
  ];
  const SPARE = 1024n;
  const unit = 1n << BigInt(Math.max(0, ((over << SPARE) / under).toString(2).length - 64));
  return { negative: sign === "-", over: roundedQuotient(over << SPARE, under * unit) * unit, under: 1n << SPARE };
}

function fixed(value: Exact, precision: number): string {
  const digits = scaled(value, precision).padStart(precision + 1, "0");
  return precision === 0 ? digits : `${digits.slice(0, -precision)}.${digits.slice(-precision)}`;
}

function scientific(value: Exact, precision: number): [mantissa: string, exponent: number] {
  let exponent = value.over === 0n ? 0 : String(value.over).length - String(value.under).length - 1;
  while (scaled(value, precision - exponent).length > precision + 1) exponent++;
  const digits = scaled(value, precision - exponent).padEnd(precision + 1, "0");
  return [precision === 0 ? digits : `${digits[0]}.${digits.slice(1)}`, exponent];
}

export function formatFloat(number: number | Exact, conversion: Conversion, meter: Meter): string {
  if (typeof number === "number" && !Number.isFinite(number)) {
    return padNumber(number < 0, "", Number.isNaN(number) ? "nan" : "inf", conversion, false);
  }
  const value = typeof number === "number" ? exactOf(number) : number;
  const { flags, precision = 6 } = conversion;
  if (precision > MOST_DIGITS || flags.includes("#"))
    throw unsupported(`the format %${flags}.${precision}${conversion.letter}`);
  meter.charge(400 + 20 * precision);
  const letter = conversion.letter.toLowerCase();
  if (letter === "f") return padNumber(value.negative, "", fixed(value, precision), conversion);
  const decimals = letter === "e" ? precision : Math.max(0, precision - 1);
  const [mantissa, exponent] = scientific(value, decimals);
  const isPlain = letter === "g" && exponent >= -4 && exponent <= decimals;
  let digits = isPlain ? fixed(value, decimals - exponent) : mantissa;
  if (letter === "g" && digits.includes(".")) digits = trimEnd(trimEnd(digits, "0"), ".");
  const power = isPlain ? "" : `e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
  return padNumber(value.negative, "", digits + power, conversion);
}

/** The characters that C writes as a backslash and a letter. */
export const CONTROLS: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** A byte as `od` and sed's `l` show one that is not printable: as its escape, or in octal after `prefix`. */
export function escapeByte(byte: string, prefix = "\\"): string {
  const letter = Object.keys(CONTROLS).find((name) => CONTROLS[name] === byte);
  return letter ? `\\${letter}` : prefix + byte.charCodeAt(0).toString(8).padStart(3, "0");
}

const CODES = String.raw`x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}`;

/** Which escapes each place knows. */
const ESCAPES = {
  echo: new RegExp(String.raw`\\(0[0-7]{0,3}|${CODES}|[abeEfnrtv\\])`, "g"),
  argument: new RegExp(String.raw`\\(0?[0-7]{1,3}|${CODES}|[abeEfnrtv\\])`, "g"),
  format: new RegExp(String.raw`\\([0-7]{1,3}|${CODES}|[abeEfnrtv\\"'?])`, "g"),
  quotes: new RegExp(String.raw`\\([0-7]{1,3}|${CODES}|c[a-zA-Z@[]|[abeEfnrtv\\"'?])`, "g"),
  awk: /\\([0-7]{1,3}|x[\da-fA-F]{1,2}|.)/gs,
};

function unescapeOne(escape: string, place: keyof typeof ESCAPES): string {
  if (/^e$/i.test(escape) && place !== "awk") return "\x1b";
  if (/^[0-7]/.test(escape)) return rawByte(parseInt(escape, 8));
  if (escape.length === 1) return CONTROLS[escape] ?? escape;
  if (escape.startsWith("c")) return rawByte(escape.charCodeAt(1) & 0x1f);
  const code = parseInt(escape.slice(1), 16);
  return escape.startsWith("x") ? rawByte(code) : code > 0x10ffff ? "" : String.fromCodePoint(code);
}

export function unescape(text: string, place: keyof typeof ESCAPES, meter: Meter): string {
  if (!text.includes("\\")) return text;
  const result = replaceEach(text, ESCAPES[place], meter, ([, escape = ""]) => unescapeOne(escape, place));
  // Single bytes may have made up a character.
  return result.isWellFormed() ? result : decode(encode(result));
}
