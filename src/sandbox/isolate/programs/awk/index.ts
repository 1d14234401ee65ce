import { Failure, unsupported } from "../../system/errors.ts";
import { unescape } from "../../system/format.ts";
import { checkDepth, ITEM_BYTES } from "../../system/meter.ts";
import { Options } from "../../system/options.ts";
import type { Process } from "../../system/process.ts";
import { compareText, concat, join } from "../../system/text.ts";
import { Channels, failsToRead } from "./channels.ts";
import { callBuiltin, type Evaluator, type Place } from "./functions.ts";
import { AwkParser, type AwkProgram, type Expression, type Rule, type Statement, type Target } from "./parser.ts";
import { AwkState, type Cell } from "./state.ts";
import { bytesOf, isNumeric, isTrue, lengthOf, sprintf, toNumber, toText, type Value } from "./values.ts";

/** How a statement ended, if not by running to its end. */
type Flow = "break" | "continue" | "next" | "nextfile" | "exit" | "return" | undefined;

const NODE_COST = 25;

/** Carries `next` or `exit` out of a function. */
class Leave extends Error {
  readonly flow: Flow;

  constructor(flow: Flow) {
    super(flow);
    this.flow = flow;
  }
}

function calculate(operator: string, a: number, b: number): number {
  if (b === 0 && (operator === "/" || operator === "%")) throw new Failure("division by zero attempted");
  if (operator === "+" || operator === "-") return operator === "+" ? a + b : a - b;
  if (operator === "*" || operator === "^") return operator === "*" ? a * b : a ** b;
  return operator === "/" ? a / b : a % b;
}

class Awk implements Evaluator {
  readonly state: AwkState;
  readonly channels: Channels;
  readonly #program: AwkProgram;
  readonly #rulesInRange = new Set<Rule>();
  #returned: Value;
  #depth = 0;

  constructor(program: AwkProgram, process: Process) {
    this.#program = program;
    this.state = new AwkState(process);
    this.channels = new Channels(this.state);
  }

