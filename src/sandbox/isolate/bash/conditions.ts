import type { TestBinaryExpression, TestExpression } from "unbash";
// `test`, `[` and `[[`.
import type { Inode } from "../memory-disk.ts";
import { Failure, unsupported } from "../system/errors.ts";
import { checkDepth } from "../system/meter.ts";
import { fromPosix, matchesGlob } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import { escapeRegex } from "../system/regex.ts";
import { compareText } from "../system/text.ts";
import type { Expansion } from "./expansion.ts";
import { joinPieces } from "./fields.ts";
import type { Shell } from "./shell.ts";

const UNARY = /^-[a-hknoprstuvwxzGLNORS]$/;
const BINARY = /^(==?|!=|<|>|-(eq|ne|lt|le|gt|ge|nt|ot|ef))$/;

/** The simulated user is root, who may read and write anything. The disk has no special files. */
const FILE_TESTS: Record<string, (stat: Inode) => boolean> = {
  ...Object.fromEntries(Array.from("earwOG", (letter) => [letter, () => true])),
  ...Object.fromEntries(Array.from("bcpS", (letter) => [letter, () => false])),
  f: (stat) => stat.isFile,
  d: (stat) => stat.isFolder,
  s: (stat) => stat.isFolder || stat.size > 0,
  L: (stat) => stat.isLink,
  h: (stat) => stat.isLink,
  x: (stat) => stat.isFolder || (stat.mode & 0o111) > 0,
  u: (stat) => (stat.mode & 0o4000) > 0,
  g: (stat) => (stat.mode & 0o2000) > 0,
  k: (stat) => (stat.mode & 0o1000) > 0,
};

const COMPARISONS: Record<string, (a: bigint, b: bigint) => boolean> = {
  "-eq": (a, b) => a === b,
  "-ne": (a, b) => a !== b,
  "-lt": (a, b) => a < b,
  "-le": (a, b) => a <= b,
  "-gt": (a, b) => a > b,
  "-ge": (a, b) => a >= b,
};

async function unary(shell: Shell, operator: string, operand: string, isExpanded = false): Promise<boolean> {
  const letter = operator.charAt(1);
  if (letter === "z" || letter === "n") return (operand === "") === (letter === "z");
  if (letter === "t") return false;
  if (letter === "o") return shell.options.has(operand);
  if (letter === "v") {
    const [name, index] = await shell.parseTarget(operand, isExpanded);
    if (shell.meansAll(name, index)) return Boolean(shell.find(name)?.size);
    return (index === undefined ? shell.get(name) : shell.find(name)?.get(shell.keyOf(name, index))) !== undefined;
  }
  const test = FILE_TESTS[letter];
  if (!test) throw unsupported(`the test ${operator}`);
  if (shell.files.isDevice(operand)) return "earw".includes(letter) || letter === (/std|fd/.test(operand) ? "p" : "c");
  const stat = await shell.files.stat(operand, { follow: !"Lh".includes(letter) });
  return stat !== undefined && test(stat);
}

async function binary(
  shell: Shell,
  left: string,
  operator: string,
  right: string,
  toNumber: (text: string) => bigint,
): Promise<boolean> {
  const compare = COMPARISONS[operator];
  if (compare) return compare(toNumber(left), toNumber(right));
  if (operator === "<" || operator === ">") return compareText(left, right) === (operator === "<" ? -1 : 1);
  if (!operator.startsWith("-")) return (left === right) !== (operator === "!=");
  const { files } = shell;
  const [a, b] = [await files.stat(left), await files.stat(right)];
  if (operator === "-ef") return a !== undefined && (await files.real(left)) === (await files.real(right));
  const [newer, older] = operator === "-nt" ? [a, b] : [b, a];
  return (newer?.modifiedMs ?? -Infinity) > (older?.modifiedMs ?? -Infinity);
}

