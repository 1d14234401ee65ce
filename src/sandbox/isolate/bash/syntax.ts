import { type ArithmeticExpression, type ParsedScript, parse, type Word, type WordPart } from "unbash";
import { unsupported } from "../system/errors.ts";
import type { Meter } from "../system/meter.ts";
import { Fatal } from "./shell.ts";

const NODE_BYTES = 128;

/** Holds the tree's memory on `meter`, by a guess at its nodes. */
export function parseScript(source: string, meter: Meter): ParsedScript {
  meter.charge(500 + 10 * source.length);
  meter.hold(source.length);
  for (const _ of source.matchAll(/\s+|[;|&$'"]/g)) meter.hold(NODE_BYTES);
  return parse(source);
}

export const syntaxProblem = (script: ParsedScript | undefined): string | undefined =>
  script ? script.errors?.[0]?.message : "nested too deeply";

export const partsOf = (word: Word): readonly WordPart[] =>
  word.parts ?? [{ type: "Literal", text: word.text, value: word.value, pos: word.pos, end: word.end }];

/** The parts of `text`, read as a here-document is. */
export function parseDocument(text: string, meter: Meter): readonly WordPart[] {
  const END = "\x01end";
  const command = parseScript(`: <<${END}\n${text}\n${END}`, meter).commands[0]?.command;
  const document = command?.type === "Command" ? command.redirects[0] : undefined;
  if (document?.type !== "HereDoc") throw new Fatal(`${text}: bad substitution`);
  const { text: body, parts, pos, end } = document.body;
  return parts ?? [{ type: "Literal", text: body, value: body.replace(/\\([$`\\])|\\\n/g, "$1"), pos, end }];
}

export function parseWord(text: string, meter: Meter): Word {
  if (/^[\w./+:,=@%-]*$/.test(text)) return { type: "Word", text, value: text, pos: 0, end: 0 };
  const script = parseScript(`: ${text.replace(/^#/, "\\#")}`, meter);
  const command = script.commands[0]?.command;
  const [word, other] = command?.type === "Command" ? command.suffix : [];
  if (word?.type !== "Word" || other || script.errors?.length) throw unsupported(`the word ${text}`);
  return word;
}

/** Bash expands an expression before it parses it, so the text is what counts. */
export function textOf(node: ArithmeticExpression | undefined): string {
  switch (node?.type) {
    case undefined:
      return "";
    case "ArithmeticWord":
      return node.value;
    case "ArithmeticCommandExpansion":
      return node.text;
    case "ArithmeticGroup":
      return `(${textOf(node.expression)})`;
    case "ArithmeticBinary":
      return `${textOf(node.left)} ${node.operator} ${textOf(node.right)}`;
    case "ArithmeticTernary":
      return `${textOf(node.test)} ? ${textOf(node.consequent)} : ${textOf(node.alternate)}`;
    case "ArithmeticUnary":
      return node.prefix ? `${node.operator} ${textOf(node.operand)}` : textOf(node.operand) + node.operator;
  }
}

/** As `printf %q` does it. */
export function quote(text: string): string {
  if (text === "") return "''";
  if (!/\p{Cc}/u.test(text)) return text.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]/g, "\\$&");
  const named: Record<string, string> = { "\n": "n", "\t": "t", "\r": "r", "\x1b": "E", "'": "'", "\\": "\\" };
  return `$'${text.replace(/[\p{Cc}'\\]/gu, (char) => `\\${named[char] ?? char.charCodeAt(0).toString(8).padStart(3, "0")}`)}'`;
}

export const singleQuote = (text: string): string =>
  /\p{Cc}/u.test(text) ? quote(text) : `'${text.replaceAll("'", "'\\''")}'`;

export const quoteIfNeeded = (text: string): string => (quote(text) === text ? text : singleQuote(text));
