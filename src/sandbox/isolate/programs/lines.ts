// Programs that select, count and rearrange lines.
import { Buffer } from "node:buffer";
import { Failure, unsupported } from "../system/errors.ts";
import { bytesKeptBy } from "../system/files.ts";
import { unescape } from "../system/format.ts";
import { CHAR_BYTES, checkLength, ITEM_BYTES } from "../system/meter.ts";
import { Options, parseCount } from "../system/options.ts";
import type { Process, Program } from "../system/process.ts";
import type { Stream } from "../system/streams.ts";
import {
  chomp,
  compareText,
  concat,
  countChars,
  encode,
  fromBytes,
  join,
  replaceEach,
  split,
  toBytes,
  upperCaseAscii,
} from "../system/text.ts";

async function cat(process: Process): Promise<void> {
  const options = new Options(
    process,
    "n|number b|number-nonblank s|squeeze-blank E|show-ends T|show-tabs v|show-nonprinting A|show-all e t",
  );
  const visible = (byte: string): string => {
    const code = byte.charCodeAt(0) & 0x7f;
    return (
      (byte > "\x7f" ? "M-" : "") +
      (code < 32 || code === 127 ? `^${String.fromCharCode(code ^ 64)}` : String.fromCharCode(code))
    );
  };
  let [number, wasEmpty, startsLine] = [0, false, true];
  await process.forEachInput(options.operands, async (input, path) => {
    process.checkIsNotOutput(input, path);
    if (options.given.length === 0) for await (const chunk of process.chunks(input)) await process.print(chunk);
    else
      for await (let line of process.lines(input)) {
        const [isEmpty, isRepeat] = [line === "\n" && startsLine, wasEmpty];
        wasEmpty = isEmpty;
        if (isEmpty && isRepeat && options.has("s")) continue;
        if (startsLine && (options.has("b") ? !isEmpty : options.has("n")))
          await process.print(`${String(++number).padStart(6)}\t`);
        startsLine = line.endsWith("\n");
        if (options.has("v", "A", "e", "t"))
          line = replaceEach(toBytes(line), /[^\t\n -~]/g, process.meter, ([byte]) => visible(byte));
        if (options.has("T", "A", "t")) line = line.replaceAll("\t", "^I");
        await process.print(options.has("E", "A", "e") ? line.replace("\r\n", "^M\n").replace("\n", "$$\n") : line);
      }
  });
}

/** Passes on all but the last `count` items, and returns those. Each item counts as one, or as its length. */
async function holdBack(
  process: Process,
  items: AsyncIterable<string>,
  count: number,
  isBytes: boolean,
  pass: (item: string) => Promise<void>,
): Promise<string[]> {
  const held = new Map<number, string>();
  const weight = (item: string): number => (isBytes ? item.length : 1);
  let [first, total] = [0, 0];
  for await (const item of items) {
    held.set(first + held.size, process.meter.keep(item));
    for (total += weight(item); total > count;) {
      const oldest = held.get(first) ?? "";
      const passed = isBytes ? oldest.slice(0, total - count) : oldest;
      total -= weight(passed);
      process.meter.hold(-CHAR_BYTES * passed.length - (passed === oldest ? ITEM_BYTES : 0));
      if (passed === oldest) held.delete(first++);
      else held.set(first, oldest.slice(passed.length));
      await pass(passed);
    }
  }
  return [...held.values()];
}

