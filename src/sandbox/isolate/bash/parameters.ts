import type {
  ParameterDefaultOperation,
  ParameterExpansionPart,
  ParameterOperation,
  ParameterSliceOperation,
  Word,
} from "unbash";
import { Failure, unsupported } from "../system/errors.ts";
import { unescape } from "../system/format.ts";
import type { Meter } from "../system/meter.ts";
import type { Regexes } from "../system/regex.ts";
import { countChars, isByteLocale, join, replaceEach, requireAscii, sliceChars, upperCase } from "../system/text.ts";
import { joinPieces, patternOf, type Piece } from "./fields.ts";
import { Fatal, type Shell } from "./shell.ts";
import { singleQuote } from "./syntax.ts";
import { removeMatch, replaceMatch } from "./trimming.ts";

/** How a parameter's operands are expanded. */
export interface Operands {
  readonly shell: Shell;
  readonly meter: Meter;
  readonly regexes: Regexes;
  pieces(word: Word, quoted?: boolean): Promise<Piece[]>;
  text(word: Word): Promise<string>;
}

type Parameter = Pick<ParameterExpansionPart, "text" | "parameter"> &
  Partial<Pick<ParameterExpansionPart, "prefix" | "index" | "operation">>;

interface Found {
  name: string;
  index: string | undefined;
  /** None if it is unset. */
  values: readonly string[];
  /** For all the elements of an array, or all arguments. */
  list?: "@" | "*" | undefined;
}

const listOf = (text: string | undefined): Found["list"] => (text === "@" || text === "*" ? text : undefined);

/** `isKey` says that an index of `@` or `*` came from an expansion, and so names one element. */
function lookUp(shell: Shell, name: string, index: string | undefined, isKey = false): Found {
  if (listOf(name)) return { name, index, values: shell.positional, list: listOf(name) };
  if (listOf(index) && !isKey) return { name, index, values: shell.find(name)?.values() ?? [], list: listOf(index) };
  const key = index === undefined ? undefined : shell.keyOf(name, index);
  const value = key === undefined ? shell.get(name) : shell.find(name)?.get(key);
  return { name, index: key, values: value === undefined ? [] : [value] };
}

