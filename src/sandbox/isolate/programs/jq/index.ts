import { Failure } from "../../system/errors.ts";
import { Options } from "../../system/options.ts";
import type { Process } from "../../system/process.ts";
import { chomp, join } from "../../system/text.ts";
import { JqEvaluator, type Scope } from "./evaluator.ts";
import { callFor, FUNCTIONS } from "./functions.ts";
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

async function slurp(inputs: AsyncIterable<Json>, values: Values): Promise<Json[]> {
  const held = values.meter.part();
  const all: Json[] = [];
  try {
    for await (const value of inputs) {
      await values.meter.step(50);
      held.hold(values.sizeOf(value));
      all.push(value);
    }
    return all;
  } finally {
    held.close();
  }
}

async function run(process: Process, values: Values): Promise<void> {
  const parse = (text: string): Json =>
    FUNCTIONS.get("fromjson/0")?.(callFor(values, process), text, null, null) ?? null;
  const named = new Map<string, Json>();
  const args = [...process.args];
  for (let at; (at = args.findIndex((arg) => BINDING.test(arg))) >= 0;) {
    const [kind, name = "", text] = args.splice(at, 3);
    if (text === undefined) throw new Failure(`${kind} takes two parameters`);
    const value =
      kind === "--arg"
        ? text
        : kind === "--argjson"
          ? parse(text)
          : kind === "--rawfile"
            ? await process.files.read(text)
            : await slurp(readInputs(process, [text], false, true), values);
    values.meter.hold(values.sizeOf(value));
    named.set(name, value);
  }
  const options = new Options({ name: process.name, args }, OPTIONS);
  const [program = ".", ...operands] = options.operands;
  const positional = options.has("jsonargs")
    ? operands.splice(0).map(parse)
    : options.has("args")
      ? operands.splice(0)
      : [];
  const environment = new Map(process.setting.environment);
  const variables = new Map([
    ["ENV", environment],
    [
      "ARGS",
      new Map<string, Json>([
        ["positional", positional],
        ["named", named],
      ]),
    ],
    ...named,
  ]);
  const scope = variables
    .entries()
    .reduce((outer, [name, value]): Scope => ({ name: `$${name}`, meaning: { value }, outer }), libraryScope(process));
  const filter = new JqParser(
    `def env: $ENV; ${(options.has("f") ? await process.files.read(program) : program) || "."}`,
    process.meter,
  ).program();

  const read = readInputs(process, operands, options.has("R"), options.has("s"));
  const inputs = !options.has("s")
    ? read
    : (async function* (): AsyncGenerator<Json, undefined> {
        const all = await slurp(read, values);
        yield options.has("R")
          ? join(
              all.map((text) => values.text(text)),
              "",
            )
          : all;
      })();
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
  const values = new Values(process.meter);
  await run(process, values).catch((error: unknown) => {
    throw error instanceof JqError ? new Failure(`error: ${values.text(error.value)}`) : error;
  });
}
