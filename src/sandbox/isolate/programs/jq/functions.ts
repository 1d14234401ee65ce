// The functions of jq that give one value for their input and the values of their arguments.
import { Buffer } from "node:buffer";
import { unsupported } from "../../system/errors.ts";
import { ITEM_BYTES } from "../../system/meter.ts";
import { withAllLetters } from "../../system/patterns.ts";
import { escapeRegex } from "../../system/regex.ts";
import { countChars, join, replaceEach, sliceChars, split, upperCaseAscii } from "../../system/text.ts";
import { formatTime } from "../../system/time.ts";
import { JsonReader } from "./json.ts";
import { isArray, isObject, JqError, type Json, typeOf, type Values } from "./values.ts";

type Native = (jq: Values, input: Json, a: Json, b: Json) => Json;

const record = (fields: Record<string, Json>): Json => new Map(Object.entries(fields));

function contains(jq: Values, whole: Json, part: Json): boolean {
  jq.meter.charge(20);
  if (isObject(whole) && isObject(part))
    return part.entries().every(([key, item]) => whole.has(key) && contains(jq, whole.get(key) ?? null, item));
  if (isArray(whole) && isArray(part)) return part.every((item) => whole.some((other) => contains(jq, other, item)));
  return typeof whole === "string" && typeof part === "string" ? jq.string(whole).includes(part) : whole === part;
}

function add(jq: Values, input: Json): Json {
  const items = jq.items(input).filter((item) => item !== null);
  // One at a time would take quadratic time.
  if (items.length > 0 && items.every(isArray)) return items.flat();
  if (items.length > 0 && items.every(isObject)) return new Map(items.values().flatMap((item) => item.entries()));
  return items.reduce<Json>((sum, item) => jq.operate("+", sum, item), null);
}

function groups(jq: Values, input: Json, keys: Json): Json {
  const order = (a: number, b: number): number => jq.compare(jq.array(keys)[a] ?? null, jq.array(keys)[b] ?? null);
  const result: Json[][] = [];
  let previous = -1;
  for (const at of [...jq.array(input).keys()].sort(order)) {
    if (previous < 0 || order(previous, at) !== 0) result.push([]);
    result.at(-1)?.push(jq.array(input)[at] ?? null);
    previous = at;
  }
  return result;
}

