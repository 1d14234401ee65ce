import { unsupported } from "../../system/errors.ts";
import { CHAR_BYTES, checkDepth, checkLength } from "../../system/meter.ts";
import type { Process } from "../../system/process.ts";
import { FUNCTIONS } from "./functions.ts";
import { type Definition, type Filter, MATCHED, type Pattern } from "./parser.ts";
import { isArray, isTrue, JqError, type Json, type Values } from "./values.ts";

/** A value, with the way to it while `path(...)` is being evaluated. It is null there for a value that has none. */
interface Item {
  value: Json;
  path?: readonly Json[] | null | undefined;
}

/** Takes one output of a filter. The filter goes on once all that follows from the output is done. */
type Emit = (item: Item) => Promise<void>;

type Meaning = { value: Json } | { definition: Definition; scope?: Scope | undefined } | { stop: Error };

/** A linked list of variables, functions and labels. */
export interface Scope {
  name: string;
  meaning: Meaning;
  outer: Scope | undefined;
}

/** What was thrown after an output left a `try`, and is not for it to catch. */
class Passing extends Error {}

const NODE_COST = 80;
/** The promises of a filter that waits for what follows from its output. */
const FRAME_BYTES = 1500;

const computed = (value: Json, input: Item): Item => (input.path === undefined ? { value } : { value, path: null });

export class JqEvaluator {
  readonly #values: Values;
  readonly #process: Process;
  readonly #nextInput: () => Promise<Json | undefined>;

  constructor(values: Values, process: Process, nextInput: () => Promise<Json | undefined>) {
    [this.#values, this.#process, this.#nextInput] = [values, process, nextInput];
  }

  async run(filter: Filter, input: Item, scope: Scope | undefined, emit: Emit): Promise<void> {
    const { meter } = this.#values;
    await meter.step(NODE_COST);
    meter.hold(FRAME_BYTES);
    try {
      await this.#run(filter, input, scope, emit);
    } finally {
      meter.hold(-FRAME_BYTES);
    }
  }

  /** Holds a new value while `work` runs: its size, or all that was allocated `since` if that is less. */
  async holding(value: Json, since: number, work: () => Promise<void>): Promise<void> {
    const values = this.#values;
    if (typeof value === "string") {
      checkLength(value.length);
      values.allocated += CHAR_BYTES * value.length;
    }
    const size = values.sizeOf(value);
    // A value that shares its parts takes little memory, but a walk over it takes time.
    checkLength(size / 8);
    const bytes = Math.min(size, values.allocated - since);
    try {
      values.meter.hold(bytes);
      await work();
    } finally {
      values.meter.hold(-bytes);
    }
  }

  #each(
    filter: Filter,
    { value }: Item,
    scope: Scope | undefined,
    emit: (value: Json) => Promise<void>,
  ): Promise<void> {
    return this.run(filter, { value }, scope, (item) => emit(item.value));
  }

