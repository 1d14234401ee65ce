import type {
  AndOr,
  Assignment,
  Case,
  Command,
  CompoundList,
  Function as FunctionNode,
  ParsedScript,
  Pipeline,
  PipelineNode,
  Statement,
} from "unbash";
import { Failure, Killed, SIGNALS, unsupported } from "../system/errors.ts";
import { checkDepth, COST } from "../system/meter.ts";
import { matchesGlob } from "../system/patterns.ts";
import { Process } from "../system/process.ts";
import { NO_INPUT, Pipe } from "../system/streams.ts";
import { join } from "../system/text.ts";
import { BUILTINS, describeCommands, isBuiltin } from "./builtins.ts";
import { holds } from "./conditions.ts";
import { type Arrays, DECLARATIONS } from "./declarations.ts";
import { Expansion } from "./expansion.ts";
import { redirect } from "./redirections.ts";
import { Fatal, type Interpreter, type Item, type Job, Jump, type Shell } from "./shell.ts";
import { parseScript, parseWord, quoteIfNeeded, syntaxProblem, textOf } from "./syntax.ts";

const FIRST_JOB_ID = 1000;
const SYNTAX_ERROR = 2;

export const interpreter: Interpreter = {
  runScript,
  live,
  runText: (shell, source, firstLine = 1) =>
    Expansion.during(shell, ({ meter }) => runScript(shell, { ...parseScript(source, meter), source }, firstLine)),
  expandText: (shell, text) => Expansion.during(shell, (expansion) => expansion.text(parseWord(text, expansion.meter))),
};

async function runScript(
  shell: Shell,
  script: ParsedScript | undefined,
  firstLine = shell.frame.firstLine,
): Promise<number> {
  const problem = syntaxProblem(script);
  if (problem !== undefined || !script) {
    // Bash would have run the lines before it.
    const consequence = shell.frame.depth === 0 ? ", so no line of the script was run" : "";
    await shell.warn(`syntax error: ${problem?.replace(/^unterminated/, "unexpected EOF in a")}${consequence}`);
    return SYNTAX_ERROR;
  }
  const { frame } = shell;
  const source = script.source ?? frame.source;
  checkDepth(frame.depth);
  shell.frame = { ...frame, source, firstLine, depth: frame.depth + 1 };
  try {
    let status = 0;
    let resumeAt = 0;
    for (const statement of script.commands) {
      if (statement.pos < resumeAt) continue;
      try {
        status = await runStatement(shell, statement);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        // After a failed expansion, bash drops the rest of the line.
        await shell.warn(error.message);
        status = await settle(shell, 1);
        resumeAt = source.indexOf("\n", statement.end) + 1 || Infinity;
      }
    }
    return status;
  } finally {
    shell.frame = frame;
  }
}

/** The exit code of a shell that `error` ends. */
async function statusAfter(shell: Shell, error: unknown): Promise<number> {
  if (error instanceof Jump) return error.count;
  if (error instanceof Killed) {
    const isTrapped = [...shell.traps.keys()].some((name) => name !== "ERR") && error.status !== 128 + SIGNALS.KILL;
    if (isTrapped && shell.meter.signal.aborted) throw unsupported("a signal to a shell that has a trap");
    return error.status;
  }
  if (!(error instanceof Failure || error instanceof Fatal)) throw error;
  await shell.warn(error.message);
  return 1;
}

function live(shell: Shell, work: () => Promise<number>): Promise<number> {
  const life = async (): Promise<number> => {
    const status = await work().catch((error: unknown) => statusAfter(shell, error));
    const onExit = shell.traps.get("EXIT");
    if (!onExit || shell.meter.signal.aborted) return status;
    shell.status = shell.statusBeforeTrap = status;
    return interpreter.runText(shell, onExit).then(
      () => status,
      (error: unknown) => statusAfter(shell, error),
    );
  };
  return shell.meter
    .asProcess(life)
    .catch((error: unknown) => statusAfter(shell, error))
    .finally(() => {
      for (const close of shell.atExit) close();
    });
}

/** Notes a command's exit code, and acts on a failure that nothing tests. */
async function settle(shell: Shell, status: number, pipeStatus = [status]): Promise<number> {
  [shell.status, shell.pipeStatus] = [status, pipeStatus];
  if (status === 0 || shell.isTested) return status;
  const onError = shell.traps.get("ERR");
  if (onError && (shell.frame.functionNames.length === 0 || shell.options.has("errtrace"))) {
    shell.statusBeforeTrap = status;
    await tested(shell, () => interpreter.runText(shell, onError, shell.line));
    [shell.status, shell.statusBeforeTrap] = [status, undefined];
  }
  if (shell.options.has("errexit")) throw new Jump("exit", status);
  return status;
}