async function headOrTail(process: Process, isHead: boolean): Promise<void> {
  const args = process.args.map((arg, at) =>
    at === 0 ? arg.replace(isHead ? /^-(\d+)$/ : /^(?:-|(?=\+))(\+?\d+)$/, "-n$1") : arg,
  );
  const options = new Options({ name: process.name, args }, "n|lines= c|bytes= q|quiet|silent v|verbose");
  const unit = options.last("n", "c") ?? "n";
  const amount = options.get(unit) ?? "10";
  const [count, isBytes] = [parseCount(amount.replace(/^[-+]/, "")), unit === "c"];
  const print = (item: string): Promise<void> => process.print(isBytes ? fromBytes(item) : item);
  const skip = async (): Promise<void> => {};

  async function* items(input: Stream): AsyncGenerator<string> {
    if (!isBytes) yield* process.lines(input);
    else for await (const chunk of process.chunks(input)) yield toBytes(chunk);
  }

  async function takeFirst(input: Stream, wanted: number, use: (item: string) => Promise<void>): Promise<void> {
    if (wanted <= 0) return;
    for await (const item of items(input)) {
      if (isBytes) input.unread(fromBytes(item.slice(wanted)));
      await use(isBytes ? item.slice(0, wanted) : item);
      if ((wanted -= isBytes ? item.length : 1) <= 0) return;
    }
  }

  let gap = "";
  await process.forEachInput(options.operands, async (input, path) => {
    if (options.has("v") || (options.operands.length > 1 && !options.has("q")))
      await process.print(`${gap}==> ${path === "-" ? "standard input" : path} <==\n`);
    gap = "\n";
    if (isHead)
      return amount.startsWith("-")
        ? holdBack(process, items(input), count, isBytes, print)
        : takeFirst(input, count, print);
    if (amount.startsWith("+")) return takeFirst(input, count - 1, skip).then(() => takeFirst(input, Infinity, print));
    for (const item of await holdBack(process, items(input), count, isBytes, skip)) await print(item);
  });
}

const COUNTS = ["l", "w", "m", "c"] as const;

async function wc(process: Process): Promise<void> {
  const options = new Options(process, "l|lines w|words m|chars c|bytes");
  const chosen = COUNTS.filter((name) => (options.given.length > 0 ? options.has(name) : name !== "m"));
  const total = { l: 0, w: 0, m: 0, c: 0 };
  const rows: [typeof total, string][] = [];
  let hasPipe = false;
  await process.forEachInput(options.operands, async (input, path) => {
    const counts = { l: 0, w: 0, m: 0, c: 0 };
    let last = " ";
    hasPipe ||= input.size === undefined;
    for await (const chunk of process.chunks(input)) {
      await process.meter.step(2 * chunk.length);
      counts.l += chunk.split("\n").length - 1;
      // What is not printable neither starts nor ends a word.
      const printable = chosen.includes("w") ? last + chunk.replace(/(?![\t-\r])[\p{Cc}\p{Cs}]/gu, "") : "";
      counts.w += printable.match(/\s\S/g)?.length ?? 0;
      counts.m += options.has("m") ? countChars(chunk.replace(/\p{Cs}/gu, "")) : 0;
      counts.c += encode(chunk).length;
      last = printable.slice(-1);
    }
    for (const name of COUNTS) total[name] += counts[name];
    rows.push([counts, options.operands.length > 0 ? ` ${path}` : ""]);
  });
  if (options.operands.length > 1) rows.push([total, " total"]);
  const width =
    chosen.length === 1 && options.operands.length < 2 ? 1 : Math.max(hasPipe ? 7 : 1, String(total.c).length);
  for (const [counts, name] of rows)
    await process.print(`${chosen.map((column) => String(counts[column]).padStart(width)).join(" ")}${name}\n`);
}

async function uniq(process: Process): Promise<void> {
  const options = new Options(
    process,
    "c|count D d|repeated u|unique i|ignore-case f|skip-fields= s|skip-chars= w|check-chars=",
    { mostOperands: 2 },
  );
  const [path = "-", output] = options.operands;
  const [fields, skipped = 0, compared = Infinity] = ["f", "s", "w"].map((name) => options.count(name));
  const input = await process.open(path);
  if (output !== undefined) await process.printTo(output);
  const keyOf = (line: string): string => {
    const rest = fields ? line.replace(new RegExp(`^(?:[ \\t]*[^ \\t]*){${Math.min(fields, line.length)}}`), "") : line;
    const key = skipped > 0 || compared < Infinity ? toBytes(rest).slice(skipped, skipped + compared) : rest;
    return options.has("i") ? upperCaseAscii(key) : key;
  };
  let group = { line: "", key: "", count: 0 };
  const report = async ({ line, count } = group): Promise<void> => {
    if (count > 0 && !options.has("D", count === 1 ? "d" : "u"))
      await process.print(`${options.has("c") ? `${String(count).padStart(7)} ` : ""}${line}\n`);
  };
  for await (const read of process.lines(input)) {
    const [line, key] = [chomp(read), keyOf(chomp(read))];
    if (group.count > 0 && key === group.key) {
      if (options.has("D")) await process.print(`${group.count === 1 ? `${group.line}\n` : ""}${line}\n`);
      group.count++;
    } else group = await report().then(() => ({ line, key, count: 1 }));
  }
  await report();
}

