// Programs that compute their output from their arguments.
import { Failure, unsupported } from "../system/errors.ts";
import { conversionOf, DIRECTIVE, formatFloat, longDouble } from "../system/format.ts";
import { Options } from "../system/options.ts";
import { fromPosix } from "../system/patterns.ts";
import type { Process, Program } from "../system/process.ts";
import { CHUNK_CHARS } from "../system/streams.ts";
import { compareText, countChars, join, replaceEach, sliceChars } from "../system/text.ts";
import { checkZone, formatTime, isUtc, parseTime, zoneAt } from "../system/time.ts";

async function seq(process: Process): Promise<void> {
  const { meter } = process;
  const options = new Options(process, "s|separator= w|equal-width f|format=", { dashedOperand: /^-\.?\d/ });
  const texts = options.operands;
  if (texts.length === 0 || texts.length > 3) throw new Failure("one to three numbers are required");
  const odd = texts.find((text) => !/^[-+]?(\d{1,40}|\d{0,40}\.\d{1,20})$/.test(text));
  if (odd !== undefined)
    throw odd === "" || (Number.isNaN(Number(odd)) && odd !== "inf")
      ? new Failure(`invalid floating point argument: '${odd}'`)
      : unsupported(`seq ${odd}`);
  const [first = "1", step = "1", last = "1"] = texts.length === 3 ? texts : [texts.at(-2), "1", texts.at(-1)];
  const decimalsOf = (text: string): number => text.split(".")[1]?.length ?? 0;
  const [shown, scale] = [Math.max(decimalsOf(first), decimalsOf(step)), Math.max(...texts.map(decimalsOf))];
  const [from = 0n, by = 0n, to = 0n] = [first, step, last].map((text) =>
    BigInt(text.replace(".", "") + "0".repeat(scale - decimalsOf(text))),
  );
  if (by === 0n) throw new Failure("invalid Zero increment value");
  const textOf = (value: bigint, width = 0): string => {
    const sign = value < 0n ? "-" : "";
    const digits = String((sign ? -value : value) / 10n ** BigInt(scale - shown)).padStart(shown + 1, "0");
    const number = shown > 0 ? `${digits.slice(0, -shown)}.${digits.slice(-shown)}` : digits;
    return sign + number.padStart(width - sign.length, "0");
  };
  const wholes = [first, last].filter((text) => !text.includes("."));
  const width = options.has("w") ? Math.max(...[textOf(from), textOf(to), ...wholes].map(({ length }) => length)) : 0;
  const [template, separator = "\n"] = [options.get("f"), options.get("s")];
  const formatted = (text: string): string =>
    replaceEach(template ?? "", DIRECTIVE, meter, (match) => {
      if (!/[efgEFG%]$/.test(match[0])) throw new Failure(`format '${template}' has an unknown directive`);
      const conversion = conversionOf(match, () => 0);
      return match[0] === "%%" ? "%" : formatFloat(longDouble(text), conversion, meter);
    });
  let before = "";
  for (let value = from; by > 0n ? value <= to : value >= to; value += by, before = separator) {
    meter.charge(30);
    await process.print(before + (template === undefined ? textOf(value, width) : formatted(textOf(value))));
  }
  if (by > 0n ? from <= to : from >= to) await process.print("\n");
}

const ZONE_COST = 200_000;
const ISO_FORMATS = new Map(Object.entries({ date: "%F", minutes: "%FT%R%:z", seconds: "%FT%T%:z" }));

async function date(process: Process): Promise<void> {
  const options = new Options(process, "u|utc|universal d|date= r|reference= I|iso-8601? R|rfc-email");
  const zone = options.has("u") ? "" : (process.setting.environment.get("TZ") ?? "");
  const [operand, extra] = options.operands;
  if (extra !== undefined || operand?.startsWith("+") === false)
    throw new Failure(`invalid date '${extra ?? operand}'`);
  const [text, file, precision] = [options.get("d"), options.get("r"), options.get("I")];
  const iso = ISO_FORMATS.get(precision || "date");
  if (!iso) throw unsupported(`date -I${precision}`);
  const format =
    operand?.slice(1) ?? (options.has("I") ? iso : options.has("R") ? "%a, %d %b %Y %T %z" : "%a %b %e %T %Z %Y");
  if (text !== undefined && !/^@|:\d\d ?(z|utc|gmt|[-+]\d\d:?\d\d)$/i.test(text)) checkZone(zone);
  await process.meter.step(200 * format.length + (isUtc(zone) ? 0 : ZONE_COST));
  const time =
    text !== undefined
      ? parseTime(text)
      : file !== undefined
        ? new Date((await process.files.existing(file, { follow: true })).modifiedMs)
        : new Date();
  await process.print(`${formatTime(format, time, isUtc(zone) ? undefined : zoneAt(time, zone))}\n`);
}