async function tested(shell: Shell, work: () => Promise<number>): Promise<number> {
  const { isTested } = shell;
  shell.isTested = true;
  try {
    return await work();
  } finally {
    shell.isTested = isTested;
  }
}

async function runStatement(shell: Shell, { command, background }: Statement): Promise<number> {
  if (!background) return (shell.status = await run(shell, command));
  const kill = new AbortController();
  const child = shell.fork({ isConcurrent: true, kill: kill.signal });
  child.point(0, NO_INPUT);
  const job: Job = {
    kill,
    isRunning: true,
    status: live(child, () => run(child, command)).finally(() => (job.isRunning = false)),
  };
  shell.meter.hold(1024);
  shell.lastJob = (shell.lastJob ?? FIRST_JOB_ID) + 1;
  shell.jobs.set(shell.lastJob, job);
  shell.detach(job.status);
  // Short jobs end before more of them start.
  await shell.meter.step(20 * COST.process);
  return (shell.status = 0);
}

async function runList(shell: Shell, { commands }: CompoundList): Promise<number> {
  let status = 0;
  for (const statement of commands) status = await runStatement(shell, statement);
  return status;
}

async function run(shell: Shell, node: PipelineNode | AndOr | CompoundList): Promise<number> {
  shell.position = node.pos;
  const expand = <T>(work: (expansion: Expansion) => Promise<T>): Promise<T> => Expansion.during(shell, work);
  const passes = async (list: CompoundList): Promise<boolean> =>
    (await tested(shell, () => runList(shell, list))) === 0;
  switch (node.type) {
    case "Command": {
      const status = await expand((expansion) => runCommand(node, expansion));
      shell.position = node.pos;
      return settle(shell, status);
    }
    case "Pipeline":
      return runPipeline(shell, node);
    case "AndOr":
      return runAndOr(shell, node);
    case "CompoundList":
      return runList(shell, node);
    case "BraceGroup":
      return runList(shell, node.body);
    case "Subshell": {
      const child = shell.fork();
      return settle(shell, await live(child, () => runList(child, node.body)));
    }
    case "Redirected": {
      let hasRun = false;
      const status = await expand((expansion) =>
        redirect(node.redirects, expansion, () => ((hasRun = true), run(shell, node.command))),
      );
      return hasRun ? status : settle(shell, status);
    }
    case "If":
      for (const { clause, then } of [node, ...node.elif]) if (await passes(clause)) return runList(shell, then);
      return node.else ? runList(shell, node.else) : 0;
    case "While":
      return loop(shell, node.body, async () => (await passes(node.clause)) === (node.kind === "while"));
    case "For":
      return expand(async (expansion) => {
        const words = (node.wordlist ? await expansion.fields(node.wordlist) : shell.positional).values();
        if (shell.variables.findExactly(node.name.text)?.is("n"))
          throw unsupported("a reference as the variable of a loop");
        return loop(shell, node.body, async () => {
          const { value } = words.next();
          if (value !== undefined) shell.assign(node.name.text, value);
          return value !== undefined;
        });
      });
    case "ArithmeticFor": {
      const [first, test, update] = [textOf(node.initialize), textOf(node.test) || "1", textOf(node.update)];
      return loop(shell, node.body, (round) =>
        expand(async (expansion) => {
          await expansion.arithmetic(round === 0 ? first : update);
          return (await expansion.arithmetic(test)) !== 0n;
        }),
      );
    }
    case "Case":
      return expand((expansion) => runCase(node, expansion));
    case "TestCommand":
      return decide(shell, SYNTAX_ERROR, (expansion) => holds(node.expression, expansion));
    case "ArithmeticCommand":
      return decide(shell, 1, async (expansion) => (await expansion.arithmetic(node.body)) !== 0n);
    case "Function":
      return define(shell, node);
    case "Select":
    case "Coproc":
      throw unsupported(node.type.toLowerCase());
  }
}