async function cut(process: Process): Promise<void> {
  // GNU cut counts bytes for -c too.
  const options = new Options(
    process,
    "f|fields= c|b|characters|bytes= d|delimiter= s|only-delimited complement output-delimiter=",
  );
  const [list, delimiter = "\t"] = [options.get("f") ?? options.get("c"), options.get("d")];
  if (list === undefined) throw new Failure("you must specify a list of bytes, characters, or fields");
  if (Buffer.byteLength(delimiter) > 1) throw new Failure("the delimiter must be a single character");
  if (delimiter === "\n") throw unsupported("cut with a line end as its delimiter");
  if (!options.has("f") && options.has("d", "output-delimiter"))
    throw unsupported("cut with a delimiter and no fields");
  const ranges = list.split(/[, ]/).map((range) => {
    const [, from, dash, to] = /^([1-9]\d*)?(-)?([1-9]\d*)?$/.exec(range) ?? [];
    if (!(from ?? to) || Number(from) > Number(to)) throw new Failure(`invalid list: '${list}'`);
    return { from: Number(from ?? 1), to: dash ? Number(to ?? Infinity) : Number(from) };
  });
  const isComplement = options.has("complement");
  const select = (items: string[]): string[] => {
    process.meter.charge(items.length * ranges.length);
    return items.filter((_, at) => ranges.some(({ from, to }) => at + 1 >= from && at < to) !== isComplement);
  };
  await forEachLine(process, options.operands, (line) => {
    if (!options.has("f")) return `${fromBytes(select(split(toBytes(line), "", process.meter)).join(""))}\n`;
    const fields = split(line, delimiter || "\0", process.meter);
    if (fields.length === 1) return options.has("s") ? "" : `${line}\n`;
    return `${join(select(fields), options.get("output-delimiter") ?? (delimiter || "\0"))}\n`;
  });
}

function forEachLine(process: Process, paths: string[], change: (line: string, end: string) => string): Promise<void> {
  return process.forEachInput(paths, async (input) => {
    for await (const line of process.lines(input))
      await process.print(change(chomp(line), line.endsWith("\n") ? "\n" : ""));
  });
}

async function paste(process: Process): Promise<void> {
  const { meter } = process;
  const options = new Options(process, "s|serial d|delimiters=");
  const delimiters = split(unescape(options.get("d") ?? "\t", "echo", meter), "", meter).map((char) =>
    char.replace("\0", ""),
  );
  const before = (at: number): string => (at === 0 ? "" : (delimiters[(at - 1) % delimiters.length] ?? ""));
  if (options.has("s")) {
    return process.forEachInput(options.operands, async (input) => {
      let at = 0;
      for await (const line of process.lines(input)) await process.print(before(at++) + chomp(line));
      await process.print("\n");
    });
  }
  const inputs: Stream[] = [];
  for (const path of options.operandsOr("-")) {
    const input = await process.open(path);
    meter.hold(bytesKeptBy(input));
    inputs.push(input);
  }
  for (;;) {
    let [row, hasLine] = ["", false];
    for (const [at, input] of inputs.entries()) {
      const line = await process.readLine(input);
      hasLine ||= line !== undefined;
      row = concat(row, before(at) + chomp(line ?? ""), meter);
    }
    if (!hasLine) return;
    await process.print(`${row}\n`);
  }
}