async function matches({ left, operator, right }: TestBinaryExpression, expansion: Expansion): Promise<boolean> {
  const { shell, regexes } = expansion;
  const text = await expansion.text(left);
  const ignoreCase = shell.options.has("nocasematch");
  if (/^(==?|!=)$/.test(operator))
    return matchesGlob(regexes, await expansion.pattern(right), text, ignoreCase) !== (operator === "!=");
  if (operator !== "=~")
    return binary(shell, text, operator, await expansion.text(right), (number) => shell.arithmetic(number));
  // Inside brackets, quoted characters are just characters.
  let source = "";
  for (const piece of await expansion.pieces(right)) {
    const inBrackets = /\[\^?\]?(\[:\w+:\]|[^\]])*$/.test(source.slice(-200).replace(/\\./gs, "x"));
    source += joinPieces([piece], inBrackets ? undefined : escapeRegex);
  }
  const regex = regexes.get("extended", source, (pattern) => fromPosix(pattern, true, "grep"), { ignoreCase });
  const match = regex.find(text);
  const groups = Array.from({ length: match ? regex.groupCount + 1 : 0 }, (_, index) => ({
    value: match?.group(index) ?? "",
  }));
  shell.assignArray("BASH_REMATCH", groups);
  return match !== undefined;
}

export async function holds(node: TestExpression, expansion: Expansion): Promise<boolean> {
  switch (node.type) {
    case "TestGroup":
      return holds(node.expression, expansion);
    case "TestNot":
      return (await holds(node.operand, expansion)) === (node.negations.length % 2 === 0);
    case "TestLogical": {
      const decisive = node.operator === "||";
      for (const operand of node.operands) if ((await holds(operand, expansion)) === decisive) return decisive;
      return !decisive;
    }
    case "TestUnary":
      return unary(
        expansion.shell,
        node.operator,
        await expansion.text(node.operand),
        /^\w+\[/.test(node.operand.text),
      );
    case "TestBinary":
      return matches(node, expansion);
  }
}

function integer(text: string): bigint {
  const value = /^\s*[-+]?\d{1,40}\s*$/.test(text) ? BigInt(text) : undefined;
  if (value === undefined || value !== BigInt.asIntN(64, value))
    throw new Failure(`${text}: integer expression expected`);
  return value;
}

export async function test(process: Process, shell: Shell): Promise<number> {
  process.failureStatus = 2;
  const rest = process.args.toReversed();
  if (process.name === "[" && rest.shift() !== "]") throw new Failure("missing `]'");
  const take = (): string => {
    const arg = rest.pop();
    if (arg === undefined) throw new Failure("argument expected");
    return arg;
  };
  const accept = (arg: string): boolean => rest.at(-1) === arg && take() === arg;

  async function term(depth: number): Promise<boolean> {
    checkDepth(depth);
    const second = rest.at(-2) ?? "";
    if (rest.length >= 3 && BINARY.test(second)) return binary(shell, take(), take(), take(), integer);
    if (rest.length === 1 || (rest.length === 3 && /^-[ao]$/.test(second))) return take() !== "";
    if (accept("!")) return !(await (rest.length === 3 ? either(depth + 1) : term(depth + 1)));
    if (accept("(")) {
      const value = rest.at(-2) === ")" ? take() !== "" : await either(depth + 1);
      if (!accept(")")) throw new Failure("`)' expected");
      return value;
    }
    const first = take();
    return UNARY.test(first) ? unary(shell, first, take()) : first !== "";
  }

  async function either(depth: number): Promise<boolean> {
    let any = false;
    do {
      let all = true;
      do all = (await term(depth)) && all;
      while (accept("-a"));
      any ||= all;
    } while (accept("-o"));
    return any;
  }

  const value = rest.length > 0 && (await either(0));
  if (rest.length > 0) throw new Failure(`${take()}: too many arguments, or an operator is missing`);
  return value ? 0 : 1;
}