function lookUpIndirectly(
  shell: Shell,
  name: string,
  index: string | undefined,
  operation: ParameterOperation | undefined,
): Found {
  if (operation?.type === "Names") {
    const values = shell.variables.names().filter((other) => other.startsWith(name) && shell.find(other)?.size);
    return { name, index, values, list: operation.operator };
  }
  if (listOf(index)) {
    if (operation) throw unsupported("an operator on the keys of an array");
    return { name, index, values: shell.find(name)?.keys() ?? [], list: listOf(index) };
  }
  if (shell.variables.findExactly(name)?.is("n")) return { name, index, values: [shell.variables.resolve(name)] };
  const [, target, targetIndex] =
    /^([A-Za-z_]\w*|\d+|[@*#?])(?:\[(.+)\])?$/s.exec(lookUp(shell, name, index).values[0] ?? "") ?? [];
  if (target === undefined) throw new Failure(`${name}: invalid indirect expansion`);
  if (/[$`'"]/.test(targetIndex ?? "")) throw unsupported(`the indirect subscript ${targetIndex}`);
  return lookUp(shell, target, targetIndex);
}

function piecesOf({ values, list }: Found, quoted: boolean, { shell, meter }: Operands): Piece[] {
  const kind = quoted ? "quoted" : "expanded";
  const joiner = list === "*" ? sliceChars(shell.separators, 0, 1) : " ";
  meter.charge(20 * values.length);
  if (!list || (list === "*" && quoted)) return [{ text: join(values, joiner), kind }];
  meter.reserve(100 * values.length);
  return values
    .flatMap((text): Piece[] => [
      { text: joiner, kind: "break" },
      { text, kind },
    ])
    .slice(1);
}

async function withDefault(
  found: Found,
  { operator, operand }: ParameterDefaultOperation,
  quoted: boolean,
  operands: Operands,
): Promise<Piece[]> {
  const { name, index, values } = found;
  const isMissing = values.length === 0 || (operator.startsWith(":") && values.length === 1 && values[0] === "");
  if (isMissing === operator.endsWith("+")) return piecesOf(found, quoted, operands);
  if (operator.endsWith("?"))
    throw new Fatal(`${name}: ${(await operands.text(operand)) || "parameter null or not set"}`);
  const pieces = await operands.pieces(operand, quoted);
  if (!operator.endsWith("="))
    return pieces.map((piece) => (piece.kind === "literal" ? { ...piece, kind: "expanded" } : piece));
  operands.shell.assign(name, joinPieces(pieces), { index });
  return piecesOf(lookUp(operands.shell, name, index, true), quoted, operands);
}

async function slice(
  { name, values, list }: Found,
  operation: ParameterSliceOperation,
  operands: Operands,
): Promise<string[]> {
  const { shell, meter } = operands;
  const number = async (word: Word): Promise<number> => Number(shell.arithmetic(await operands.text(word)));
  const offset = await number(operation.offset);
  const length = operation.length ? await number(operation.length) : Infinity;
  const negativeLength = new Failure(`${length}: substring expression < 0`);
  if (list) {
    if (length < 0) throw negativeLength;
    if (shell.find(name)?.attributes.includes("A")) throw unsupported("a slice of an associative array");
    const all = listOf(name) ? [shell.name, ...values] : values;
    const keys = listOf(name) ? [...all.keys()] : (shell.find(name)?.keys() ?? []).map(Number);
    const start = offset < 0 ? offset + (keys.at(-1) ?? 0) + 1 : offset;
    return start < 0 ? [] : all.filter((_, at) => (keys[at] ?? 0) >= start).slice(0, length);
  }
  const value = values[0] ?? "";
  meter.charge(value.length / 4);
  const size = countChars(value);
  const start = offset < 0 ? offset + size : offset;
  const end = length < 0 ? size + length : start + length;
  if (start < 0 || start > size) return [""];
  if (end < start) throw negativeLength;
  return [sliceChars(value, start, end)];
}

const firstUpper = (text: string): string => text.replace(/^./su, upperCase);

const CHANGES: Record<string, (value: string) => string> = {
  "^^": upperCase,
  "@U": upperCase,
  "^": firstUpper,
  "@u": firstUpper,
  ",,": (value) => value.toLowerCase(),
  "@L": (value) => value.toLowerCase(),
  ",": (value) => value.replace(/^./su, (char) => char.toLowerCase()),
  "@Q": singleQuote,
};

/** What the operation does to each value. */
async function changeOf(
  { text }: Parameter,
  operation: ParameterOperation,
  operands: Operands,
): Promise<(value: string) => string> {
  const { regexes, meter } = operands;
  if (operation.type === "Remove") {
    const pattern = patternOf(await operands.pieces(operation.operand));
    return (value) => removeMatch(value, operation.operator, pattern, regexes, meter);
  }
  if (operation.type === "Replace") {
    const pattern = patternOf(await operands.pieces(operation.pattern));
    const template = joinPieces(await operands.pieces(operation.replacement), (piece) =>
      piece.replace(/[\\&]/g, "\\$&"),
    );
    const ignoreCase = operands.shell.options.has("nocasematch");
    const by = (found: string): string =>
      replaceEach(template, /\\([\\&])|&/g, meter, ([, escaped]) => escaped ?? found);
    return (value) => replaceMatch(value, operation.operator, pattern, by, regexes, ignoreCase);
  }
  if (operation.type === "Unknown") throw new Failure(`${text}: bad substitution`);
  const name = operation.operator + ("operand" in operation ? (operation.operand?.text ?? "") : "");
  const change = name === "@E" ? (value: string) => unescape(value, "quotes", meter) : CHANGES[name];
  if (!change) throw unsupported(text);
  return change;
}

export async function expandParameter(part: Parameter, quoted: boolean, operands: Operands): Promise<Piece[]> {
  const { shell, meter } = operands;
  const { parameter, prefix, operation } = part;
  if (!/^([A-Za-z_]\w*|\d+|[-@*#?$!])$/.test(parameter) || (prefix === "#" && operation) || part.index?.text === "") {
    throw new Failure(`${part.text}: bad substitution`);
  }
  const index = part.index && (await operands.text(part.index));
  const isKey = !listOf(part.index?.text);
  if (prefix === "#" && !isKey)
    return [{ text: String(shell.find(parameter)?.size ?? 0), kind: quoted ? "quoted" : "expanded" }];
  const found =
    prefix === "!" ? lookUpIndirectly(shell, parameter, index, operation) : lookUp(shell, parameter, index, isKey);
  if (operation?.type === "Default") return withDefault(found, operation, quoted, operands);
  if (found.values.length === 0 && !found.list && shell.options.has("nounset"))
    throw new Fatal(`${found.name}: unbound variable`);
  if ((prefix === "#" || operation) && isByteLocale(shell.variables)) found.values.forEach(requireAscii);
  if (prefix === "#") {
    meter.charge((found.values[0]?.length ?? 0) / 4);
    const size = found.list ? found.values.length : countChars(found.values[0] ?? "");
    return piecesOf({ name: parameter, index, values: [String(size)] }, quoted, operands);
  }
  if (!operation || operation.type === "Names") return piecesOf(found, quoted, operands);
  if (operation.type === "Slice")
    return piecesOf({ ...found, values: await slice(found, operation, operands) }, quoted, operands);
  const change = await changeOf(part, operation, operands);
  const values: string[] = [];
  for (const value of found.values) {
    await meter.step(2 * value.length);
    values.push(meter.keep(change(value)));
  }
  return piecesOf({ ...found, values }, quoted, operands);
}