async function comm(process: Process): Promise<void> {
  const options = new Options(process, "1 2 3");
  if (options.operands.length !== 2) throw new Failure("two files are required");
  const inputs = await Promise.all(options.operands.map((path) => process.open(path)));
  const lines: (string | undefined)[] = [];
  let [hasUnpaired, isUnsorted] = [false, false];
  const advance = async (side: number): Promise<void> => {
    const [previous, read] = [lines[side], inputs[side] && (await process.readLine(inputs[side]))];
    const line = (lines[side] = read && chomp(read));
    isUnsorted ||= hasUnpaired && previous !== undefined && line !== undefined && compareText(previous, line) > 0;
  };
  for (await advance(0), await advance(1); (lines[0] ?? lines[1]) !== undefined;) {
    const [a, b] = lines;
    const order = a === undefined ? 1 : b === undefined ? -1 : compareText(a, b);
    const column = order < 0 ? 1 : order > 0 ? 2 : 3;
    hasUnpaired ||= order !== 0;
    const indent = "\t".repeat([1, 2].filter((other) => other < column && !options.has(String(other))).length);
    if (!options.has(String(column))) await process.print(`${indent}${order > 0 ? b : a}\n`);
    if (order <= 0) await advance(0);
    if (order >= 0) await advance(1);
  }
  if (isUnsorted) throw new Failure("input is not in sorted order");
}

async function splitFile(process: Process): Promise<void> {
  const options = new Options(process, "l|lines= b|bytes= d|numeric-suffixes a|suffix-length= additional-suffix=", {
    mostOperands: 2,
  });
  const [path = "-", prefix = "x"] = options.operands;
  const size = options.count("b") ?? options.count("l") ?? 1000;
  const [width = 2, radix] = [options.count("a"), options.has("d") ? 10 : 26];
  if (size === 0) throw new Failure("invalid number: '0'");
  checkLength(width);
  const input = await process.open(path);
  let [pieces, room] = [0, 0];
  const next = (): Promise<string | undefined> => input[options.has("b") ? "read" : "readLine"](process.meter);
  for (let item; (item = await next()) !== undefined;) {
    if (room === 0) {
      if (pieces >= (options.has("a") ? radix : radix - 1) * radix ** (width - 1))
        throw unsupported("split into so many files without a larger -a");
      const digits = (pieces++).toString(radix).padStart(width, "0");
      const suffix = options.has("d")
        ? digits
        : digits.replace(/./g, (digit) => (parseInt(digit, 26) + 10).toString(36));
      await process.printTo(prefix + suffix + (options.get("additional-suffix") ?? ""));
      room = size;
    }
    const bytes = options.has("b") ? toBytes(item) : undefined;
    if (bytes) input.unread(fromBytes(bytes.slice(room)));
    await process.print(bytes ? fromBytes(bytes.slice(0, room)) : item);
    room = Math.max(0, room - (bytes?.length ?? 1));
  }
}

export const LINE_PROGRAMS: Record<string, Program> = {
  cat,
  wc,
  uniq,
  cut,
  paste,
  comm,
  split: splitFile,
  head: (process) => headOrTail(process, true),
  tail: (process) => headOrTail(process, false),
  async rev(process) {
    const { operands } = new Options(process, "");
    await forEachLine(process, operands, (line, end) => split(line, "", process.meter).reverse().join("") + end);
  },
  tac: (process) =>
    process.forEachInput(new Options(process, "").operands, async (input) => {
      for (const line of (await process.allLines(input)).reverse()) await process.print(line);
    }),
  async nl(process) {
    const options = new Options(process, "b= n= w= s= v= i=");
    const [style = "t", layout = "rn", separator = "\t"] = ["b", "n", "s"].map((name) => options.get(name));
    const width = options.count("w") ?? 6;
    if (!/^[at]$/.test(style) || !/^(rn|rz|ln)$/.test(layout)) throw unsupported(`nl -b${style} -n${layout}`);
    checkLength(width);
    let number = options.count("v") ?? 1;
    await forEachLine(process, options.operands, (line) => {
      if (line === "" && style === "t") return `${" ".repeat(width + separator.length)}\n`;
      const digits = String(number);
      number += options.count("i") ?? 1;
      return `${layout === "ln" ? digits.padEnd(width) : digits.padStart(width, layout === "rz" ? "0" : " ")}${separator}${line}\n`;
    });
  },
  async tee(process) {
    const options = new Options(process, "a|append");
    const outputs = [process.stream(1)];
    for (const path of options.operands)
      await process.attempt(async () =>
        outputs.push(await process.files.openToWrite(path, { append: options.has("a") })),
      );
    for await (const chunk of process.chunks(process.stream(0)))
      for (const output of outputs) await output.write(chunk, process.meter);
  },
};