async function decide(
  shell: Shell,
  failureStatus: number,
  condition: (expansion: Expansion) => Promise<boolean>,
): Promise<number> {
  const status = await Expansion.during(shell, condition).then(
    (isTrue) => (isTrue ? 0 : 1),
    async (error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      await shell.warn(error.message);
      return failureStatus;
    },
  );
  return settle(shell, status);
}

function define(shell: Shell, node: FunctionNode): number {
  const { source, firstLine, file } = shell.frame;
  const { functions, meter } = shell;
  meter.charge(functions.size + source.length / 16);
  // A function keeps the whole text that it was defined in.
  const isKept = functions.values().some((other) => other.source === source);
  const bytes = 32 * (node.end - node.pos) + (isKept ? 0 : source.length);
  meter.hold(Math.max(0, bytes - (functions.get(node.name.value)?.bytes ?? 0)));
  functions.set(node.name.value, { node, source, firstLine, file, bytes });
  return 0;
}

async function runAndOr(shell: Shell, { commands, operators }: AndOr): Promise<number> {
  let status = 0;
  for (const [index, command] of commands.entries()) {
    if (index > 0 && (operators[index - 1] === "&&") !== (status === 0)) continue;
    const work = (): Promise<number> => run(shell, command);
    shell.status = status = await (index === commands.length - 1 ? work() : tested(shell, work));
  }
  return status;
}

async function loop(shell: Shell, body: CompoundList, goesOn: (round: number) => Promise<boolean>): Promise<number> {
  let status = 0;
  shell.loops++;
  try {
    for (let round = 0; ; round++) {
      try {
        await shell.meter.step(COST.line);
        if (!(await goesOn(round))) return status;
        status = await runList(shell, body);
      } catch (error) {
        if (!(error instanceof Jump) || error.kind === "exit" || error.kind === "return" || --error.count > 0)
          throw error;
        shell.status = status = 0;
        if (error.kind === "break") return status;
      }
    }
  } finally {
    shell.loops--;
  }
}

async function runCase({ word, items }: Case, expansion: Expansion): Promise<number> {
  const { shell, regexes } = expansion;
  const text = await expansion.text(word);
  let [status, isMatch] = [0, false];
  for (const { pattern, body, terminator } of items) {
    for (const choice of pattern)
      isMatch ||= matchesGlob(regexes, await expansion.pattern(choice), text, shell.options.has("nocasematch"));
    if (!isMatch) continue;
    status = await runList(shell, body);
    if (terminator !== ";&" && terminator !== ";;&") break;
    isMatch = terminator === ";&";
  }
  return status;
}

async function runPipeline(shell: Shell, node: Pipeline): Promise<number> {
  const isNegated = node.prefixes.filter(({ type }) => type === "Negation").length % 2 === 1;
  const startedAt = Date.now();
  const status = await (isNegated ? tested(shell, () => runStages(shell, node)) : runStages(shell, node));
  if (node.prefixes.some(({ type }) => type === "Time")) {
    const seconds = (Date.now() - startedAt) / 1000;
    await shell.descriptors
      .get(2)
      ?.write(`\nreal\t${Math.floor(seconds / 60)}m${(seconds % 60).toFixed(3)}s\n`, shell.meter);
  }
  return isNegated ? Number(status === 0) : status;
}

async function runStages(shell: Shell, { commands, operators }: Pipeline): Promise<number> {
  if (commands.length < 2) return commands[0] ? run(shell, commands[0]) : 0;
  const pipes = operators.map(() => new Pipe());
  const { descriptors } = shell;
  const stages = commands.map(async (command, index) => {
    const [input, output] = [pipes[index - 1], pipes[index]];
    const sharesShell = shell.options.has("lastpipe");
    const stage = sharesShell && !output ? shell : shell.fork({ isConcurrent: sharesShell });
    if (input) stage.point(0, input.reader);
    if (output) {
      stage.point(1, output.writer);
      if (operators[index] === "|&") stage.point(2, output.writer);
      stage.background = new Set();
    }
    try {
      // A simple command's failure is for the whole pipeline to act on.
      const work = (): Promise<number> =>
        command.type === "Command"
          ? Expansion.during(stage, (expansion) => runCommand(command, expansion))
          : run(stage, command);
      stage.position = command.pos;
      const status = await (stage === shell ? work() : live(stage, work));
      if (output) await stage.backgroundEnded();
      return status;
    } catch (error) {
      // The other stages must not take a refusal for the end of their input.
      if (stage !== shell && !shell.meter.signal.aborted) shell.system.abort(error);
      throw error;
    } finally {
      stage.descriptors = descriptors;
      input?.closeReader();
      output?.closeWriter();
    }
  });
  await Promise.allSettled(stages);
  const statuses = await Promise.all(stages);
  const status = shell.options.has("pipefail") ? statuses.findLast((other) => other !== 0) : statuses.at(-1);
  return settle(shell, status ?? 0, statuses);
}