  async run(): Promise<void> {
    const { begin, rules, end } = this.#program;
    const caught = (work: Promise<Flow>): Promise<Flow> =>
      work.catch((error: unknown) => (error instanceof Leave ? error.flow : Promise.reject(error)));
    let flow = await caught(this.#execute({ type: "block", body: begin }));
    while (flow !== "exit" && rules.length + end.length > 0) {
      const record = await this.channels.nextRecord();
      if (record === undefined) break;
      this.state.record = record;
      flow = await caught(this.#applyRules());
      if (flow === "nextfile") this.channels.skipFile();
    }
    await caught(this.#execute({ type: "block", body: end }));
    await this.channels.closeAll();
  }

  async evaluate(node: Expression): Promise<Value> {
    const { state } = this;
    const value =
      node.type === "constant"
        ? node.value
        : node.type === "variable"
          ? state.get(node.name)
          : await this.#compute(node);
    const turn = state.meter.step(NODE_COST + lengthOf(value) / 64);
    if (turn) await turn;
    return value;
  }

  async values(nodes: readonly Expression[]): Promise<Value[]> {
    const values: Value[] = [];
    for (const node of nodes) values.push(await this.evaluate(node));
    const length = values.reduce<number>((sum, value) => sum + lengthOf(value), 0);
    this.state.meter.reserve(length);
    this.state.meter.charge(length / 4);
    return values;
  }

  async pattern(node: Expression): Promise<string> {
    return node.type === "regex" ? node.pattern : this.state.text(await this.evaluate(node));
  }

  async place(target: Target): Promise<Place> {
    const { state } = this;
    if (target.type === "variable")
      return { get: () => state.get(target.name), set: (value) => state.set(target.name, value) };
    if (target.type === "field") {
      const index = Math.trunc(toNumber(await this.evaluate(target.index)));
      return { get: () => state.getField(index), set: (value) => state.setField(index, value) };
    }
    const [key, table] = [await this.#key(target.keys), state.table(target.name)];
    if (!table.items.has(key)) table.set(key, undefined);
    return { get: () => table.items.get(key), set: (value) => table.set(key, value) };
  }

  async #applyRules(): Promise<Flow> {
    for (const rule of this.#program.rules) {
      const [first, last] = rule.patterns;
      if (first && !this.#rulesInRange.has(rule) && !isTrue(await this.evaluate(first))) continue;
      if (last) this.#rulesInRange[isTrue(await this.evaluate(last)) ? "delete" : "add"](rule);
      const flow = await this.#execute(rule.action);
      if (flow) return flow;
    }
    return undefined;
  }

  async #key(keys: Expression[]): Promise<string> {
    const texts = (await this.values(keys)).map((value) => this.state.text(value));
    return join(texts, keys.length > 1 ? this.state.setting("SUBSEP") : "");
  }

  async #compute(node: Exclude<Expression, { type: "constant" | "variable" }>): Promise<Value> {
    const { state } = this;
    switch (node.type) {
      case "field":
      case "element":
        return (await this.place(node)).get();
      case "regex":
        return Number(state.regex(node.pattern).test(state.record));
      case "group":
        if (!node.items[0] || node.items[1]) throw unsupported("awk: a list in parentheses here");
        return this.evaluate(node.items[0]);
      case "assign": {
        const [value, place] = [await this.evaluate(node.value), await this.place(node.target)];
        const old = node.operator ? toNumber(place.get()) : 0;
        const result = node.operator ? calculate(node.operator, old, toNumber(value)) : value;
        place.set(result);
        return node.givesOld ? old : result;
      }
      case "choice":
        return this.evaluate(isTrue(await this.evaluate(node.test)) ? node.yes : node.no);
      case "unary": {
        const value = await this.evaluate(node.operand);
        if (node.operator === "!") return Number(!isTrue(value));
        return node.operator === "-" ? -toNumber(value) : toNumber(value);
      }
      case "binary":
        return this.#binary(node.operator, await this.evaluate(node.left), node.right);
      case "in":
        return Number(state.table(node.name).items.has(await this.#key(node.keys)));
      case "call":
        return this.#call(node.name, node.args);
      case "getline": {
        const { from, target } = node;
        const name = from && state.text(await this.evaluate(from.name));
        const record = await (from
          ? this.channels.readFrom(from.operator, name ?? "").catch(failsToRead)
          : this.channels.nextRecord());
        if (typeof record !== "string") return record === null ? -1 : 0;
        if (target) (await this.place(target)).set({ text: record });
        else state.record = record;
        return 1;
      }
    }
  }

  async #binary(operator: string, left: Value, rightNode: Expression): Promise<Value> {
    const { state } = this;
    if (operator === "&&") return Number(isTrue(left) && isTrue(await this.evaluate(rightNode)));
    if (operator === "||") return Number(isTrue(left) || isTrue(await this.evaluate(rightNode)));
    if (operator.endsWith("~"))
      return Number(state.regex(await this.pattern(rightNode)).test(state.text(left)) === (operator === "~"));
    const right = await this.evaluate(rightNode);
    if (operator === " ") return concat(state.text(left), state.text(right), state.meter);
    state.meter.charge((lengthOf(left) + lengthOf(right)) / 4);
    if ("+-*/%^".includes(operator)) return calculate(operator, toNumber(left), toNumber(right));
    const [a, b] =
      isNumeric(left) && isNumeric(right)
        ? [toNumber(left), toNumber(right)]
        : [compareText(state.text(left), state.text(right)), 0];
    return Number(operator === "!=" ? a !== b : operator.includes(a < b ? "<" : a > b ? ">" : "="));
  }

  async #call(name: string, args: Expression[]): Promise<Value> {
    const { state } = this;
    const definition = this.#program.functions.get(name);
    if (!definition) return callBuiltin(name, this, args);
    const locals = new Map<string, Cell>();
    for (const [index, parameter] of definition.parameters.entries()) {
      const arg = args[index];
      const origin = arg?.type === "variable" && arg.name !== "NF" ? state.cell(arg.name) : undefined;
      const cell =
        origin && origin.value === undefined ? { ...origin, origin } : { value: arg && (await this.evaluate(arg)) };
      state.meter.hold(ITEM_BYTES + bytesOf(cell.value));
      locals.set(parameter, cell);
    }
    checkDepth(++this.#depth);
    // Also gives the stack back, since the rest runs after an await.
    await state.meter.step(100);
    const outer = state.locals;
    state.locals = locals;
    try {
      const flow = await this.#execute(definition.body);
      if (flow && flow !== "return") throw new Leave(flow);
      return flow && this.#returned;
    } finally {
      this.#depth--;
      state.locals = outer;
      for (const { value, table, origin } of locals.values()) {
        state.meter.hold(-ITEM_BYTES - bytesOf(value));
        if (!origin) table?.clear();
      }
    }
  }

  async #execute(node: Statement): Promise<Flow> {
    const { state } = this;
    switch (node.type) {
      case "expression":
        await this.evaluate(node.expression);
        return undefined;
      case "block":
        for (const statement of node.body) {
          const flow = await this.#execute(statement);
          if (flow) return flow;
        }
        return undefined;
      case "print":
      case "printf":
        await this.#print(node);
        return undefined;
      case "if": {
        const branch = isTrue(await this.evaluate(node.test)) ? node.yes : node.no;
        return branch && this.#execute(branch);
      }
      case "loop":
        return this.#loop(node.body, async (round) => {
          if (round > 0 && node.update) await this.evaluate(node.update);
          return !node.test || (round === 0 && node.testsLast) || isTrue(await this.evaluate(node.test));
        });
      case "each": {
        const keys = [...state.table(node.name).items.keys()];
        state.meter.charge(30 * keys.length);
        // Scripts lean on this order, though no awk promises one.
        if (keys.every((key) => /^\d+$/.test(key))) keys.sort((a, b) => Number(a) - Number(b));
        const place = await this.place(node.target);
        state.meter.hold(8 * keys.length);
        return this.#loop(node.body, async (round) => round < keys.length && (place.set(keys[round]), true)).finally(
          () => state.meter.hold(-8 * keys.length),
        );
      }
      case "delete":
        if (node.keys) state.table(node.name).delete(await this.#key(node.keys));
        else state.table(node.name).clear();
        return undefined;
      default: {
        const value = node.value && (await this.evaluate(node.value));
        if (node.type === "exit" && node.value) state.process.status = toNumber(value) & 0xff;
        this.#returned = value;
        return node.type;
      }
    }
  }

