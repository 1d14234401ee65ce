import { Failure, unsupported } from "../../system/errors.ts";
import { checkLength, ITEM_BYTES, type Meter } from "../../system/meter.ts";
import { fromPosix } from "../../system/patterns.ts";
import type { Process } from "../../system/process.ts";
import type { Regex } from "../../system/regex.ts";
import { join, split, tokens } from "../../system/text.ts";
import { bytesOf, Table, toNumber, toText, type Value } from "./values.ts";

/** A variable. One that was passed unset to a function becomes an array if the parameter does. */
export interface Cell {
  value: Value;
  table?: Table;
  origin?: Cell;
}

const DEFAULTS = {
  FS: " ",
  OFS: " ",
  ORS: "\n",
  RS: "\n",
  SUBSEP: "\x1c",
  CONVFMT: "%.6g",
  OFMT: "%.6g",
  NR: 0,
  FNR: 0,
  RSTART: 0,
  RLENGTH: -1,
};
const UNSIMULATED = /^(IGNORECASE|FPAT|FIELDWIDTHS|PROCINFO|RT|ARGIND|BINMODE|SYMTAB|FUNCTAB|ERRNO)$/;

/** The variables of an awk program, and its record. */
export class AwkState {
  readonly process: Process;
  readonly meter: Meter;
  locals = new Map<string, Cell>();
  readonly #globals = new Map<string, Cell>(Object.entries(DEFAULTS).map(([name, value]) => [name, { value }]));
  /** Either is made from the other when it is needed. */
  #record: string | undefined = "";
  #fields: Value[] | undefined;
  /** FS when the record was read, or OFS when a field was last set. */
  #separator = " ";
  readonly #fieldMemory: Meter;
  #seed = 1;
  #randomState = Math.floor(Math.random() * 2 ** 32);

  constructor(process: Process) {
    this.process = process;
    this.meter = process.meter;
    this.#fieldMemory = process.meter.part();
  }

  readonly numberFormat = (): string => this.setting("CONVFMT");

  text(value: Value): string {
    return toText(value, this.numberFormat, this.meter);
  }

  setting(name: string): string {
    return toText(this.get(name), () => DEFAULTS.CONVFMT, this.meter);
  }

  regex(pattern: string): Regex {
    return this.process.regexes.get("awk", pattern, (source) => fromPosix(source, true, "awk"));
  }

  /** Returns the last seed. */
  reseed(seed: number): number {
    const last = this.#seed;
    this.#seed = this.#randomState = seed;
    return last;
  }

  /** Each awk has a sequence of its own. This one is SplitMix's. */
  random(): number {
    let bits = (this.#randomState = (this.#randomState + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  cell(name: string): Cell {
    let cell = this.locals.get(name) ?? this.#globals.get(name);
    if (!cell && UNSIMULATED.test(name)) throw unsupported(`awk: ${name}`);
    if (!cell) this.#globals.set(name, (cell = { value: undefined }));
    return cell;
  }

  get(name: string): Value {
    if (name === "NF") return this.#split().length;
    const cell = this.cell(name);
    if (cell.table) throw new Failure(`attempt to use array \`${name}' in a scalar context`);
    return cell.value;
  }

  set(name: string, value: Value): void {
    if (name === "NF") return this.#resize(toNumber(value));
    this.meter.hold(bytesOf(value) - bytesOf(this.get(name)));
    this.cell(name).value = value;
  }

  table(name: string): Table {
    const tableOf = (cell: Cell): Table => (cell.table ??= cell.origin ? tableOf(cell.origin) : new Table(this.meter));
    if (this.cell(name).value !== undefined) throw new Failure(`attempt to use scalar \`${name}' as an array`);
    return tableOf(this.cell(name));
  }

  get record(): string {
    if (this.#record !== undefined) return this.#record;
    const texts = this.#split().map((field) => this.text(field));
    this.#record = join(texts, this.#separator);
    this.meter.charge(10 * texts.length + this.#record.length / 4);
    return this.#record;
  }

  set record(text: string) {
    [this.#record, this.#fields, this.#separator] = [text, undefined, this.setting("FS")];
    this.#fieldMemory.close();
  }

  getField(index: number): Value {
    if (index < 0) throw new Failure(`attempt to access field ${index}`);
    return index === 0 ? { text: this.record } : (this.#split()[index - 1] ?? "");
  }

  setField(index: number, value: Value): void {
    if (index === 0) return void (this.record = this.text(value));
    this.#fieldMemory.hold(bytesOf(value) - bytesOf(this.getField(index)));
    this.#resize(Math.max(index, this.#split().length));
    this.#split()[index - 1] = value;
  }

  splitText(text: string, separator: string, isRegex = false): string[] {
    const { meter } = this;
    if (text === "") return [];
    if (separator === " " && !isRegex) return tokens(text, /[^ \t\n]+/g, meter);
    if (separator === "" || (separator.length === 1 && !isRegex)) return split(text, separator, meter);
    const pieces: string[] = [];
    let start = 0;
    for (const match of this.regex(separator).findAll(text)) {
      if (match.end === match.start) continue;
      meter.reserve(ITEM_BYTES * pieces.push(text.slice(start, match.start)));
      start = match.end;
    }
    return [...pieces, text.slice(start)];
  }

  close(): void {
    this.#fieldMemory.close();
  }

  #split(): Value[] {
    if (this.#fields) return this.#fields;
    const text = this.#record ?? "";
    // Between paragraphs, a line's end separates fields too.
    const lines = this.setting("RS") === "" && this.#separator.length === 1 ? split(text, "\n", this.meter) : [text];
    const pieces = lines.flatMap((line) => this.splitText(line, this.#separator));
    this.#fieldMemory.hold(text.length + ITEM_BYTES * pieces.length);
    return (this.#fields = pieces.map((piece) => ({ text: piece })));
  }

  #resize(count: number): void {
    const fields = this.#split();
    if (count < 0) throw new Failure("NF set to negative value");
    checkLength(count);
    this.#fieldMemory.hold(ITEM_BYTES * (Math.trunc(count) - fields.length));
    this.meter.charge(Math.abs(count - fields.length));
    while (fields.length < count) fields.push("");
    fields.length = Math.trunc(count);
    [this.#record, this.#separator] = [undefined, this.setting("OFS")];
  }
}