async function assign(
  { name, index, value, append = false }: Assignment,
  expansion: Expansion,
  isTemporary: boolean,
): Promise<void> {
  const { shell } = expansion;
  if (value.type === "ArrayValue" && index) throw new Failure(`${name}: cannot assign list to array member`);
  if (value.type === "ArrayValue") return shell.assignArray(name, await expansion.items(value.elements), append);
  const text = await expansion.assigned(value);
  await trace(shell, [text], `${name}=`);
  if (isTemporary && !shell.variables.find(name)?.is("r")) {
    const old = shell.get(name) ?? "";
    shell.variables.own(name, "innermost").mark("x");
    return shell.assign(name, append ? old + text : text);
  }
  shell.assign(name, text, { index: index && (await expansion.text(index)), append });
}

async function trace(shell: Shell, words: readonly string[], start = ""): Promise<void> {
  if (!shell.options.has("xtrace")) return;
  const shown = words.map(quoteIfNeeded);
  await shell.descriptors.get(2)?.write(`+ ${start}${join(shown, " ")}\n`, shell.meter);
}

async function runCommand(node: Command, expansion: Expansion): Promise<number> {
  const { shell } = expansion;
  const words = await expansion.fields(node.name ? [node.name] : []);
  const arrays = new Map<string, Item[]>();
  for (const arg of node.args) {
    if (arg.type === "Word") await expansion.fields([arg], words);
    else if (!DECLARATIONS.has(words[0] ?? "") && arg.value.type === "ArrayValue") words.push(arg.text);
    else {
      const target = `${arg.name}${arg.index ? `[${await expansion.text(arg.index)}]` : ""}${arg.append ? "+" : ""}`;
      if (arg.value.type === "ArrayValue") arrays.set(arg.name, await expansion.items(arg.value.elements));
      words.push(`${target}=${arg.value.type === "Word" ? await expansion.assigned(arg.value) : "()"}`);
    }
  }
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const isTemporary = words.length > 0 && assignments.length > 0;
  const work = async (): Promise<number> => {
    for (const assignment of assignments) await assign(assignment, expansion, isTemporary);
    if (words.length > 0) await trace(shell, words);
    const invocation = async (): Promise<number> =>
      words.length > 0 ? invoke(words, expansion, arrays) : (expansion.status ?? 0);
    return redirect(node.redirects, expansion, invocation, words.length === 1 && words[0] === "exec");
  };
  const status = await (isTemporary ? shell.variables.inScope(false, work) : work());
  shell.lastArgument = words.at(-1) ?? "";
  return status;
}

async function invoke(
  words: readonly string[],
  expansion: Expansion,
  arrays: Arrays,
  skipsFunctions = false,
): Promise<number> {
  const { shell, meter } = expansion;
  const [name, ...args] = words;
  if (name === undefined) return 0;
  await meter.step(COST.command / 2 + 4 * words.length);
  const definition = skipsFunctions ? undefined : shell.functions.get(name);
  if (definition) {
    const { node, source, firstLine, file } = definition;
    const frame = { source, firstLine, file, functionNames: [name, ...shell.frame.functionNames] };
    return shell.variables.inScope(true, () => shell.call(frame, args, () => run(shell, node.body)));
  }
  const builtin = name === "command" && /^-[vV]/.test(args[0] ?? "") ? describeCommands : BUILTINS.get(name);
  if (builtin) return new Process(words, shell.setting(meter)).run((process) => builtin(process, shell, arrays));
  if (isBuiltin(name) && name !== "builtin" && args[0]?.startsWith("-")) throw unsupported(`${name} ${args[0]}`);
  if (name === "builtin" && args[0] !== undefined && !isBuiltin(args[0]))
    throw new Failure(`builtin: ${args[0]}: not a shell builtin`);
  if (name === "command" || name === "builtin") return invoke(args, expansion, arrays, true);
  if (name !== "exec") return shell.launch(words, meter);
  if (args.length === 0) return 0;
  shell.traps.clear();
  throw new Jump("exit", await shell.launch(args, meter));
}
