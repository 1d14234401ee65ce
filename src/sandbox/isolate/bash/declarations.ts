// `declare` and its relatives, and `unset`.
import { Failure, unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { join } from "../system/text.ts";
import type { Item, Shell } from "./shell.ts";
import { quote } from "./syntax.ts";
import { NAME, type Variable } from "./variables.ts";

/** The arrays among a command's arguments, by name. Each stands in the arguments as `name=()`. */
export type Arrays = ReadonlyMap<string, Item[]>;

/** The attributes that each builtin implies. */
export const DECLARATIONS = new Map([
  ["declare", ""],
  ["typeset", ""],
  ["local", ""],
  ["export", "x"],
  ["readonly", "r"],
]);

const doubleQuote = (text: string): string =>
  /\p{Cc}/u.test(text) ? quote(text) : `"${text.replace(/["$`\\]/g, "\\$&")}"`;

export function valueText(variable: Variable): string {
  if (!variable.isArray) return doubleQuote(variable.get() ?? "");
  const items = variable
    .keys()
    .map((key) => `[${quote(key) === key ? key : doubleQuote(key)}]=${doubleQuote(variable.get(key) ?? "")}`);
  return `(${join(items, " ")}${variable.is("A") && items.length > 0 ? " " : ""})`;
}

function describe(name: string, variable: Variable): string {
  const letters = ["a", "A", "i", "n", "r", "x", "l", "u"].filter((letter) => variable.is(letter)).join("");
  const value = variable.isArray || variable.size > 0 ? `=${valueText(variable)}` : "";
  return `declare -${letters || "-"} ${name}${value}\n`;
}

async function list(process: Process, shell: Shell, names: string[], attributes: string): Promise<void> {
  const matching = (name: string): boolean =>
    Array.from(attributes).every((letter) => shell.variables.findExactly(name)?.is(letter));
  for (const name of names.length > 0 ? names : shell.variables.names().filter(matching)) {
    const variable = shell.variables.findExactly(name);
    await (variable ? process.print(describe(name, variable)) : process.fail(`${name}: not found`));
  }
}

export async function declare(process: Process, shell: Shell, arrays: Arrays): Promise<number | void> {
  const builtin = process.name;
  const operands = [...process.args];
  let [added, removed] = [DECLARATIONS.get(builtin) ?? "", ""];
  const makesLocals = added === "";
  while (/^[-+]./.test(operands[0] ?? "")) {
    const option = operands.shift() ?? "";
    if (option === "--") break;
    if (!/^[-+][aAilnruxgpFf]+$/.test(option)) throw unsupported(`${builtin} ${option}`);
    if (option.startsWith("-")) added += option.slice(1);
    else removed += option.slice(1);
  }
  if (/[fF]/.test(added)) {
    const known = operands.filter((name) => shell.functions.has(name));
    if (builtin === "export") for (const name of known) shell.exportedFunctions.add(name);
    else if (!/^[fF]$/.test(added) || operands.length === 0) throw unsupported(`${builtin} -${added}`);
    else for (const name of known) await process.print(`${added === "F" ? name : shell.textOfFunction(name)}\n`);
    return known.length === operands.length ? 0 : 1;
  }
  if (builtin === "export" && added.includes("n")) [added, removed] = ["", "x"];
  if (builtin === "local" && shell.frame.functionNames.length === 0)
    throw new Failure("can only be used in a function");
  if (operands.length === 0 && (added === "" || builtin === "local")) throw unsupported(`${builtin} without names`);
  if (operands.length === 0 || (added.includes("p") && makesLocals))
    return list(process, shell, operands, added.replace("p", ""));

  const place = added.includes("g") ? "global" : makesLocals ? "local" : "visible";
  await process.forEach(operands, async (operand) => {
    const [, written = "", index, append, value] = /^(\w+)(?:\[(.*?)\])?(?:(\+?)=(.*))?$/s.exec(operand) ?? [];
    if (!NAME.test(written)) throw new Failure(`\`${operand}': not a valid identifier`);
    const name = /n/.test(added + removed) || place === "local" ? written : shell.variables.resolve(written);
    if (value !== undefined && shell.variables.findExactly(name)?.is("r"))
      throw new Failure(`${name}: readonly variable`);
    const variable = shell.variables.own(name, place);
    if (variable.is("a") && added.includes("A"))
      throw new Failure(`${name}: cannot convert indexed to associative array`);
    for (const letter of removed.replace(/[raA]/g, "")) variable.mark(letter, false);
    for (const letter of added.replace(/[rgp]/g, "")) variable.mark(letter);
    const items = arrays.get(written);
    if (items && value === "()") shell.assignArray(name, items, append === "+", variable);
    else if (variable.isArray && value?.startsWith("(")) throw unsupported("an array in quotes");
    else if (value !== undefined && (added.includes("n") || place === "global"))
      shell.store(variable, "0", value, append === "+");
    else if (value !== undefined) shell.assign(name, value, { index, append: append === "+" });
    if (added.includes("r")) variable.mark("r");
  });
}

export async function unset(process: Process, shell: Shell): Promise<void> {
  const { variables } = shell;
  const options = new Options(process, "f v n", { operandsEndOptions: true });
  for (const operand of options.operands) {
    await process.attempt(async () => {
      const [written, index] = await shell.parseTarget(operand);
      const name = options.has("n") ? written : variables.resolve(written);
      const variable = variables.findExactly(name);
      if (options.has("f") || (!variable && !options.has("v"))) shell.functions.delete(name);
      else if (index === undefined || variable?.is("r")) variables.unset(name);
      else if (shell.meansAll(name, index)) variables.own(name).clear();
      else variables.own(name).delete(shell.keyOf(name, index));
    });
  }
}
