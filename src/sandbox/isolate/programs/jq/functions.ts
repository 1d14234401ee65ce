// The functions of jq that give one value for their input and the values of their arguments.
import { Buffer } from "node:buffer";
import { unsupported } from "../../system/errors.ts";
import { ITEM_BYTES } from "../../system/meter.ts";
import { withAllLetters } from "../../system/patterns.ts";
import type { Process } from "../../system/process.ts";
import { escapeRegex } from "../../system/regex.ts";
import { countChars, join, replaceEach, sliceChars, split, upperCaseAscii } from "../../system/text.ts";
import { formatTime } from "../../system/time.ts";
import { JsonReader } from "./json.ts";
import { isArray, isObject, JqError, type Json, typeOf, type Values } from "./values.ts";

interface Call {
  values: Values;
  process: Process;
  /** Each fails on a value of another type. */
  text: (value: Json) => string;
  number: (value: Json) => number;
  array: (value: Json) => readonly Json[];
}

type Native = (call: Call, input: Json, a: Json, b: Json) => Json;

export function callFor(values: Values, process: Process): Call {
  const wrong = (value: Json, type: string): never => {
    throw new JqError(`${values.describe(value)} is not ${type}`);
  };
  return {
    values,
    process,
    text: (value) =>
      typeof value === "string" ? (values.meter.charge(value.length / 4), value) : wrong(value, "a string"),
    number: (value) => (typeof value === "number" ? value : wrong(value, "a number")),
    array: (value) => (isArray(value) ? value : wrong(value, "an array")),
  };
}

const record = (fields: Record<string, Json>): Json => new Map(Object.entries(fields));

function contains(call: Call, whole: Json, part: Json): boolean {
  call.values.meter.charge(20);
  if (isObject(whole) && isObject(part))
    return part.entries().every(([key, item]) => whole.has(key) && contains(call, whole.get(key) ?? null, item));
  if (isArray(whole) && isArray(part)) return part.every((item) => whole.some((other) => contains(call, other, item)));
  return typeof whole === "string" && typeof part === "string" ? call.text(whole).includes(part) : whole === part;
}

function add({ values }: Call, input: Json): Json {
  const items = values.items(input).filter((item) => item !== null);
  // One at a time would take quadratic time.
  if (items.length > 0 && items.every(isArray)) return items.flat();
  if (items.length > 0 && items.every(isObject)) return new Map(items.values().flatMap((item) => item.entries()));
  return items.reduce<Json>((sum, item) => values.operate("+", sum, item), null);
}

function groups({ values, array }: Call, input: Json, keys: Json): Json {
  const order = (a: number, b: number): number => values.compare(array(keys)[a] ?? null, array(keys)[b] ?? null);
  const result: Json[][] = [];
  let previous = -1;
  for (const at of [...array(input).keys()].sort(order)) {
    if (previous < 0 || order(previous, at) !== 0) result.push([]);
    result.at(-1)?.push(array(input)[at] ?? null);
    previous = at;
  }
  return result;
}

function matches({ process, text }: Call, input: Json, pattern: Json, flags: Json): Json {
  const [subject, letters] = [text(input), text(flags ?? "")];
  if (/[^gi]/.test(letters)) throw unsupported(`jq: the flags ${letters}`);
  // In jq `$` also matches before a last line end.
  if (subject.endsWith("\n") && /(?<!\\)\$/.test(text(pattern)))
    throw unsupported("jq: $ in a pattern, on text that ends in a line end,");
  const regex = process.regexes.get("jq", text(pattern), withAllLetters, {
    ignoreCase: letters.includes("i"),
    firstWins: true,
  });
  const names = new Map(Object.entries(regex.groupNames).map(([name, index]) => [index, name]));
  const found: Json[] = [];
  for (const match of regex.findAll(subject)) {
    const span = (index: number): Record<string, Json> => {
      const string = match.group(index) ?? null;
      return {
        offset: string === null ? -1 : countChars(subject.slice(0, match.groupStart(index))),
        length: countChars(string ?? ""),
        string,
      };
    };
    const captures = Array.from({ length: regex.groupCount }, (_, at) =>
      record({ ...span(at + 1), name: names.get(at + 1) ?? null }),
    );
    process.meter.charge((1 + captures.length) * (100 + match.start / 16));
    process.meter.reserve(8 * ITEM_BYTES * (1 + captures.length) * found.push(record({ ...span(0), captures })));
    if (!letters.includes("g")) break;
  }
  return found;
}

