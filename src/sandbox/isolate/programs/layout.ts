// Programs that lay text out in columns.
import { Failure, unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Process, Program } from "../system/process.ts";
import { escapeRegex } from "../system/regex.ts";
import { chomp, concat, countChars, fromBytes, repeat, replaceEach, split, toBytes, tokens } from "../system/text.ts";

const TAB_COLUMNS = 8;

const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\p{Emoji_Presentation}]/gu;

/** The columns that `text` takes on a terminal. */
const widthOf = (text: string): number => countChars(text.replace(/[\p{Mn}\p{Cf}\p{Cc}]/gu, "").replace(WIDE, "xx"));

async function column(process: Process): Promise<void> {
  const { meter } = process;
  const options = new Options(process, "t|table s|separator= o|output-separator=");
  if (!options.has("t")) throw unsupported("column without -t");
  const [separators, gap = "  "] = [options.get("s"), options.get("o")];
  const separator = separators && new RegExp(`[${escapeRegex(separators).replaceAll("-", "\\-")}]`, "gu");
  const rows: string[][] = [];
  const widths: number[] = [];
  await process.forEachInput(options.operands, async (input) => {
    for await (const line of process.lines(input)) {
      if (line.trim() === "") continue;
      meter.charge(10 * line.length);
      const cells = separator ? split(chomp(line).replace(separator, "\n"), "\n", meter) : tokens(line, /\S+/g, meter);
      for (const [at, cell] of cells.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(meter.keep(cell)));
      rows.push(cells);
    }
  });
  for (const cells of rows) {
    for (const [at, width] of widths.entries()) {
      const cell = cells[at] ?? "";
      await process.print(at === widths.length - 1 ? `${cell}\n` : cell + " ".repeat(width - widthOf(cell)) + gap);
    }
  }
}

/** GNU's programs give each byte a column, so `change` gets and gives a line with a character for each byte. */
function changeLines(process: Process, { operands }: Options, change: (bytes: string) => string): Promise<void> {
  return process.forEachInput(operands, async (input) => {
    for await (const line of process.lines(input)) {
      if (line.includes("\b")) throw unsupported(`${process.name} of text with a backspace`);
      await process.print(fromBytes(change(toBytes(line))));
    }
  });
}

function positive(options: Options, name: string, fallback: number): number {
  const text = options.get(name) ?? String(fallback);
  if (/^\d+[, ]/.test(text)) throw unsupported("a list of tab stops");
  if (!/^0*[1-9]\d*$/.test(text)) throw new Failure(`invalid number of columns: '${text}'`);
  return Number(text);
}

function fold(process: Process): Promise<void> {
  const options = new Options(process, "w|width= s|spaces", { number: "w" });
  const width = positive(options, "w", 80);
  const after = (at: number, byte: string): number =>
    byte === "\t" ? at + TAB_COLUMNS - (at % TAB_COLUMNS) : byte === "\r" ? 0 : at + 1;
  return changeLines(process, options, (line) => {
    let [folded, start, at] = ["", 0, 0];
    for (let end = 0, lastBlank = -1; end < chomp(line).length; end++) {
      process.meter.charge(4);
      at = after(at, line.charAt(end));
      if (at > width && end > start) {
        const cut = options.has("s") && lastBlank >= start ? lastBlank + 1 : end;
        folded = concat(folded, `${line.slice(start, cut)}\n`, process.meter);
        [start, end, at] = [cut, cut - 1, 0];
      } else if (line[end] === " " || line[end] === "\t") lastBlank = end;
    }
    return folded + line.slice(start);
  });
}

/** Replaces each match of `blanks` in a line, given the columns at which it starts and ends. */
function respace(
  process: Process,
  options: Options,
  blanks: RegExp,
  by: (from: number, to: number, run: string) => string,
): Promise<void> {
  const tab = positive(options, "t", TAB_COLUMNS);
  return changeLines(process, options, (line) => {
    let gained = 0;
    return replaceEach(line, blanks, process.meter, ({ 0: run, index }) => {
      const from = index + gained;
      let to = from;
      for (const blank of run) to += blank === "\t" ? tab - (to % tab) : 1;
      gained += to - from - run.length;
      return by(from, to, run);
    });
  });
}

function expand(process: Process): Promise<void> {
  const options = new Options(process, "t|tabs= i|initial", { number: "t" });
  return respace(process, options, options.has("i") ? /^[ \t]+/g : /\t+/g, (from, to) => repeat(" ", to - from));
}

function unexpand(process: Process): Promise<void> {
  const options = new Options(process, "t|tabs= a|all first-only");
  const tab = positive(options, "t", TAB_COLUMNS);
  const blanks = options.has("a", "t") && !options.has("first-only") ? /[ \t]+/g : /^[ \t]+/g;
  return respace(process, options, blanks, (from, to, run) => {
    const stops = Math.floor(to / tab) - Math.floor(from / tab);
    return stops === 0 || (run === " " && from > 0) ? run : repeat("\t", stops) + repeat(" ", to % tab);
  });
}

export const LAYOUT_PROGRAMS: Record<string, Program> = { column, fold, expand, unexpand };
