import { Failure } from "../system/errors.ts";
import { CHAR_BYTES, ITEM_BYTES, type Meter } from "../system/meter.ts";
import { concat, detached } from "../system/text.ts";

export const NAME = /^[A-Za-z_]\w*$/;

const bytesOf = (key: string, value: string | undefined): number =>
  value === undefined ? 0 : ITEM_BYTES + CHAR_BYTES * (key.length + value.length);

/** A scalar is an array with only the key "0". */
export class Variable {
  /** The letters of `declare`. */
  attributes = "";
  readonly #items: Map<string, string>;
  readonly #meter: Meter;
  #bytes = 0;
  /** No index is higher, and `#isSorted` says whether the map is in order. */
  #highest = -1;
  #isSorted = true;

  constructor(meter: Meter) {
    this.#meter = meter;
    this.#items = new Map();
    this.#hold(4 * ITEM_BYTES);
  }

  get size(): number {
    return this.#items.size;
  }

  get isArray(): boolean {
    return /[aA]/.test(this.attributes);
  }

  get nextIndex(): number {
    if (this.#highest >= 0 && !this.#items.has(String(this.#highest))) this.#highest = Number(this.keys().at(-1) ?? -1);
    return this.#highest + 1;
  }

  is(attribute: string): boolean {
    return this.attributes.includes(attribute);
  }

  mark(attribute: string, on = true): void {
    this.attributes = this.attributes.replace(attribute, "") + (on ? attribute : "");
  }

  isOwnedBy(meter: Meter): boolean {
    return this.#meter === meter;
  }

  get(key = "0"): string | undefined {
    return this.#items.get(key);
  }

  keys(): string[] {
    this.#meter.charge(this.size * (this.#isSorted ? 5 : 100));
    const keys = [...this.#items.keys()];
    return this.#isSorted || this.is("A") ? keys : keys.sort((a, b) => Number(a) - Number(b));
  }

  values(): string[] {
    return this.keys().map((key) => this.get(key) ?? "");
  }

  set(key: string, value: string, append = false): void {
    const old = this.#items.get(key);
    const stored = append ? concat(old ?? "", detached(value), this.#meter) : detached(value);
    this.#meter.charge(30 + value.length / 8);
    this.#hold(bytesOf(key, stored) - bytesOf(key, old));
    this.#items.set(detached(key), stored);
    if (old !== undefined || this.is("A")) return;
    this.#isSorted &&= Number(key) > this.#highest;
    this.#highest = Math.max(this.#highest, Number(key));
  }

  delete(key: string): void {
    const old = this.#items.get(key);
    this.#hold(-bytesOf(key, old));
    this.#items.delete(key);
  }

  clear(): void {
    this.#hold(4 * ITEM_BYTES - this.#bytes);
    this.#items.clear();
    [this.#highest, this.#isSorted] = [-1, true];
  }

  copy(meter: Meter): Variable {
    const copy = new Variable(meter);
    copy.attributes = this.attributes;
    for (const [key, value] of this.#items) copy.set(key, value);
    return copy;
  }

  release(): void {
    this.#hold(-this.#bytes);
  }

  #hold(bytes: number): void {
    this.#bytes += bytes;
    this.#meter.hold(bytes);
  }
}

interface Scope {
  variables: Map<string, Variable>;
  /** Otherwise it holds the assignments in front of a command. */
  isFunction: boolean;
}

export type Place = "visible" | "local" | "innermost" | "global";

const MOST_REFERENCES = 8;

export class Variables {
  readonly #meter: Meter;
  readonly #global: Scope;
  readonly #scopes: Scope[];

  constructor(meter: Meter, scopes: Scope[] = []) {
    this.#meter = meter;
    this.#global = scopes[0] ?? { variables: new Map(), isFunction: false };
    this.#scopes = scopes.length > 0 ? scopes : [this.#global];
  }

  /** A subshell copies a variable when it changes it. One that runs beside its parent must copy them all at once. */
  fork(meter: Meter, isConcurrent: boolean): Variables {
    const scopes = this.#scopes.map(({ variables, isFunction }) => {
      meter.charge(10 * variables.size);
      meter.hold(ITEM_BYTES * variables.size);
      const copies = new Map(variables);
      if (isConcurrent) for (const [name, variable] of variables) copies.set(name, variable.copy(meter));
      return { variables: copies, isFunction };
    });
    return new Variables(meter, scopes);
  }

  async inScope<T>(isFunction: boolean, work: () => Promise<T>): Promise<T> {
    const scope: Scope = { variables: new Map(), isFunction };
    this.#scopes.push(scope);
    try {
      return await work();
    } finally {
      this.#scopes.pop();
      for (const variable of scope.variables.values()) this.#release(variable);
    }
  }

  /** The name that `name` refers to, through `declare -n`. */
  resolve(name: string): string {
    for (let hops = 0; hops < MOST_REFERENCES; hops++) {
      const variable = this.findExactly(name);
      const target = variable?.is("n") && variable.get();
      if (!target) return name;
      name = target;
    }
    throw new Failure(`${name}: circular name reference`);
  }

  findExactly(name: string): Variable | undefined {
    return this.#scopeOf(name)?.variables.get(name);
  }

  find(name: string): Variable | undefined {
    return this.findExactly(this.resolve(name));
  }

  get(name: string): string | undefined {
    return this.find(name)?.get();
  }

  /** The variable, made if need be, and ready to be changed. */
  own(name: string, place: Place = "visible"): Variable {
    const { variables } = this.#scopeFor(name, place) ?? this.#global;
    const found = variables.get(name);
    if (found?.isOwnedBy(this.#meter)) return found;
    const variable = found?.copy(this.#meter) ?? new Variable(this.#meter);
    if (!found && place === "local" && this.findExactly(name)?.is("x")) variable.mark("x");
    if (name.length > ITEM_BYTES) this.#meter.hold(name.length);
    variables.set(detached(name), variable);
    return variable;
  }

  unset(name: string): void {
    const scope = this.#scopeOf(name);
    const variable = scope?.variables.get(name);
    if (!scope || !variable) return;
    if (variable.is("r")) throw new Failure(`${name}: cannot unset: readonly variable`);
    this.#release(variable);
    scope.variables.delete(name);
    // A local stays local.
    if (scope === this.#scopeFor(name, "local")) this.own(name, "local").attributes = "";
  }

  names(): string[] {
    const names = new Set(this.#scopes.flatMap(({ variables }) => [...variables.keys()]));
    this.#meter.charge(50 * names.size);
    return [...names].sort();
  }

  exported(): Map<string, string> {
    const environment = new Map<string, string>();
    for (const { variables } of this.#scopes) {
      this.#meter.charge(5 * variables.size);
      for (const [name, variable] of variables) {
        const value = variable.is("x") && !variable.isArray ? variable.get() : undefined;
        if (value !== undefined) environment.set(name, value);
      }
    }
    return environment;
  }

  #scopeOf(name: string): Scope | undefined {
    this.#meter.charge(3 * this.#scopes.length);
    return this.#scopes.findLast(({ variables }) => variables.has(name));
  }

  #scopeFor(name: string, place: Place): Scope | undefined {
    if (place === "visible") return this.#scopeOf(name);
    return place === "global"
      ? this.#global
      : this.#scopes.findLast((scope) => place === "innermost" || scope.isFunction);
  }

  #release(variable: Variable): void {
    if (variable.isOwnedBy(this.#meter)) variable.release();
  }
}
