import { Failure } from "../../system/errors.ts";
import { Options } from "../../system/options.ts";
import type { Process } from "../../system/process.ts";
import { chomp, concat } from "../../system/text.ts";
import { JqEvaluator, type Scope } from "./evaluator.ts";
import { parseJson } from "./functions.ts";
import { JsonReader } from "./json.ts";
import { LIBRARY } from "./library.ts";
import { JqParser } from "./parser.ts";
import { isTrue, JqError, type Json, Values } from "./values.ts";

const OPTIONS = `r|raw-output j|join-output c|compact-output n|null-input s|slurp R|raw-input e|exit-status S|sort-keys
  a|ascii-output M|monochrome-output f|from-file tab indent= args jsonargs unbuffered`;
const BINDING = /^--(arg|argjson|slurpfile|rawfile)$/;
const USAGE_ERROR = 2;
const RUNTIME_ERROR = 5;

let library: Scope | undefined;

/** Each function of the library sees all of them. */
function libraryScope(process: Process): Scope | undefined {
  if (library) return library;
  const meanings: { scope?: Scope | undefined }[] = [];
  let scope: Scope | undefined;
  for (let filter = new JqParser(LIBRARY, process.meter).program(); filter.type === "define"; filter = filter.body) {
    const meaning = { definition: filter.definition, scope };
    scope = { name: filter.definition.name, meaning, outer: scope };
    meanings.push(meaning);
  }
  for (const meaning of meanings) meaning.scope = scope;
  return (library = scope);
}

async function* readInputs(
  process: Process,
  paths: string[],
  isRaw: boolean,
  isWhole: boolean,
): AsyncGenerator<Json, undefined> {
  const { meter } = process;
  for (const path of paths.length > 0 ? paths : ["-"]) {
    const input = await process.open(path);
    if (isRaw && !isWhole) {
      for await (const line of process.lines(input)) yield chomp(line).toWellFormed();
      continue;
    }
    const text = await input.readAll(meter);
    meter.hold(text.length);
    if (isRaw) yield text.toWellFormed();
    else for (let reader = new JsonReader(text, meter), value; (value = reader.next()) !== undefined;) yield value;
    meter.hold(-text.length);
  }
}

function slurp(inputs: AsyncIterable<Json>, values: Values): Promise<Json[]> {
  return values.meter.during(async (held) => {
    const all: Json[] = [];
    for await (const value of inputs) {
      await held.step(50);
      held.hold(values.sizeOf(value));
      all.push(value);
    }
    return all;
  });
}

async function* slurped(inputs: AsyncIterable<Json>, isRaw: boolean, values: Values): AsyncGenerator<Json, undefined> {
  const all = await slurp(inputs, values);
  yield isRaw ? all.reduce<string>((text, next) => concat(text, values.text(next), values.meter), "") : all;
}

/** The value of `--arg` or one of its relatives. */
async function boundValue(option: string, text: string, process: Process, values: Values): Promise<Json> {
  if (option === "--arg") return text;
  if (option === "--argjson") return parseJson(text, values);
  return option === "--rawfile" ? process.files.read(text) : slurp(readInputs(process, [text], false, true), values);
}

async function run(process: Process, values: Values): Promise<void> {
  const named = new Map<string, Json>();
  const args = [...process.args];
  for (let at; (at = args.findIndex((arg) => BINDING.test(arg))) >= 0;) {
    const [kind = "", name = "", text] = args.splice(at, 3);
    if (text === undefined) throw new Failure(`${kind} takes two parameters`);
    const value = await boundValue(kind, text, process, values);
    values.meter.hold(values.sizeOf(value));
    named.set(name, value);
  }
  const options = new Options({ name: process.name, args }, OPTIONS);
  const [program = ".", ...operands] = options.operands;
  const texts = options.has("args", "jsonargs") ? operands.splice(0) : [];
  const positional = options.has("jsonargs") ? texts.map((text) => parseJson(text, values)) : texts;
  const builtIn = {
    ENV: new Map(process.setting.environment),
    ARGS: new Map<string, Json>(Object.entries({ positional, named })),
  };
  const variables = new Map<string, Json>([...Object.entries(builtIn), ...named]);
  const scope = variables
    .entries()
    .reduce((outer, [name, value]): Scope => ({ name: `$${name}`, meaning: { value }, outer }), libraryScope(process));
  const filter = new JqParser(
    `def env: $ENV; ${(options.has("f") ? await process.files.read(program) : program) || "."}`,
    process.meter,
  ).program();

  const read = readInputs(process, operands, options.has("R"), options.has("s"));
  const inputs = options.has("s") ? slurped(read, options.has("R"), values) : read;
  const evaluator = new JqEvaluator(values, process, () => inputs.next().then(({ value }) => value));
  const layout = options.last("c", "tab", "indent");
  const indent = layout === "c" ? "" : layout === "tab" ? "\t" : " ".repeat(Math.min(7, options.count("indent") ?? 2));
  const style = { indent, sortKeys: options.has("S"), ascii: options.has("a") };
  const isRaw = options.has("r", "j") && !options.has("a");

  for await (const input of options.has("n") ? [null] : inputs) {
    process.status = options.has("e") ? 4 : 0;
    const print = ({ value }: { value: Json }): Promise<void> => {
      if (options.has("e")) process.status = isTrue(value) ? 0 : 1;
      return process.print(
        (isRaw && typeof value === "string" ? value : values.stringify(value, style)) + (options.has("j") ? "" : "\n"),
      );
    };
    await evaluator
      .holding(input, -Infinity, () => evaluator.run(filter, { value: input }, scope, print))
      .catch((error: unknown) => {
        if (!(error instanceof JqError)) throw error;
        return process.fail(`error: ${values.text(error.value)}`, RUNTIME_ERROR);
      });
  }
}

export async function jq(process: Process): Promise<void> {
  process.failureStatus = USAGE_ERROR;
  const values = new Values(process);
  await run(process, values).catch((error: unknown) => {
    throw error instanceof JqError ? new Failure(`error: ${values.text(error.value)}`) : error;
  });
}