function matches(jq: Values, input: Json, pattern: Json, flags: Json): Json {
  const [subject, letters] = [jq.string(input), jq.string(flags ?? "")];
  if (/[^gi]/.test(letters)) throw unsupported(`jq: the flags ${letters}`);
  // In jq `$` also matches before a last line end.
  if (subject.endsWith("\n") && /(?<!\\)\$/.test(jq.string(pattern)))
    throw unsupported("jq: $ in a pattern, on text that ends in a line end,");
  const regex = jq.regexes.get("jq", jq.string(pattern), withAllLetters, {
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
    jq.meter.charge((1 + captures.length) * (100 + match.start / 16));
    jq.meter.reserve(8 * ITEM_BYTES * (1 + captures.length) * found.push(record({ ...span(0), captures })));
    if (!letters.includes("g")) break;
  }
  return found;
}

function between(jq: Values, input: Json, found: Json): Json {
  let start = 0;
  const pieces = jq.array(found).map((match) => {
    const offset = jq.number(jq.index(match, "offset"));
    const piece = sliceChars(jq.string(input), start, offset);
    start = offset + jq.number(jq.index(match, "length"));
    return piece;
  });
  return [...pieces, sliceChars(jq.string(input), start, Infinity)];
}

export function parseJson(input: string, jq: Values): Json {
  const reader = new JsonReader(input, jq.meter);
  const value = reader.next();
  if (value === undefined || reader.next() !== undefined)
    throw new JqError(`${jq.describe(input)} is not one JSON value`);
  return value;
}

function indices(jq: Values, input: Json, wanted: Json): Json {
  if (typeof input !== "string") return input === null ? null : jq.index(input, isArray(wanted) ? wanted : [wanted]);
  const found: number[] = [];
  const [bytes, part] = [Buffer.from(jq.string(input)), Buffer.from(jq.string(wanted))];
  for (let at = -1; part.length > 0 && (at = bytes.indexOf(part, at < 0 ? 0 : at + part.length)) >= 0;) {
    jq.meter.charge(50 + part.length);
    jq.meter.reserve(16 * found.push(at));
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
function row(jq: Values, input: Json, separator: string, quote: (text: string) => string, nothing = ""): string {
  const cell = (item: Json): string => {
    if (typeof item === "object" && item !== null) throw new JqError(`${jq.describe(item)} is not valid in a row`);
    jq.meter.charge(20 + jq.sizeOf(item));
    return typeof item === "string" ? quote(item) : item === null ? nothing : jq.text(item);
  };
  return join(jq.array(input).map(cell), separator);
}

const escaping =
  (pattern: RegExp, escape: (char: string) => string): Native =>
  (jq, input) =>
    replaceEach(jq.text(input), pattern, jq.meter, ([char]) => escape(char));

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
  ...Object.entries(MATH).map(([name, work]): [string, Native] => [`${name}/0`, (jq, input) => work(jq.number(input))]),
  ...Object.entries<Native>({
    "atan2/2": (jq, _, a, b) => Math.atan2(jq.number(a), jq.number(b)),
    "pow/2": (jq, _, a, b) => jq.number(a) ** jq.number(b),
    "infinite/0": () => Infinity,
    "nan/0": () => NaN,
    "isnan/0": (jq, input) => Number.isNaN(jq.number(input)),
    "now/0": () => Date.now() / 1000,
    "type/0": (_, input) => typeOf(input),
    "error/1": (_, __, value) => {
      throw new JqError(value);
    },
    "length/0": (jq, input) => {
      if (typeof input === "boolean") throw new JqError(`${jq.describe(input)} has no length`);
      if (typeof input === "string") return countChars(jq.string(input));
      return isArray(input) ? input.length : isObject(input) ? input.size : Math.abs(input ?? 0);
    },
    "utf8bytelength/0": (jq, input) => Buffer.byteLength(jq.string(input)),
    "keys/0": (jq, input) => jq.keys(input),
    "keys_unsorted/0": (jq, input) => jq.keys(input, false),
    "has/1": (_, input, key) => {
      if (isObject(input) && typeof key === "string") return input.has(key);
      if (isArray(input) && typeof key === "number") return key >= 0 && key < input.length;
      if (input === null) return false;
      throw new JqError(`Cannot check whether ${typeOf(input)} has a ${typeOf(key)} key`);
    },
    "contains/1": (jq, input, part) => {
      if (typeOf(input) === typeOf(part)) return contains(jq, input, part);
      throw new JqError(`${jq.describe(input)} and ${jq.describe(part)} cannot have their containment checked`);
    },
    "add/0": add,
    "indices/1": indices,
    "setpath/2": (jq, input, path, value) => jq.setPath(input, jq.array(path), value),
    "delpaths/1": (jq, input, paths) =>
      jq.array(paths).length > 0
        ? jq.deletePaths(
            input,
            jq.array(paths).map((path) => jq.array(path)),
          )
        : input,
    "_groups/1": groups,
    "_matches/2": matches,
    "_between/1": between,
    "_text/0": (jq, input) => jq.string(input),
    "tostring/0": (jq, input) => jq.text(input),
    "tojson/0": (jq, input) => jq.stringify(input),
    "fromjson/0": (jq, input) => parseJson(jq.string(input), jq),
    "tonumber/0": (jq, input) => (typeof input === "number" ? input : jq.number(parseJson(jq.string(input), jq))),
    "ascii_downcase/0": (jq, input) => jq.string(input).replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    "ascii_upcase/0": (jq, input) => upperCaseAscii(jq.string(input)),
    "startswith/1": (jq, input, start) => jq.string(input).startsWith(jq.string(start)),
    "endswith/1": (jq, input, end) => jq.string(input).endsWith(jq.string(end)),
    "trim/0": (jq, input) => jq.string(input).trim(),
    "explode/0": (jq, input) => split(jq.string(input), "", jq.meter).map((char) => char.codePointAt(0) ?? 0),
    "implode/0": (jq, input) =>
      jq
        .array(input)
        .map((code) => String.fromCodePoint(jq.number(code)))
        .join(""),
    "join/1": (jq, input, separator) => row(jq, jq.items(input), jq.string(separator), String),
    "mktime/0": (jq, input) => {
      const [year = NaN, ...rest] = jq
        .array(input)
        .slice(0, 6)
        .map((item) => jq.number(item));
      if (rest.length < 5) throw new JqError("mktime requires parsed datetime inputs");
      return Date.UTC(year, ...rest) / 1000;
    },
    "_strptime/1": (jq, input, format) => readTime(jq.string(input), jq.string(format)),
    "_strftime/1": (jq, input, format) => {
      jq.meter.charge(200 * jq.string(format).length);
      return formatTime(jq.string(format), new Date(1000 * jq.number(input)));
    },
    "@text/0": (jq, input) => jq.text(input),
    "@json/0": (jq, input) => jq.stringify(input),
    "@html/0": escaping(/[<>&'"]/g, (char) => HTML[char] ?? char),
    "@uri/0": escaping(/[^\w.~-]/gu, (char) => encodeURIComponent(char.toWellFormed())),
    "@csv/0": (jq, input) => row(jq, input, ",", (text) => `"${text.replaceAll('"', '""')}"`),
    "@tsv/0": (jq, input) =>
      row(jq, input, "\t", (text) => text.replace(/[\\\t\r\n]/g, (char) => JSON.stringify(char).slice(1, -1))),
    "@sh/0": (jq, input) =>
      row(jq, isArray(input) ? input : [input], " ", (text) => `'${text.replaceAll("'", "'\\''")}'`, "null"),
    "@base64/0": (jq, input) => Buffer.from(jq.string(jq.text(input))).toString("base64"),
    "@base64d/0": (jq, input) => {
      if (/[^A-Za-z\d+/=]/.test(jq.string(jq.text(input))))
        throw new JqError(`${jq.describe(input)} is not valid base64 data`);
      return Buffer.from(jq.text(input), "base64").toString();
    },
  }),
]);