  async #loop(body: Statement, goesOn: (round: number) => Promise<boolean>): Promise<Flow> {
    for (let round = 0; await goesOn(round); round++) {
      await this.state.meter.step(NODE_COST);
      const flow = await this.#execute(body);
      if (flow === "break") break;
      if (flow && flow !== "continue") return flow;
    }
    return undefined;
  }

  async #print({ type, args, to }: Statement & { type: "print" | "printf" }): Promise<void> {
    const { state } = this;
    const values = args.length > 0 ? await this.values(args) : [state.record];
    const shown = (value: Value): string => toText(value, () => state.setting("OFMT"), state.meter);
    const text =
      type === "printf"
        ? sprintf(state.text(values[0]), values.slice(1), state.numberFormat, state.meter)
        : join(values.map(shown), state.setting("OFS")) + state.setting("ORS");
    await (to
      ? this.channels.writeTo(to.operator, state.text(await this.evaluate(to.name)), text)
      : state.process.print(text));
  }
}

export async function awk(process: Process): Promise<void> {
  process.failureStatus = 2;
  process.dependOnLocale();
  const options = new Options(process, "F= v= f=", { operandsEndOptions: true });
  const { operands } = options;
  let source = options.has("f") ? "" : operands.shift();
  if (source === undefined) throw new Failure("a program is required");
  for (const file of options.all("f")) source = join([source, await process.files.read(file)], "\n");

  const machine = new Awk(new AwkParser(process.inLocale(source), process).program(), process);
  const { state, channels } = machine;
  for (const [name, text] of process.setting.environment)
    state.table("ENVIRON").set(name, { text: process.inLocale(text) });
  for (const [index, text] of ["awk", ...operands].entries()) state.table("ARGV").set(String(index), { text });
  state.set("ARGC", operands.length + 1);
  for (const [option, value] of options.given) {
    if (option === "F") state.set("FS", process.inLocale(unescape(value, "awk", process.meter)));
    if (option === "v" && !channels.assign(value)) throw new Failure(`\`${value}' is not of the form name=value`);
  }
  await machine.run().finally(() => state.close());
}
