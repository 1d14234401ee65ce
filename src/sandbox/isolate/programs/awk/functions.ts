import { unsupported } from "../../system/errors.ts";
import type { Match } from "../../system/regex.ts";
import { countChars, replaceEach, sliceChars, upperCase } from "../../system/text.ts";
import { checkZone, formatTime } from "../../system/time.ts";
import type { Channels } from "./channels.ts";
import { type Expression, isTarget, type Target } from "./parser.ts";
import type { AwkState } from "./state.ts";
import { sprintf, toNumber, type Value } from "./values.ts";

export interface Place {
  get(): Value;
  set(value: Value): void;
}

export interface Evaluator {
  state: AwkState;
  channels: Channels;
  evaluate(node: Expression): Promise<Value>;
  values(nodes: readonly Expression[]): Promise<Value[]>;
  place(target: Target): Promise<Place>;
  pattern(node: Expression): Promise<string>;
}

type Builtin = (evaluator: Evaluator, args: Expression[]) => Promise<Value>;

const RECORD: Target = { type: "field", index: { type: "constant", value: 0 } };

/** A function of its arguments' values. */
const plain =
  (work: (state: AwkState, values: Value[], channels: Channels) => Value | Promise<Value>): Builtin =>
  async (evaluator, args) =>
    work(evaluator.state, await evaluator.values(args), evaluator.channels);

const math = (work: (a: number, b: number) => number): Builtin => plain((_, [a, b]) => work(toNumber(a), toNumber(b)));

function arrayName(node: Expression | undefined): string {
  if (node?.type !== "variable") throw unsupported("awk: anything but a name where an array belongs");
  return node.name;
}

const substitute =
  (last: number): Builtin =>
  async (evaluator, [pattern = RECORD, replacement = RECORD, target = RECORD]) => {
    const { state } = evaluator;
    const regex = state.regex(await evaluator.pattern(pattern));
    const template = state.text(await evaluator.evaluate(replacement));
    if (!isTarget(target)) throw unsupported("awk: a substitution in something that is not a variable");
    const place = await evaluator.place(target);
    const by = (match: Match): string =>
      replaceEach(template, /\\\\\\&|\\\\(?=&)|\\\\\\\\|\\&|&/g, state.meter, ([found]) =>
        found === "&" ? (match.group(0) ?? "") : found.slice(found.length / 2),
      );
    const { text, count } = regex.replace(state.text(place.get()), by, 1, last);
    if (count > 0) place.set(text);
    return count;
  };

const FUNCTIONS: Record<string, Builtin> = {
  sin: math(Math.sin),
  cos: math(Math.cos),
  atan2: math(Math.atan2),
  exp: math(Math.exp),
  log: math(Math.log),
  sqrt: math(Math.sqrt),
  int: math(Math.trunc),
  rand: plain((state) => state.random()),
  srand: plain((state, [seed = Math.floor(Date.now() / 1000)]) => state.reseed(Math.trunc(toNumber(seed)))),
  systime: plain(() => Math.floor(Date.now() / 1000)),
  strftime: plain((state, [format = "%a %b %e %T %Z %Y", seconds = Date.now() / 1000]) => {
    checkZone(state.process.setting.environment.get("TZ"));
    state.meter.charge(200 * state.text(format).length);
    return formatTime(state.text(format), new Date(1000 * toNumber(seconds)));
  }),
  mktime: plain((state, [text]) => {
    checkZone(state.process.setting.environment.get("TZ"));
    const [year = NaN, month = NaN, ...rest] = state.text(text).trim().split(/\s+/, 6).map(Number);
    const time = rest.length < 4 ? NaN : Date.UTC(year, month - 1, ...rest) / 1000;
    return Number.isNaN(time) ? -1 : time;
  }),
  tolower: plain((state, [text]) => state.text(text).toLowerCase()),
  toupper: plain((state, [text]) => upperCase(state.text(text))),
  sprintf: plain((state, [template, ...values]) =>
    sprintf(state.text(template), values, state.numberFormat, state.meter),
  ),
  system: plain((state, [command]) => state.process.spawn(["/bin/sh", "-c", state.text(command)])),
  close: plain((state, [name], channels) => state.process.flush().then(() => channels.close(state.text(name)))),
  fflush: plain((state) => state.process.flush().then(() => 0)),
  index: plain((state, [text, wanted]) => {
    const at = state.text(text).indexOf(state.text(wanted));
    return at < 0 ? 0 : countChars(state.text(text).slice(0, at)) + 1;
  }),
  substr: plain((state, values) => {
    const start = Math.max(0, Math.trunc(toNumber(values[1])) - 1);
    const length = values.length > 2 ? Math.max(0, Math.trunc(toNumber(values[2]))) : Infinity;
    return sliceChars(state.text(values[0]), start, start + length);
  }),
  sub: substitute(1),
  gsub: substitute(Infinity),
  async length(evaluator, [node = RECORD]) {
    const { state } = evaluator;
    const table = node.type === "variable" ? state.cell(node.name).table : undefined;
    return table ? table.items.size : countChars(state.text(await evaluator.evaluate(node)));
  },
  async split(evaluator, [text = RECORD, array, separator, extra]) {
    const { state } = evaluator;
    if (extra) throw unsupported("awk: split with four arguments");
    const value = state.text(await evaluator.evaluate(text));
    const pattern = separator ? await evaluator.pattern(separator) : state.setting("FS");
    const pieces = state.splitText(value, pattern, separator?.type === "regex");
    const table = state.table(arrayName(array));
    table.clear();
    for (const [index, piece] of pieces.entries()) table.set(String(index + 1), { text: piece });
    state.meter.charge(50 * pieces.length);
    return pieces.length;
  },
  async match(evaluator, [subject = RECORD, pattern = RECORD, array]) {
    const { state } = evaluator;
    const text = state.text(await evaluator.evaluate(subject));
    const regex = state.regex(await evaluator.pattern(pattern));
    const match = regex.find(text);
    const position = (at: number): number => countChars(text.slice(0, at)) + 1;
    const table = array && state.table(arrayName(array));
    table?.clear();
    for (let index = 0; table && index <= regex.groupCount; index++) {
      const group = match?.group(index);
      if (!match || group === undefined) continue;
      table.set(String(index), { text: group });
      table.set(`${index}${state.setting("SUBSEP")}start`, position(match.groupStart(index)));
      table.set(`${index}${state.setting("SUBSEP")}length`, countChars(group));
    }
    state.set("RSTART", match ? position(match.start) : 0);
    state.set("RLENGTH", match ? countChars(match.group(0) ?? "") : -1);
    return state.get("RSTART");
  },
  async gensub(evaluator, [pattern = RECORD, replacement = RECORD, how = RECORD, target = RECORD]) {
    const { state } = evaluator;
    const regex = state.regex(await evaluator.pattern(pattern));
    const [template = "", which = "", text = ""] = (await evaluator.values([replacement, how, target])).map((value) =>
      state.text(value),
    );
    const by = (match: Match): string =>
      replaceEach(template, /\\(.)|&/gs, state.meter, ([, char = "0"]) =>
        /\d/.test(char) ? (match.group(Number(char)) ?? "") : char,
      );
    const first = Math.max(1, Math.trunc(toNumber(which)));
    return regex.replace(text, by, first, /^g/i.test(which) ? Infinity : first).text;
  },
};

export function callBuiltin(name: string, evaluator: Evaluator, args: Expression[]): Promise<Value> {
  const builtin = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (!builtin) throw unsupported(`awk: the function ${name} is not defined, or`);
  return builtin(evaluator, args);
}