const EXPR_LEVELS = ["|", "&", "< <= = == != >= >", "+ -", "* / %", ":"].map((level) => level.split(" "));

async function expr(process: Process): Promise<number> {
  process.failureStatus = 2;
  const words = process.args.toReversed();
  const isInteger = (text: string): boolean => /^-?\d+$/.test(text);
  const isNull = (text: string): boolean => /^(-?0+)?$/.test(text);
  const integer = (text: string): bigint => {
    if (!isInteger(text)) throw new Failure("non-integer argument");
    process.meter.charge(text.length ** 2 / 100);
    return BigInt(text);
  };

  function apply(a: string, operator: string, b: string): string {
    if (operator === "|") return !isNull(a) ? a : isNull(b) ? "0" : b;
    if (operator === "&") return isNull(a) || isNull(b) ? "0" : a;
    if (operator === ":") {
      const regex = process.regexes.get("expr", b, (pattern) => `^(?:${fromPosix(pattern, false, "grep")})`);
      return regex.groupCount > 0 ? (regex.find(a)?.group(1) ?? "") : String(countChars(regex.find(a)?.group(0) ?? ""));
    }
    if (/[<=>]/.test(operator)) {
      const order = isInteger(a) && isInteger(b) ? Math.sign(Number(integer(a) - integer(b))) : compareText(a, b);
      return String(Number(operator === "!=" ? order !== 0 : operator.includes("<=>".charAt(order + 1))));
    }
    const [x, y] = [integer(a), integer(b)];
    if (y === 0n && "/%".includes(operator)) throw new Failure("division by zero");
    return String(
      operator === "+" ? x + y : operator === "-" ? x - y : operator === "*" ? x * y : operator === "/" ? x / y : x % y,
    );
  }

  function operand(): string {
    const word = words.pop();
    if (word === undefined) throw new Failure("syntax error: missing argument");
    if (word === "index" || word === "+") throw unsupported(`expr ${word}`);
    if (word === "length") return String(countChars(operand()));
    if (word === "match") return apply(operand(), ":", operand());
    if (word === "substr") {
      const [text, start, length] = [operand(), Number(operand()), Number(operand())];
      return start > 0 && length > 0 ? sliceChars(text, start - 1, start - 1 + length) : "";
    }
    if (word !== "(") return word;
    const value = level(0);
    if (words.pop() !== ")") throw new Failure("syntax error: expecting ')'");
    return value;
  }

  function level(rank: number): string {
    const operators = EXPR_LEVELS[rank];
    if (!operators) return operand();
    let value = level(rank + 1);
    while (operators.includes(words.at(-1) ?? "")) value = apply(value, words.pop() ?? "", level(rank + 1));
    return value;
  }

  const value = level(0);
  if (words.length > 0) throw new Failure(`syntax error: unexpected argument '${words.pop()}'`);
  await process.print(`${value}\n`);
  return isNull(value) ? 1 : 0;
}

const constant =
  (text: string): Program =>
  (process) =>
    process.print(new Options(process, "").operands.length === 0 ? text : "");

export const GENERATING_PROGRAMS: Record<string, Program> = {
  seq,
  date,
  expr,
  true: async () => 0,
  false: async () => 1,
  whoami: constant("root\n"),
  hostname: constant("localhost\n"),
  clear: constant(""),
  pwd: async (process) => process.print(`${await process.files.real(".")}\n`),
  async yes(process) {
    const line = `${process.args.length > 0 ? join(process.args, " ") : "y"}\n`;
    for (const block = line.repeat(Math.ceil(CHUNK_CHARS / line.length)); ;) await process.print(block);
  },
};