  async #run(filter: Filter, input: Item, scope: Scope | undefined, emit: Emit): Promise<void> {
    const values = this.#values;
    const since = values.allocated;
    const run = (next: Filter, to = emit): Promise<void> => this.run(next, input, scope, to);
    const each = (next: Filter, to: (value: Json) => Promise<void>): Promise<void> =>
      this.#each(next, input, scope, to);
    const made = (value: Json): Promise<void> => this.holding(value, since, () => emit(computed(value, input)));
    switch (filter.type) {
      case "identity":
        return emit(input);
      case "constant":
        return emit(computed(filter.value, input));
      case "variable": {
        const meaning = this.#find(filter.name, scope)?.meaning;
        if (!meaning || !("value" in meaning)) throw unsupported(`jq: ${filter.name} is not defined, or`);
        return emit(computed(meaning.value, input));
      }
      case "index":
        return each(filter.key, (key) =>
          run(filter.target, (target) => this.#step(target, key, filter.isOptional, emit)),
        );
      case "iterate":
        return run(filter.target, async (target) => {
          if (filter.isOptional && (typeof target.value !== "object" || target.value === null)) return;
          const items = values.items(target.value);
          const keys = target.path === undefined ? undefined : values.keys(target.value, false);
          values.meter.charge(isArray(target.value) && !keys ? 0 : 4 * items.length);
          for (const [at, value] of items.entries()) {
            await values.meter.step(NODE_COST);
            await emit({ value, path: keys && [...this.#pathOf(target), keys[at] ?? null] });
          }
        });
      case "array":
        return made(await this.#collect(filter.body, input, scope));
      case "object": {
        const build = (at: number, entries: [string, Json][]): Promise<void> => {
          const [key, value] = filter.entries[at] ?? [];
          if (!key || !value) return made(new Map(entries));
          return each(key, (name) => each(value, (item) => build(at + 1, [...entries, [values.string(name), item]])));
        };
        return build(0, []);
      }
      case "|":
        return run(filter.left, (item) => this.run(filter.right, item, scope, emit));
      case ",":
        await run(filter.left);
        return run(filter.right);
      case "//": {
        let hasValue = false;
        await run(filter.left, async (item) => (isTrue(item.value) ? ((hasValue = true), emit(item)) : undefined));
        return hasValue ? undefined : run(filter.right);
      }
      case "and":
      case "or":
        return each(filter.left, (left) =>
          isTrue(left) === (filter.type === "or")
            ? made(isTrue(left))
            : each(filter.right, (right) => made(isTrue(right))),
        );
      case "operate":
        return each(filter.right, (right) =>
          each(filter.left, (left) => made(values.operate(filter.operator, left, right))),
        );
      case "if":
        return each(filter.test, (test) => run(isTrue(test) ? filter.yes : filter.no));
      case "try": {
        let passing: Passing | undefined;
        return run(filter.body, (item) =>
          emit(item).catch((cause: unknown) => Promise.reject((passing = new Passing("", { cause })))),
        ).catch((error: unknown) => {
          if (passing && error === passing) throw passing.cause;
          if (!(error instanceof JqError)) throw error;
          return this.run(filter.handler, computed(error.value, input), scope, emit);
        });
      }
      case "bind":
        return each(filter.source, (value) =>
          this.#bind(filter.pattern, value, input, scope, (inner) => this.run(filter.body, input, inner, emit)),
        );
      case "fold":
        return run(filter.start, (start) => this.#fold(filter, input, start, scope, emit));
      case "define": {
        const { definition, body } = filter;
        return this.run(body, input, { name: definition.name, meaning: { definition }, outer: scope }, emit);
      }
      case "label": {
        const stop = new Error(filter.name);
        const inner = { name: `*${filter.name}`, meaning: { stop }, outer: scope };
        values.meter.charge(500);
        return this.run(filter.body, input, inner, emit).catch((error: unknown) => {
          if (error !== stop) throw error;
        });
      }
      case "break": {
        const meaning = this.#find(`*${filter.name}`, scope)?.meaning;
        throw meaning && "stop" in meaning
          ? meaning.stop
          : unsupported(`jq: the label ${filter.name} is not defined, or`);
      }
      case "call":
        return this.#invoke(filter.name, filter.args, input, scope, emit, made);
    }
  }

  #find(name: string, scope: Scope | undefined): Scope | undefined {
    let steps = 0;
    for (; scope && scope.name !== name; scope = scope.outer) steps++;
    this.#values.meter.charge(steps / 2);
    return scope;
  }

  #pathOf({ value, path }: Item): readonly Json[] {
    if (!path) throw new JqError(`Invalid path expression with result ${this.#values.describe(value)}`);
    this.#values.meter.charge(path.length);
    checkDepth(path.length);
    return path;
  }

  async #step(target: Item, key: Json, isOptional: boolean | undefined, emit: Emit): Promise<void> {
    const since = this.#values.allocated;
    let value: Json;
    try {
      value = this.#values.index(target.value, key);
    } catch (error) {
      this.#values.meter.charge(1000);
      if (isOptional && error instanceof JqError) return;
      throw error;
    }
    const item = { value, path: target.path === undefined ? undefined : [...this.#pathOf(target), key] };
    return typeof key === "object" ? this.holding(value, since, () => emit(item)) : emit(item);
  }

  /** The outputs of `filter`, which are held while they pile up. */
  async #collect(filter: Filter, input: Item, scope: Scope | undefined): Promise<Json[]> {
    const values = this.#values;
    const held = values.meter.part();
    const items: Json[] = [];
    let since = values.allocated;
    await this.#each(filter, input, scope, async (value) => {
      held.hold(24 + Math.min(values.sizeOf(value), values.allocated - since));
      since = values.allocated;
      items.push(value);
    }).finally(() => held.close());
    return items;
  }

  #bind(
    pattern: Pattern,
    value: Json,
    input: Item,
    outer: Scope | undefined,
    work: (scope: Scope) => Promise<void>,
  ): Promise<void> {
    const bindFrom = (at: number, scope: Scope): Promise<void> => {
      const [name, source] = pattern[at] ?? [];
      if (!name || !source) return work(scope);
      return this.#each(source, input, scope, (part) =>
        bindFrom(at + 1, { name, meaning: { value: part }, outer: scope }),
      );
    };
    return bindFrom(0, { name: MATCHED, meaning: { value }, outer });
  }

  async #fold(
    { source, pattern, update, extract }: Filter & { type: "fold" },
    input: Item,
    start: Item,
    scope: Scope | undefined,
    emit: Emit,
  ): Promise<void> {
    const values = this.#values;
    const [held, since] = [values.meter.part(), values.allocated];
    let state = start;
    const advance = (inner: Scope): Promise<void> => {
      const previous = state;
      state = computed(null, input);
      return this.run(update, previous, inner, async (next) => {
        state = next;
        held.close();
        held.hold(Math.min(values.sizeOf(next.value), values.allocated - since));
        if (extract) await this.run(extract, next, inner, emit);
      });
    };
    try {
      await this.#each(source, input, scope, (value) => this.#bind(pattern, value, input, scope, advance));
      if (!extract) await emit(state);
    } finally {
      held.close();
    }
  }

  async #invoke(
    name: string,
    args: Filter[],
    input: Item,
    scope: Scope | undefined,
    emit: Emit,
    made: (value: Json) => Promise<void>,
  ): Promise<void> {
    const found = this.#find(name, scope);
    if (found && "definition" in found.meaning) {
      const { definition } = found.meaning;
      // An argument is a function of the caller's scope.
      let inner = "scope" in found.meaning ? found.meaning.scope : found;
      for (const [at, body] of args.entries()) {
        const parameter = definition.parameters[at] ?? "";
        const meaning = { definition: { name: parameter, parameters: [], body }, scope };
        inner = { name: parameter, meaning, outer: inner };
      }
      return this.run(definition.body, input, inner, emit);
    }
    const values = this.#values;
    const [first = { type: "identity" }, second = first] = args;
    const withValues = (work: (a: Json, b: Json, c: Json) => Promise<void>, known: Json[] = []): Promise<void> => {
      const next = args[known.length];
      return next
        ? this.#each(next, input, scope, (value) => withValues(work, [...known, value]))
        : work(known[0] ?? null, known[1] ?? null, known[2] ?? null);
    };
    const native = FUNCTIONS.get(name);
    if (native) return withValues((a, b) => made(native(values, input.value, a, b)));
    switch (name) {
      case "empty/0":
        return;
      case "path/1":
        return this.run(first, { value: input.value, path: [] }, scope, (item) => made(this.#pathOf(item)));
      case "getpath/1":
        return withValues((path) =>
          emit({
            value: values.getPath(input.value, values.array(path)),
            path: input.path && [...input.path, ...values.array(path)],
          }),
        );
      case "range/3":
        return withValues(async (from, to, by) => {
          const [end, step] = [values.number(to), values.number(by)];
          for (let at = values.number(from); step > 0 ? at < end : step < 0 && at > end; at += step) {
            await values.meter.step(NODE_COST);
            await emit(computed(at, input));
          }
        });
      case "input/0":
      case "inputs/0":
        for (let value; (value = await this.#nextInput()) !== undefined;) {
          await made(value);
          if (name === "input/0") return;
        }
        if (name === "input/0") throw new JqError("No more inputs");
        return;
      case "debug/0":
        await this.#process.printError(`${values.stringify(["DEBUG:", input.value])}\n`);
        return emit(input);
      case "_one/1": {
        const outputs = await this.#collect(first, input, scope);
        if (outputs.length !== 1) throw unsupported("jq: a replacement that does not give exactly one text");
        return made(outputs[0] ?? null);
      }
      case "_iterate/1":
        return this.#iterate(first, input, scope, made);
      case "_modify/2":
        return made(await this.#modify(first, second, input.value, scope));
      default:
        throw unsupported(`jq: ${name} is not defined, or`);
    }
  }

  /** Recursion without a stack: `step` gives `[output]` or `{next: input}`. */
  async #iterate(
    step: Filter,
    input: Item,
    scope: Scope | undefined,
    emit: (value: Json) => Promise<void>,
  ): Promise<void> {
    const values = this.#values;
    const held = values.meter.part();
    const pending: Json[] = [];
    const add = (entry: Json): void => (held.hold(values.sizeOf(entry)), void pending.push(entry));
    try {
      add(new Map([["next", input.value]]));
      for (let entry; (entry = pending.pop()) !== undefined; held.hold(-values.sizeOf(entry))) {
        const value = values.items(entry)[0] ?? null;
        if (isArray(entry)) await emit(value);
        else (await this.#collect(step, { value }, scope)).reverse().forEach(add);
      }
    } finally {
      held.close();
    }
  }

  async #modify(paths: Filter, update: Filter, original: Json, scope: Scope | undefined): Promise<Json> {
    const values = this.#values;
    const [held, since] = [values.meter.part(), values.allocated];
    const removed: (readonly Json[])[] = [];
    let result = original;
    await this.run(paths, { value: original, path: [] }, scope, async (item) => {
      const path = this.#pathOf(item);
      const [value] = await this.#collect(update, { value: values.getPath(result, path) }, scope);
      if (value === undefined) removed.push(path);
      else result = values.setPath(result, path, value);
      held.close();
      held.hold(100 * removed.length + Math.min(values.sizeOf(result), values.allocated - since));
    }).finally(() => held.close());
    return removed.length > 0 ? values.deletePaths(result, removed) : result;
  }
}
