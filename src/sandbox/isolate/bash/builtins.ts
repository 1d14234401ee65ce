import { posix } from "node:path";
import { untilAborted } from "../../../util/deadline.ts";
import { Failure, fileFailure, Killed, signalOf, unsupported } from "../system/errors.ts";
import { Options, withoutDashes } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { join } from "../system/text.ts";
import { test } from "./conditions.ts";
import { type Arrays, DECLARATIONS, declare, unset, valueText } from "./declarations.ts";
import { echo, printf } from "./printing.ts";
import { mapfile, read } from "./reading.ts";
import { type Job, Jump, OPTION_LETTERS, type Shell } from "./shell.ts";
import { quoteIfNeeded } from "./syntax.ts";

type Builtin = (process: Process, shell: Shell, arrays: Arrays) => Promise<number | void>;

const KEYWORDS = new Set(
  "if then else elif fi case esac for select while until do done in function time { } ! [[ ]] coproc".split(" "),
);
const SET_OPTIONS = [...OPTION_LETTERS.values(), "pipefail"];
const SHELL_OPTIONS =
  "nullglob dotglob globstar failglob nocaseglob nocasematch extglob lastpipe inherit_errexit".split(" ");
const UNSIMULATED =
  "bg bind caller compgen complete compopt enable fc fg help history jobs logout suspend times ulimit".split(" ");

function numberArgument({ args: [text, extra] }: Process, fallback: number): number {
  if (extra !== undefined) throw new Failure("too many arguments");
  if (text !== undefined && !/^\s*[-+]?\d+$/.test(text)) throw new Failure(`${text}: numeric argument required`, 2);
  return Number(text ?? fallback);
}

async function leave(process: Process, shell: Shell): Promise<number> {
  const kind = process.name === "exit" ? "exit" : "return";
  if (kind === "return" && !shell.frame.canReturn)
    throw new Failure("can only `return' from a function or sourced script", 2);
  const last = (kind === "exit" ? shell.statusBeforeTrap : undefined) ?? shell.status;
  await process.attempt(async () => (process.status = numberArgument(process, last) & 0xff));
  throw new Jump(kind, process.status);
}

async function leaveLoop(process: Process, shell: Shell): Promise<void> {
  const count = numberArgument(process, 1);
  if (shell.loops === 0) throw new Failure("only meaningful in a `for', `while', or `until' loop", 0);
  if (count < 1) throw unsupported(`${process.name} ${count}`);
  throw new Jump(process.name === "break" ? "break" : "continue", Math.min(count, shell.loops));
}

/** Takes the options of `set` or `bash` off the front of `args`. Returns the letters that are not options of `set`. */
export function takeShellOptions(args: string[], shell: Shell): string {
  let others = "";
  while (/^[-+][^-]/.test(args[0] ?? "")) {
    const word = args.shift() ?? "";
    for (const letter of word.slice(1)) {
      const option = letter === "o" ? (args.shift() ?? "") : OPTION_LETTERS.get(letter);
      // These are off in a script anyway.
      if (word.startsWith("+") && /^(H|m|history|histexpand|posix)$/.test(option ?? letter)) continue;
      if (option === undefined) others += letter;
      else if (!SET_OPTIONS.includes(option)) throw unsupported(`set -o ${option}`.trim());
      else shell.options[word.startsWith("-") ? "add" : "delete"](option);
    }
  }
  return others;
}

async function set(process: Process, shell: Shell): Promise<void> {
  const args = [...process.args];
  for (const name of args.length === 0 ? shell.variables.names() : []) {
    const variable = shell.variables.findExactly(name);
    if (variable?.size)
      await process.print(`${name}=${variable.isArray ? valueText(variable) : quoteIfNeeded(variable.get() ?? "")}\n`);
  }
  const others = takeShellOptions(args, shell);
  if (others || args[0] === "-") throw unsupported(`set -${others}`);
  if (args.length > 0) shell.setPositional(withoutDashes(args));
}

async function shopt(process: Process, shell: Shell): Promise<number> {
  const options = new Options(process, "s u q");
  const { operands } = options;
  if (operands.length === 0 || !options.has("s", "u", "q") || operands.some((name) => !SHELL_OPTIONS.includes(name))) {
    throw unsupported(`shopt ${process.args.join(" ")}`);
  }
  if (!options.has("s", "u")) return operands.every((name) => shell.options.has(name)) ? 0 : 1;
  for (const name of operands) shell.options[options.has("s") ? "add" : "delete"](name);
  return 0;
}

