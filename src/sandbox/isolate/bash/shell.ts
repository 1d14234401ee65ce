import type { Function as FunctionNode, ParsedScript } from "unbash";
import { Failure, unsupported } from "../system/errors.ts";
import { type Descriptors, Files } from "../system/files.ts";
import { checkDepth, ITEM_BYTES, type Meter } from "../system/meter.ts";
import type { Setting, System } from "../system/process.ts";
import type { Stream } from "../system/streams.ts";
import { split, upperCase } from "../system/text.ts";
import { type Cells, evaluate } from "./arithmetic.ts";
import { NAME, type Variable, Variables } from "./variables.ts";

/** Leaves the shell, the function or sourced file, or some loops. */
export class Jump extends Error {
  readonly kind: "exit" | "return" | "break" | "continue";
  /** The exit code, or the number of loops. */
  count: number;

  constructor(kind: Jump["kind"], count: number) {
    super(kind);
    this.kind = kind;
    this.count = count;
  }
}

/** Expansions and builtins run scripts through this, since the interpreter imports them. */
export interface Interpreter {
  runText(shell: Shell, source: string, firstLine?: number): Promise<number>;
  runScript(shell: Shell, script: ParsedScript | undefined): Promise<number>;
  /** Runs `work` as the whole life of `shell`, and returns its exit code. */
  live(shell: Shell, work: () => Promise<number>): Promise<number>;
  expandText(shell: Shell, text: string): Promise<string>;
}

export interface Job {
  status: Promise<number>;
  kill: AbortController;
  isRunning: boolean;
}

/** An element in `name=(...)`. */
export interface Item {
  key?: string;
  value: string;
  append?: boolean;
}

/** What a function call or a sourced file sets for its duration. */
interface Frame {
  source: string;
  firstLine: number;
  file: string | undefined;
  /** Innermost first. */
  functionNames: readonly string[];
  canReturn: boolean;
  depth: number;
}

/** An error after which a script does not go on. */
export class Fatal extends Error {}

export const OPTION_LETTERS = new Map(
  Object.entries({
    a: "allexport",
    e: "errexit",
    f: "noglob",
    u: "nounset",
    x: "xtrace",
    C: "noclobber",
    E: "errtrace",
  }),
);

export const EXPORTED_FUNCTION = /^BASH_FUNC_(.+)%%$/;

const PROCESS_ID = 100;
const DEFAULTS = {
  IFS: " \t\n",
  OPTIND: "1",
  BASH: "/bin/bash",
  BASH_VERSION: "5.2.15(1)-release",
  OSTYPE: "linux-gnu",
  HOSTNAME: "localhost",
  UID: "0",
  EUID: "0",
  PPID: "1",
  PS4: "+ ",
};
const UNSIMULATED =
  /^(BASH_(?!REMATCH|SOURCE|VERSI|ENV)[A-Z]+|BASHPID|BASHOPTS|SHELLOPTS|DIRSTACK|GROUPS|HOSTTYPE|MACHTYPE|SRANDOM)$/;

/** What a subshell starts with, and need not copy. */
const INHERITED = [
  "background",
  "frame",
  "directories",
  "name",
  "positional",
  "status",
  "pipeStatus",
  "lastJob",
  "isTested",
] as const;

/** The state of one shell or subshell. */
export class Shell {
  readonly system: System;
  readonly interpreter: Interpreter;
  readonly meter: Meter;
  variables: Variables;
  directory: string;
  /** Replaced, and never changed, since processes keep the one that they started with. */
  descriptors: Descriptors;
  functions = new Map<string, { node: FunctionNode; bytes: number } & Pick<Frame, "source" | "firstLine" | "file">>();
  exportedFunctions = new Set<string>();
  /** Of `set -o` and `shopt`. */
  options = new Set<string>();
  traps = new Map<string, string>();
  jobs = new Map<number, Job>();
  /** The background work that must end before this shell's standard output does. */
  background = new Set<Promise<unknown>>();
  /** Closes what `exec` has opened. */
  atExit: (() => void)[] = [];
  frame: Frame = { source: "", firstLine: 1, file: undefined, functionNames: [], canReturn: false, depth: 0 };
  directories: readonly string[] = [];
  name = "bash";
  positional: readonly string[] = [];
  status = 0;
  /** While a trap runs, the status from before it, which a bare `exit` passes on. */
  statusBeforeTrap: number | undefined;
  pipeStatus: readonly number[] = [];
  lastArgument = "";
  lastJob: number | undefined;
  /** Where in `frame.source` the present command starts. */
  position = 0;
  /** How far `getopts` has come in a group of letters. */
  optionOffset = 0;
  loops = 0;
  /** Inside a condition, where `set -e` does not apply. */
  isTested = false;
  #secondsOrigin = Date.now();
  #positionalBytes = 0;
  #seed = Math.floor(Math.random() * 2 ** 31);
  #lastRandom = 0;