function between({ values, text, number, array }: Call, input: Json, found: Json): Json {
  let start = 0;
  const pieces = array(found).map((match) => {
    const offset = number(values.index(match, "offset"));
    const piece = sliceChars(text(input), start, offset);
    start = offset + number(values.index(match, "length"));
    return piece;
  });
  return [...pieces, sliceChars(text(input), start, Infinity)];
}

export function parseJson(input: string, values: Values): Json {
  const reader = new JsonReader(input, values.meter);
  const value = reader.next();
  if (value === undefined || reader.next() !== undefined)
    throw new JqError(`${values.describe(input)} is not one JSON value`);
  return value;
}

function indices({ values, text }: Call, input: Json, wanted: Json): Json {
  if (typeof input !== "string")
    return input === null ? null : values.index(input, isArray(wanted) ? wanted : [wanted]);
  const found: number[] = [];
  const [bytes, part] = [Buffer.from(text(input)), Buffer.from(text(wanted))];
  for (let at = -1; part.length > 0 && (at = bytes.indexOf(part, at < 0 ? 0 : at + part.length)) >= 0;) {
    values.meter.charge(50 + part.length);
    values.meter.reserve(16 * found.push(at));
  }
  return found;
}

/** In seconds. */
function readTime(text: string, format: string): number {
  const spelled = format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S");
  const letters = Array.from(spelled.matchAll(/%(.?)/g), ([, letter]) => letter).join("");
  if (!/^(Ymd|dmY|mdY)(HMS?)?$/.test(letters)) throw unsupported(`jq: strptime of the format ${format}`);
  const pattern = escapeRegex(spelled).replace(
    /%(.)/g,
    (_, letter) => `(?<${letter}>\\d{1,${letter === "Y" ? 4 : 2}})`,
  );
  const fields = new RegExp(`^${pattern}$`).exec(text)?.groups;
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = Array.from("YmdHMS", (letter) =>
    Number(fields?.[letter] ?? 0),
  );
  if (month < 1 || month > 12 || day < 1 || day > 31 || hour > 23 || minute > 59 || second > 61)
    throw new JqError(`date "${text}" does not match format "${format}"`);
  return Date.UTC(year, month - 1, day, hour, minute, second) / 1000;
}

/** A row of `@csv`, `@tsv` or `@sh`. */
function row(
  { values, array }: Call,
  input: Json,
  separator: string,
  quote: (text: string) => string,
  nothing = "",
): string {
  const cell = (item: Json): string => {
    if (typeof item === "object" && item !== null) throw new JqError(`${values.describe(item)} is not valid in a row`);
    values.meter.charge(20 + values.sizeOf(item));
    return typeof item === "string" ? quote(item) : item === null ? nothing : values.text(item);
  };
  return join(array(input).map(cell), separator);
}

const escaping =
  (pattern: RegExp, escape: (char: string) => string): Native =>
  ({ values }, input) =>
    replaceEach(values.text(input), pattern, values.meter, ([char]) => escape(char));

const HTML: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;", "'": "&apos;", '"': "&quot;" };
const SAME_IN_JS = [
  "floor",
  "ceil",
  "trunc",
  "sqrt",
  "log",
  "log2",
  "log10",
  "exp",
  "sin",
  "cos",
  "tan",
  "atan",
] as const;
const MATH = {
  ...Object.fromEntries(SAME_IN_JS.map((name) => [name, Math[name]])),
  fabs: Math.abs,
  round: (x: number) => Math.sign(x) * Math.round(Math.abs(x)),
  _negate: (x: number) => -x,
};