async function changeDirectory(process: Process, shell: Shell, target: string, isPhysical = false): Promise<void> {
  const path = isPhysical ? await process.files.real(target) : posix.resolve(shell.directory, target);
  const stat = await process.files.stat(path);
  if (!stat?.isFolder) throw fileFailure(target, stat ? "ENOTDIR" : "ENOENT");
  shell.assign("OLDPWD", shell.directory);
  shell.assign("PWD", (shell.directory = path));
}

async function cd(process: Process, shell: Shell): Promise<void> {
  const options = new Options(process, "L P");
  const [operand, other] = options.operands;
  const target = operand === "-" ? shell.get("OLDPWD") : (operand ?? shell.get("HOME"));
  if (other !== undefined) throw new Failure("too many arguments");
  if (target === undefined) throw new Failure(`${operand ? "OLDPWD" : "HOME"} not set`);
  await changeDirectory(process, shell, target, options.has("P"));
  if (operand === "-") await process.print(`${shell.directory}\n`);
}

async function directoryStack(process: Process, shell: Shell): Promise<void> {
  const { name, args } = process;
  const { directory, directories } = shell;
  if (args.length !== (name === "pushd" ? 1 : 0) || /^[-+]/.test(args[0] ?? ""))
    throw unsupported([name, ...args].join(" "));
  if (name !== "dirs") {
    const target = args[0] ?? directories[0];
    if (target === undefined) throw new Failure("directory stack empty");
    await changeDirectory(process, shell, target);
    shell.directories = name === "pushd" ? [directory, ...directories] : directories.slice(1);
  }
  const home = shell.get("HOME") || "~";
  const short = (path: string): string => (`${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path);
  await process.print(`${join([shell.directory, ...shell.directories].map(short), " ")}\n`);
}

async function source(process: Process, shell: Shell): Promise<number> {
  const [file, ...args] = process.args;
  if (file === undefined) throw new Failure("filename argument required", 2);
  const text = await process.files.read(file);
  return shell.call({ file }, args.length > 0 ? args : undefined, () => shell.interpreter.runText(shell, text));
}

/** `type` and `command -v`. */
export async function describeCommands(process: Process, shell: Shell): Promise<void> {
  const options = new Options(process, process.name === "type" ? "t p P" : "v V");
  for (const name of options.operands) {
    const kinds = { keyword: KEYWORDS.has(name), function: shell.functions.has(name), builtin: isBuiltin(name) };
    const [kind] = Object.entries(kinds).find(([, applies]) => applies && !options.has("P")) ?? [];
    const path = kind ? undefined : await process.files.findCommand(name, shell.get("PATH"));
    if (!kind && !path)
      await (options.has("t", "p", "P", "v") ? void (process.status = 1) : process.fail(`${name}: not found`));
    else if (options.has("t")) await process.print(`${kind ?? "file"}\n`);
    else if (options.has("v")) await process.print(`${path ?? name}\n`);
    else if (options.has("p", "P")) await process.print(path ? `${path}\n` : "");
    else await process.print(`${name} is ${path ?? (kind === "function" ? "a function" : `a shell ${kind}`)}\n`);
  }
}

async function getopts(process: Process, shell: Shell): Promise<number> {
  const [letters = "", name = "", ...given] = process.args;
  const args = given.length > 0 ? given : shell.positional;
  let index = Math.max(1, Number(shell.get("OPTIND")) || 1);
  const word = args[index - 1] ?? "";
  shell.variables.unset("OPTARG");
  if (!/^-./.test(word) || word === "--") {
    shell.assign("OPTIND", String(Math.min(word === "--" ? index + 1 : index, args.length + 1)));
    shell.assign(name, "?");
    return 1;
  }
  const offset = shell.optionOffset + 1;
  const [letter, rest] = [word.charAt(offset), word.slice(offset + 1)];
  const isKnown = letter !== ":" && letters.includes(letter);
  const takesValue = isKnown && letters.includes(`${letter}:`);
  const value = takesValue ? rest || args[index++] : undefined;
  const isDone = takesValue || rest === "";
  shell.assign("OPTIND", String(Math.min(isDone ? index + 1 : index, args.length + 1)));
  shell.optionOffset = isDone ? 0 : offset;
  const isValid = isKnown && (!takesValue || value !== undefined);
  const isQuiet = letters.startsWith(":");
  if (isValid ? takesValue : isQuiet) shell.assign("OPTARG", value ?? letter);
  if (!isValid && !isQuiet)
    await process.fail(`${isKnown ? "option requires an argument" : "illegal option"} -- ${letter}`, 0);
  shell.assign(name, isValid ? letter : isKnown && isQuiet ? ":" : "?");
  return 0;
}

async function trap(process: Process, shell: Shell): Promise<void> {
  const [action = "", ...conditions] = withoutDashes(process.args);
  if (conditions.length === 0 || /^(-.|\d+$)/.test(action)) throw unsupported("trap without an action and a signal");
  for (const condition of conditions) {
    const name = condition.toUpperCase() === "ERR" ? "ERR" : signalOf(condition)[0];
    if (action === "-") shell.traps.delete(name);
    else shell.traps.set(name, action);
  }
}

function jobOf(shell: Shell, id: string): Job | undefined {
  if (id.startsWith("%") || Number(id) <= 0 || id === shell.get("$")) throw unsupported(`the process ${id} (use $!)`);
  return shell.jobs.get(Number(id));
}

async function wait(process: Process, shell: Shell): Promise<number> {
  const options = new Options(process, "n");
  const ended = <T>(work: Promise<T>): Promise<T> => untilAborted(process.meter.signal, () => work);
  if (options.operands.length === 0) {
    const jobs = [...shell.jobs].map(async ([id, job]) => ({ id, status: await job.status }));
    if (options.has("n") && jobs.length === 0) return 127;
    const done = await ended(Promise.all(options.has("n") ? [Promise.race(jobs)] : jobs));
    for (const { id } of done) shell.jobs.delete(id);
    return options.has("n") ? (done[0]?.status ?? 0) : 0;
  }
  if (options.has("n")) throw unsupported("wait -n with ids");
  for (const id of options.operands) {
    const job = jobOf(shell, id);
    if (job) process.status = await ended(job.status);
    else await process.fail(`pid ${id} is not a child of this shell`, 127);
  }
  return process.status;
}

async function kill(process: Process, shell: Shell): Promise<void> {
  const ids = [...process.args];
  const option = ids[0]?.startsWith("-") ? ids.shift()?.slice(1) : undefined;
  const [, signal] = signalOf((option === "s" ? ids.shift() : option) ?? "TERM");
  await process.forEach(ids, async (id) => {
    const job = jobOf(shell, id);
    if (!job?.isRunning) throw new Failure(`(${id}) - No such process`);
    if (signal !== 0) job.kill.abort(new Killed(signal));
  });
}

const succeed: Builtin = async () => 0;

export const BUILTINS = new Map<string, Builtin>([
  ...[...DECLARATIONS.keys()].map((name): [string, Builtin] => [name, declare]),
  ...UNSIMULATED.map((name): [string, Builtin] => [name, () => Promise.reject(unsupported(name))]),
  ...Object.entries<Builtin>({
    ":": succeed,
    true: succeed,
    false: async () => 1,
    // A script expands no aliases, and nothing here is hashed or hung up.
    alias: succeed,
    unalias: succeed,
    disown: succeed,
    async hash(process) {
      for (const name of new Options(process, "r").operands)
        if (!(await process.findCommand(name))) await process.fail(`${name}: not found`);
    },
    echo,
    printf,
    test,
    "[": test,
    read,
    mapfile,
    readarray: mapfile,
    unset,
    set,
    shopt,
    cd,
    source,
    ".": source,
    pushd: directoryStack,
    popd: directoryStack,
    dirs: directoryStack,
    exit: leave,
    return: leave,
    break: leaveLoop,
    continue: leaveLoop,
    type: describeCommands,
    getopts,
    trap,
    wait,
    kill,
    eval: (process, shell) => shell.interpreter.runText(shell, join(withoutDashes(process.args), " "), shell.line),
    let: async ({ args }, shell) => (args.map((text) => shell.arithmetic(text)).at(-1) ? 0 : 1),
    pwd: async (process, shell) =>
      process.print(`${new Options(process, "L P").has("P") ? await process.files.real(".") : shell.directory}\n`),
    async shift(process, shell) {
      const count = numberArgument(process, 1);
      if (count < 0 || count > shell.positional.length) return 1;
      process.meter.charge(shell.positional.length);
      shell.positional = shell.positional.slice(count);
      return 0;
    },
    async umask(process) {
      if (!/^(0?022)?$/.test(process.args.join(" "))) throw unsupported("a umask other than 022");
      if (process.args.length === 0) await process.print("0022\n");
    },
  }),
]);

/** The last three are the interpreter's own. */
export const isBuiltin = (name: string): boolean => BUILTINS.has(name) || /^(command|builtin|exec)$/.test(name);
