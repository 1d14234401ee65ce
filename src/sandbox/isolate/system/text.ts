// Data travels as strings. A byte that is not part of valid UTF-8 is a lone surrogate, from U+DC80 up, so any file
// passes through unchanged.
import { Buffer, isUtf8 } from "node:buffer";
import { unsupported } from "./errors.ts";
import { checkLength, ITEM_BYTES, type Meter } from "./meter.ts";

const RAW_BYTE = 0xdc00;
/** In the locale C each byte above 127 is a character, and no letter. It is a lone surrogate of another range. */
const LOCALE_BYTE = 0xdd00;
const SURROGATE = /[\ud800-\udfff]/;

const sequenceLength = (lead: number): number => (lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 1);

export function decode(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (isUtf8(buffer)) return buffer.toString();
  const output = Buffer.alloc(2 * bytes.length);
  let end = 0;
  for (let at = 0; at < bytes.length;) {
    const lead = buffer.readUInt8(at);
    const length = sequenceLength(lead);
    if (length > 1 && (buffer[at + 1] ?? 0) >> 6 === 2 && isUtf8(buffer.subarray(at, at + length))) {
      end += output.write(buffer.toString("utf8", at, (at += length)), end, "utf16le");
    } else {
      end = output.writeUInt16LE(lead < 0x80 ? lead : RAW_BYTE + lead, end);
      at++;
    }
  }
  return output.toString("utf16le", 0, end);
}

export function encode(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const output = Buffer.alloc(Buffer.byteLength(text));
  let end = 0;
  for (const char of text) {
    const code = char.charCodeAt(0);
    if (code < 0x80 || code >> 8 === RAW_BYTE >> 8 || code >> 8 === LOCALE_BYTE >> 8) output[end++] = code & 0xff;
    else end += output.write(char, end);
  }
  return output.subarray(0, end);
}

export const rawByte = (code: number): string =>
  String.fromCharCode(code & 0x80 ? RAW_BYTE + (code & 0xff) : code & 0x7f);

/** One character for each byte, for programs that count bytes. */
export const toBytes = (text: string): string => encode(text).toString("latin1");

export const fromBytes = (bytes: string): string => decode(Buffer.from(bytes, "latin1"));

export const toLocaleBytes = (text: string): string =>
  /[^\0-\x7f]/.test(text)
    ? Buffer.from(Uint16Array.from(encode(text), (byte) => (byte < 0x80 ? byte : LOCALE_BYTE + byte)).buffer).toString(
        "utf16le",
      )
    : text;

export const hasRawBytes = (text: string): boolean => /[\udc80-\udcff]/u.test(text);

/** Whether each byte is a character. */
export function isByteLocale(variables: { get(name: string): string | undefined }): boolean {
  return !/utf-?8$/i.test(variables.get("LC_ALL") || variables.get("LC_CTYPE") || variables.get("LANG") || "C");
}

export function requireAscii(text: string): void {
  if (Buffer.byteLength(text) !== text.length) throw unsupported("text that is not ASCII, outside the locale C.UTF-8,");
}

/** Where the character after the one at `at` starts. */
export const nextChar = (text: string, at: number): number => at + ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);

export function countChars(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let count = 0;
  for (let at = 0; at < text.length; at = nextChar(text, at)) count++;
  return count;
}

export function sliceChars(text: string, start: number, end: number): string {
  if (!SURROGATE.test(text)) return text.slice(start, end);
  const offset = (chars: number): number => {
    let at = 0;
    for (; chars > 0 && at < text.length; chars--) at = nextChar(text, at);
    return at;
  };
  return text.slice(offset(start), offset(end));
}

/** In the order of their bytes, as the locale C.UTF-8 sorts. */
export function compareText(a: string, b: string): number {
  if (SURROGATE.test(a) || SURROGATE.test(b)) return Buffer.compare(encode(a), encode(b));
  return a < b ? -1 : a > b ? 1 : 0;
}

export const upperCase = (text: string): string => text.replace(/[^ß]+/g, (run) => run.toUpperCase());

/** For the programs that compare bytes when they ignore case. */
export const upperCaseAscii = (text: string): string => text.replace(/[a-z]+/g, (run) => run.toUpperCase());

/** A copy. V8 keeps the whole of a string alive for a slice of it, which no meter would see. */
export const detached = (text: string): string => ` ${text}`.slice(1);

/** V8 keeps a node for each concatenation, so a growing string is flattened now and then. */
export function concat(a: string, b: string, meter: Meter): string {
  const length = a.length + b.length;
  checkLength(length);
  if (length >> 12 === Math.max(a.length, b.length) >> 12) return a + b;
  meter.charge(length / 32);
  return detached(a + b);
}

export function join(texts: readonly string[], separator: string): string {
  checkLength(texts.reduce((sum, text) => sum + text.length + separator.length, -separator.length));
  return texts.join(separator);
}

export function repeat(text: string, count: number): string {
  checkLength(text.length * count);
  return text.repeat(Math.max(0, count));
}

/** Like `String.split`, if there is room for the pieces. */
export function split(text: string, separator: string, meter: Meter): string[] {
  let count = separator === "" ? text.length : 1;
  for (let at = separator === "" ? -1 : text.indexOf(separator); at >= 0; count++) {
    at = text.indexOf(separator, at + separator.length);
  }
  meter.charge(text.length / 4 + 4 * count);
  meter.reserve((count * ITEM_BYTES) / 2);
  return separator === "" ? Array.from(text) : text.split(separator);
}

/** The matches of a global, linear `pattern`, if there is room for them. */
export function tokens(text: string, pattern: RegExp, meter: Meter): string[] {
  meter.charge(text.length);
  const found: string[] = [];
  for (const [token] of text.matchAll(pattern)) {
    if (found.push(token) % 1024 === 0) meter.reserve((found.length * ITEM_BYTES) / 2);
  }
  meter.charge(10 * found.length);
  return found;
}

/** Like `String.replace` with a global, linear `pattern`, but it never holds all the matches, or too long a result. */
export function replaceEach(
  text: string,
  pattern: RegExp,
  meter: Meter,
  by: (match: RegExpExecArray) => string,
): string {
  meter.charge(text.length / 4);
  let [result, end] = ["", 0];
  for (const match of text.matchAll(pattern)) {
    meter.charge(20);
    result = concat(result, text.slice(end, match.index) + by(match), meter);
    end = match.index + match[0].length;
  }
  return concat(result, text.slice(end), meter);
}

export const chomp = (line: string, end = "\n"): string => (line.endsWith(end) ? line.slice(0, -end.length) : line);

/** Without the characters of `chars` at its end. A regular expression would take quadratic time. */
export function trimEnd(text: string, chars: string): string {
  let end = text.length;
  while (end > 0 && chars.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}