export const FUNCTIONS = new Map<string, Native>([
  ...Object.entries(MATH).map(([name, work]): [string, Native] => [
    `${name}/0`,
    ({ number }, input) => work(number(input)),
  ]),
  ...Object.entries<Native>({
    "atan2/2": ({ number }, _, a, b) => Math.atan2(number(a), number(b)),
    "pow/2": ({ number }, _, a, b) => number(a) ** number(b),
    "infinite/0": () => Infinity,
    "nan/0": () => NaN,
    "isnan/0": ({ number }, input) => Number.isNaN(number(input)),
    "now/0": () => Date.now() / 1000,
    "type/0": (_, input) => typeOf(input),
    "error/1": (_, __, value) => {
      throw new JqError(value);
    },
    "length/0": ({ values, text }, input) => {
      if (typeof input === "boolean") throw new JqError(`${values.describe(input)} has no length`);
      if (typeof input === "string") return countChars(text(input));
      return isArray(input) ? input.length : isObject(input) ? input.size : Math.abs(input ?? 0);
    },
    "utf8bytelength/0": ({ text }, input) => Buffer.byteLength(text(input)),
    "keys/0": ({ values }, input) => values.keys(input),
    "keys_unsorted/0": ({ values }, input) => values.keys(input, false),
    "has/1": (_, input, key) => {
      if (isObject(input) && typeof key === "string") return input.has(key);
      if (isArray(input) && typeof key === "number") return key >= 0 && key < input.length;
      if (input === null) return false;
      throw new JqError(`Cannot check whether ${typeOf(input)} has a ${typeOf(key)} key`);
    },
    "contains/1": (call, input, part) => {
      if (typeOf(input) === typeOf(part)) return contains(call, input, part);
      throw new JqError(
        `${call.values.describe(input)} and ${call.values.describe(part)} cannot have their containment checked`,
      );
    },
    "add/0": add,
    "indices/1": indices,
    "setpath/2": ({ values, array }, input, path, value) => values.setPath(input, array(path), value),
    "delpaths/1": ({ values, array }, input, paths) =>
      array(paths).length > 0 ? values.deletePaths(input, array(paths).map(array)) : input,
    "_groups/1": groups,
    "_matches/2": matches,
    "_between/1": between,
    "_text/0": ({ text }, input) => text(input),
    "tostring/0": ({ values }, input) => values.text(input),
    "tojson/0": ({ values }, input) => values.stringify(input),
    "fromjson/0": ({ values, text }, input) => parseJson(text(input), values),
    "tonumber/0": ({ values, text, number }, input) =>
      typeof input === "number" ? input : number(parseJson(text(input), values)),
    "ascii_downcase/0": ({ text }, input) => text(input).replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    "ascii_upcase/0": ({ text }, input) => upperCaseAscii(text(input)),
    "startswith/1": ({ text }, input, start) => text(input).startsWith(text(start)),
    "endswith/1": ({ text }, input, end) => text(input).endsWith(text(end)),
    "trim/0": ({ text }, input) => text(input).trim(),
    "explode/0": ({ values, text }, input) =>
      split(text(input), "", values.meter).map((char) => char.codePointAt(0) ?? 0),
    "implode/0": ({ array, number }, input) =>
      array(input)
        .map((code) => String.fromCodePoint(number(code)))
        .join(""),
    "join/1": (call, input, separator) => row(call, call.values.items(input), call.text(separator), String),
    "mktime/0": ({ array, number }, input) => {
      const [year = NaN, ...rest] = array(input).slice(0, 6).map(number);
      if (rest.length < 5) throw new JqError("mktime requires parsed datetime inputs");
      return Date.UTC(year, ...rest) / 1000;
    },
    "_strptime/1": ({ text }, input, format) => readTime(text(input), text(format)),
    "_strftime/1": ({ values, text, number }, input, format) => {
      values.meter.charge(200 * text(format).length);
      return formatTime(text(format), new Date(1000 * number(input)));
    },
    "@text/0": ({ values }, input) => values.text(input),
    "@json/0": ({ values }, input) => values.stringify(input),
    "@html/0": escaping(/[<>&'"]/g, (char) => HTML[char] ?? char),
    "@uri/0": escaping(/[^\w.~-]/gu, (char) => encodeURIComponent(char.toWellFormed())),
    "@csv/0": (call, input) => row(call, input, ",", (text) => `"${text.replaceAll('"', '""')}"`),
    "@tsv/0": (call, input) =>
      row(call, input, "\t", (text) => text.replace(/[\\\t\r\n]/g, (char) => JSON.stringify(char).slice(1, -1))),
    "@sh/0": (call, input) =>
      row(call, isArray(input) ? input : [input], " ", (text) => `'${text.replaceAll("'", "'\\''")}'`, "null"),
    "@base64/0": ({ values, text }, input) => Buffer.from(text(values.text(input))).toString("base64"),
    "@base64d/0": ({ values, text }, input) => {
      if (/[^A-Za-z\d+/=]/.test(text(values.text(input))))
        throw new JqError(`${values.describe(input)} is not valid base64 data`);
      return Buffer.from(values.text(input), "base64").toString();
    },
  }),
]);
