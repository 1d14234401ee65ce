// Programs that find or run others, or wait.
import { LIMITS } from "../../../limits.ts";
import { sleep } from "../../../util/deadline.ts";
import { Failure, Killed, signalOf, SIGNALS, unsupported } from "../system/errors.ts";
import { unescape } from "../system/format.ts";
import { Options } from "../system/options.ts";
import type { Process, Program } from "../system/process.ts";
import { NO_INPUT } from "../system/streams.ts";
import { chomp, join, replaceEach } from "../system/text.ts";

const TIMED_OUT = 124;
/** GNU xargs starts another command after this many characters. */
const COMMAND_CHARS = 128 * 1024;

function durationMs(text: string): number {
  const [, number, unit = ""] = /^(\d+\.?\d*|\.\d+|inf(?:inity)?)([smhd]?)$/.exec(text) ?? [];
  if (number === undefined) throw new Failure(`invalid time interval '${text}'`);
  // No call lasts longer, and a timer that is too long fires at once.
  return Math.min(
    2 * LIMITS.jobMs,
    (number.startsWith("i") ? Infinity : Number(number)) * 1000 * ({ m: 60, h: 3600, d: 86_400 }[unit] ?? 1),
  );
}

async function timeout(process: Process): Promise<number> {
  process.failureStatus = 125;
  const options = new Options(process, "k|kill-after= s|signal= foreground", { operandsEndOptions: true });
  const [duration = "", ...command] = options.operands;
  const [, signal] = signalOf(options.get("s") ?? "TERM");
  const timedOut = signal === SIGNALS.KILL ? 128 + signal : TIMED_OUT;
  if (command.length === 0) throw new Failure("missing operand");
  const kill = new AbortController();
  const timer = setTimeout(() => kill.abort(new Killed(signal)), durationMs(duration) || durationMs("infinity"));
  try {
    const status = await process.spawn(command, { meter: process.meter.part(kill.signal) });
    return kill.signal.aborted ? timedOut : status;
  } catch (error) {
    if (error === kill.signal.reason) return timedOut;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** The arguments on each line of the input. */
async function* argumentLines(process: Process, options: Options): AsyncGenerator<string[]> {
  const { meter } = process;
  const delimiter = options.has("0") ? "\0" : unescape(options.get("d") ?? "", "format", meter);
  const word = options.has("I") ? /[^ \t].*/gs : /(?:[^\s'"\\]|\\.|'[^']*'|"[^"]*"|['"\\])+/gs;
  const unquote = ([token, escaped, single, double]: RegExpExecArray): string => {
    if (token === "\\") throw unsupported("xargs: a backslash at the end of a line");
    if (token.length === 1)
      throw new Failure(`unmatched quote ${token}; quotes are special to xargs unless you use the -0 option`);
    return escaped ?? single ?? double ?? "";
  };
  for await (const line of process.lines(process.stream(0), delimiter || "\n")) {
    meter.reserve(16 * line.length);
    if (options.has("L") && !delimiter && /\S[ \t]+\n/.test(line.slice(-200)))
      throw unsupported("xargs -L of a line that ends in a blank");
    yield delimiter
      ? [chomp(line, delimiter)]
      : Array.from(chomp(line).matchAll(word), ([text]) =>
          replaceEach(text, /\\(.)|'([^']*)'|"([^"]*)"|['"\\]/gs, meter, unquote),
        );
  }
}

async function xargs(process: Process): Promise<number> {
  // With -P the commands still run one after another, which is one of the orders that it allows.
  const options = new Options(
    process,
    "0|null d|delimiter= I= n|max-args= L= r|no-run-if-empty t|verbose P|max-procs=",
    { operandsEndOptions: true },
  );
  const command = options.operandsOr("echo");
  const placeholder = options.get("I");
  const [mostArgs = Infinity, mostLines = Infinity] = [options.count("n"), placeholder ? 1 : options.count("L")];
  let batch: string[] = [];
  let [chars, lines, hasRun] = [0, 0, false];
  const run = async (): Promise<void> => {
    const words = placeholder
      ? command.map((word) => join(word.split(placeholder), batch[0] ?? ""))
      : [...command, ...batch];
    [batch, chars, lines, hasRun] = [[], 0, 0, true];
    if (options.has("t")) await process.printError(`${join(words, " ")}\n`);
    const status = await process.spawn(words, process.redirected(0, NO_INPUT));
    // Other codes above 128 are taken for a command's own, and not for a signal's.
    const isMissing = status === 127 && !(await process.findCommand(words[0] ?? ""));
    const ending = isMissing ? status : { 126: 126, 255: 124, [128 + SIGNALS.PIPE]: 125 }[status];
    if (ending) throw new Failure(`${words[0]}: ended with status ${status}; aborting`, ending);
    if (status !== 0) process.status = 123;
  };
  for await (const args of argumentLines(process, options)) {
    for (const arg of args) {
      if (batch.length > 0 && chars + arg.length + 1 > COMMAND_CHARS - command.join(" ").length - 1) await run();
      chars += arg.length + 1;
      if (batch.push(arg) >= mostArgs) await run();
    }
    if (batch.length > 0 && args.length > 0 && ++lines >= mostLines) await run();
  }
  if (batch.length > 0 || !(hasRun || placeholder || options.has("r"))) await run();
  return process.status;
}

async function env(process: Process): Promise<number> {
  const options = new Options(process, "i|ignore-environment u|unset=", { operandsEndOptions: true });
  const { operands } = options;
  const isBare = operands[0] === "-" && operands.shift();
  const environment = new Map(isBare || options.has("i") ? [] : process.setting.environment);
  for (const name of options.all("u")) environment.delete(name);
  for (let at; (at = operands[0]?.indexOf("=") ?? -1) > 0;) {
    const assignment = operands.shift() ?? "";
    environment.set(assignment.slice(0, at), assignment.slice(at + 1));
  }
  if (operands.length > 0) return process.spawn(operands, { environment });
  for (const [name, value] of environment) await process.print(`${name}=${value}\n`);
  return 0;
}

export const RUNNING_PROGRAMS: Record<string, Program> = {
  timeout,
  xargs,
  env,
  nohup: (process) => process.spawn(process.args),
  sleep: (process) => process.forEach(process.args, (duration) => sleep(durationMs(duration), process.meter.signal)),
  which: (process) =>
    process.forEach(new Options(process, "").operands, async (name) => {
      const path = await process.findCommand(name);
      if (path) await process.print(`${path}\n`);
      else process.status = 1;
    }),
  async printenv(process) {
    const { operands } = new Options(process, "");
    if (operands.length === 0) return env(process);
    const values = operands.flatMap((name) => process.setting.environment.get(name) ?? []);
    for (const value of values) await process.print(`${value}\n`);
    return values.length === operands.length ? 0 : 1;
  },
};