  readonly #cells: Cells = {
    settle: (name, index) => this.keyOf(name, index),
    read: (name, index) => (index === undefined ? this.#required(name) : (this.find(name)?.get(index) ?? "")),
    write: (name, index, value) => this.assign(name, String(value), { index }),
  };

  static start(setting: Setting, interpreter: Interpreter): Shell {
    const shell = new Shell(setting, interpreter);
    for (const [name, value] of [...setting.environment, ["PWD", setting.directory] as const]) {
      shell.variables.own(name).set("0", value);
      shell.variables.own(name).mark("x");
    }
    for (const [name, value] of Object.entries(DEFAULTS)) {
      if (name === "IFS" || !setting.environment.has(name)) shell.assign(name, value);
    }
    shell.assignArray("BASH_VERSINFO", [{ value: "5" }, { value: "2" }, { value: "15" }]);
    return shell;
  }

  private constructor(setting: Omit<Setting, "environment">, interpreter: Interpreter) {
    this.system = setting.system;
    this.interpreter = interpreter;
    this.meter = setting.meter;
    this.directory = setting.directory;
    this.descriptors = setting.descriptors;
    this.variables = new Variables(setting.meter);
  }

  get files(): Files {
    return new Files(this.system.disk, this.directory, this.descriptors, this.meter);
  }

  get line(): number {
    return this.frame.firstLine + split(this.frame.source.slice(0, this.position), "\n", this.meter).length - 1;
  }

  get separators(): string {
    return this.variables.get("IFS") ?? DEFAULTS.IFS;
  }

  fork({ isConcurrent = false, kill }: { isConcurrent?: boolean; kill?: AbortSignal } = {}): Shell {
    const { system, directory, descriptors } = this;
    const meter = this.meter.part(kill);
    const child = new Shell({ system, directory, descriptors, meter }, this.interpreter);
    for (const field of INHERITED) Object.assign(child, { [field]: this[field] });
    meter.charge(10 * this.functions.size);
    child.variables = this.variables.fork(meter, isConcurrent);
    child.functions = new Map(this.functions);
    child.exportedFunctions = new Set(this.exportedFunctions);
    child.options = new Set(this.options);
    child.#secondsOrigin = this.#secondsOrigin;
    const onError = this.options.has("errtrace") && this.traps.get("ERR");
    if (onError) child.traps.set("ERR", onError);
    return child;
  }

  /** Undefined closes the descriptor. */
  point(descriptor: number, stream: Stream | undefined): void {
    this.descriptors = new Map(this.descriptors);
    if (stream) this.descriptors.set(descriptor, stream);
    else this.descriptors.delete(descriptor);
  }

  /** For a builtin, whose environment is seldom read. */
  setting(meter: Meter): Setting {
    const { system, directory, descriptors, variables } = this;
    let environment: Map<string, string> | undefined;
    return {
      system,
      directory,
      descriptors,
      meter,
      get environment() {
        return (environment ??= variables.exported());
      },
    };
  }

  textOfFunction(name: string): string | undefined {
    const { node, source } = this.functions.get(name) ?? {};
    return node && source?.slice(node.pos, node.end);
  }

  /** Runs a program. Exported functions travel as variables. */
  launch(command: readonly string[], meter: Meter): Promise<number> {
    const { system, directory, descriptors } = this;
    const environment = this.variables.exported();
    for (const name of this.exportedFunctions) {
      const text = this.textOfFunction(name);
      if (text) environment.set(`BASH_FUNC_${name}%%`, text);
    }
    return system.launch(command, { system, directory, descriptors, meter, environment });
  }

  setPositional(args: readonly string[]): void {
    const bytes = args.reduce((sum, arg) => sum + arg.length + ITEM_BYTES, 0);
    this.meter.hold(bytes - this.#positionalBytes);
    [this.positional, this.#positionalBytes] = [args, bytes];
  }

  /** Runs a function or a sourced file. With no `args` it shares the caller's. */
  async call(
    changes: Partial<Frame>,
    args: readonly string[] | undefined,
    work: () => Promise<number>,
  ): Promise<number> {
    const { frame, positional, loops } = this;
    const heldBytes = this.#positionalBytes;
    checkDepth(frame.depth);
    this.frame = { ...frame, ...changes, canReturn: true, depth: frame.depth + 1 };
    if (args) [this.positional, this.#positionalBytes, this.loops] = [args, 0, 0];
    try {
      return await work();
    } catch (error) {
      if (error instanceof Jump && error.kind === "return") return error.count;
      throw error;
    } finally {
      this.frame = frame;
      if (args) {
        this.setPositional([]);
        [this.positional, this.#positionalBytes, this.loops] = [positional, heldBytes, loops];
      }
    }
  }

  /** Lets `work` run on beside this shell. */
  detach(work: Promise<unknown>): void {
    const { background } = this;
    const tracked = work.catch((error: unknown) => this.system.abort(error)).finally(() => background.delete(tracked));
    background.add(tracked);
  }

  async backgroundEnded(): Promise<void> {
    while (this.background.size > 0) await Promise.all(this.background);
  }

  async warn(message: string): Promise<void> {
    await this.descriptors.get(2)?.write(`bash: ${message}\n`, this.meter);
  }

  arithmetic(text: string): bigint {
    return evaluate(text, this.#cells, this.meter);
  }

  /** A variable, or an array that the shell keeps itself. */
  find(name: string): Pick<Variable, "get" | "keys" | "values" | "size" | "nextIndex" | "attributes"> | undefined {
    if (UNSIMULATED.test(name)) throw unsupported(`$${name}`);
    const values = Shell.#COMPUTED.get(name)?.(this).map(String);
    if (!values) return this.variables.find(name);
    const keys = (): string[] => values.map((_, index) => String(index));
    return {
      get: (key = "0") => values[Number(key)],
      keys,
      values: () => values,
      size: values.length,
      nextIndex: values.length,
      attributes: "",
    };
  }

  get(name: string): string | undefined {
    if (!/^\d/.test(name)) return this.find(name)?.get();
    return Number(name) === 0 ? this.name : this.positional[Number(name) - 1];
  }

  /** To a builtin, `name[@]` means all the elements, except of an associative array, where `@` can be a key. */
  meansAll(name: string, index: string | undefined): boolean {
    return (index === "@" || index === "*") && !this.variables.find(name)?.is("A");
  }

  /** The key for `name[index]`. */
  keyOf(name: string, index: string): string {
    const variable = this.find(name);
    const isAssociative = variable?.attributes.includes("A");
    if (isAssociative && index !== "") return index;
    const number = this.arithmetic(index);
    const key = number < 0n ? number + BigInt(variable?.nextIndex ?? 0) : number;
    if (isAssociative || key < 0n) throw new Failure(`${name}[${index}]: bad array subscript`);
    if (key > Number.MAX_SAFE_INTEGER) throw unsupported(`the array index ${key}`);
    return String(key);
  }

  assign(
    name: string,
    value: string,
    { index, append = false }: { index?: string | undefined; append?: boolean } = {},
  ): void {
    const variable = this.#writable(name);
    if (name === "SECONDS") this.#secondsOrigin = Date.now() - 1000 * Number(value);
    if (name === "OPTIND") this.optionOffset = 0;
    if (name === "RANDOM") [this.#seed, this.#lastRandom] = [Number(BigInt.asUintN(32, this.arithmetic(value))), 0];
    if (index !== undefined && !variable.isArray) variable.mark("a");
    if (this.options.has("allexport")) variable.mark("x");
    this.store(variable, index === undefined ? "0" : this.keyOf(name, index), value, append);
  }

  /** Builtins are given `name` or `name[index]` as a string, whose index is not expanded yet. */
  async parseTarget(target: string, isExpanded = false): Promise<[name: string, index: string | undefined]> {
    const [, name = target, index] = /^(\w+)\[(.+)\]$/s.exec(target) ?? [];
    return [name, index && !isExpanded && /[$'"]/.test(index) ? await this.interpreter.expandText(this, index) : index];
  }

  async assignTo(target: string, value: string): Promise<void> {
    const [name, index] = await this.parseTarget(target);
    this.assign(name, value, { index });
  }

  assignArray(name: string, items: Iterable<Item>, append = false, variable = this.#writable(name)): void {
    if (!variable.isArray) variable.mark("a");
    if (!append) variable.clear();
    let next = variable.nextIndex;
    for (const item of items) {
      if (item.key === undefined && variable.is("A")) throw unsupported("an associative array without [key]=");
      const key = item.key === undefined ? String(next) : this.keyOf(name, item.key);
      this.store(variable, key, item.value, item.append);
      next = Number(key) + 1;
    }
  }

  store(variable: Variable, key: string, value: string, append = false): void {
    if (variable.is("n") && !NAME.test(value)) throw unsupported(`a reference to ${value}`);
    const cased = variable.is("u") ? upperCase(value) : variable.is("l") ? value.toLowerCase() : value;
    if (!variable.is("i")) return variable.set(key, cased, append);
    const old = append ? this.arithmetic(variable.get(key) ?? "") : 0n;
    variable.set(key, String(BigInt.asIntN(64, old + this.arithmetic(value))));
  }

  #writable(name: string): Variable {
    if (!NAME.test(name)) throw new Failure(`\`${name}': not a valid identifier`);
    if (/^(TIMEFORMAT|GLOBIGNORE|CDPATH|SHELLOPTS|BASH_ENV)$/.test(name)) throw unsupported(`setting ${name}`);
    const variable = this.variables.own(this.variables.resolve(name));
    if (variable.is("r")) throw new Failure(`${name}: readonly variable`);
    return variable;
  }

  #required(name: string): string {
    const value = this.get(name);
    if (value === undefined && this.options.has("nounset")) throw new Fatal(`${name}: unbound variable`);
    return value ?? "";
  }

  /** Bash's own sequence, so that a seed gives the same numbers. */
  #nextRandom(): number {
    const last = this.#lastRandom;
    while (this.#lastRandom === last) {
      this.#seed = (16_807 * (this.#seed || 123_459_876)) % (2 ** 31 - 1);
      this.#lastRandom = ((this.#seed >> 16) ^ this.#seed) & 0x7fff;
    }
    return this.#lastRandom;
  }

  /** The variables whose values the shell computes. */
  static readonly #COMPUTED = new Map(
    Object.entries<(shell: Shell) => readonly (string | number)[]>({
      "?": ({ status }) => [status],
      "#": ({ positional }) => [positional.length],
      $: () => [PROCESS_ID],
      "!": ({ lastJob }) => (lastJob === undefined ? [] : [lastJob]),
      _: ({ lastArgument }) => [lastArgument],
      "-": ({ options }) => [
        `${Array.from(OPTION_LETTERS, ([letter, name]) => (options.has(name) ? letter : "")).join("")}hBc`,
      ],
      RANDOM: (shell) => [shell.#nextRandom()],
      SECONDS: (shell) => [Math.floor((Date.now() - shell.#secondsOrigin) / 1000)],
      EPOCHSECONDS: () => [Math.floor(Date.now() / 1000)],
      EPOCHREALTIME: () => [(Date.now() / 1000).toFixed(6)],
      PIPESTATUS: ({ pipeStatus }) => pipeStatus,
      FUNCNAME: ({ frame }) => frame.functionNames,
      BASH_SOURCE: ({ frame }) => (frame.file === undefined ? [] : [frame.file]),
      LINENO: ({ line }) => [line],
    }),
  );
}
