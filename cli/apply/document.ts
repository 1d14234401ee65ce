// Reads a YAML, JSON or Markdown file.
import { readFileSync, statSync } from "node:fs";
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type YAMLError } from "yaml";
import { showBytes, showPath } from "../../src/client/text.ts";
import { CUT_VALUE, cutValues } from "../../src/features/skills/cut-values.ts";
import { LIMITS } from "../../src/limits.ts";
import { decodeText, garbledLine } from "../disk/files.ts";
import { shortPath } from "../disk/paths.ts";
import { mappingAt, mistakeAt, type Scalar, scalarAt, type SourceLocation, type Tree } from "./tree.ts";

export interface Document {
  /** Undefined if the file has no front matter, or nothing but comments. */
  tree?: Tree;
  /** The Markdown after the front matter, unless it is blank. */
  prose?: Scalar;
}

export type Warn = (text: string) => void;

const FENCE = /^---[ \t]*$/;
const HINTS: Partial<Record<YAMLError["code"], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'Check its indentation, and put a value with ": " in it in quotes',
  MULTILINE_IMPLICIT_KEY: "A line must be key: value, with a plain space after the colon, or a comment after #",
  MULTIPLE_DOCS: "A file declares one thing, so it cannot have a second ---",
};

export const isMarkdown = (file: string): boolean => /\.(md|markdown)$/i.test(file);
export const isData = (file: string): boolean => /\.(ya?ml|json)$/i.test(file);

/** A path as the user would type it. */
export function shown(file: string): string {
  return showPath(shortPath(file));
}

export function readText(file: string): string {
  const top = { file: shown(file), line: 1 };
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > LIMITS.applyFileBytes) {
    throw mistakeAt(top, `must be a file of at most ${showBytes(LIMITS.applyFileBytes)}`);
  }
  const text = decodeText(readFileSync(file));
  const line = garbledLine(text);
  if (line !== undefined) throw mistakeAt({ ...top, line }, "is not UTF-8. Save the file in that encoding");
  return text;
}

export function parseYaml(file: string, source: string, warn?: Warn): Tree | undefined {
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false, stringKeys: true });
  const spotAt = (offset = 0): SourceLocation => ({ file, line: lineCounter.linePos(offset).line });
  const invalid = (location: SourceLocation, problem: string): Error => {
    const key = /^[\s-]*"?([\w-]+)"?:/.exec(source.split("\n")[location.line - 1] ?? "")?.[1];
    return mistakeAt(location, key ? `${key}: ${problem}` : problem);
  };
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const isStar = source[error.pos[0]] === "*";
    const hint = isStar ? "A value that starts with * needs quotes" : (HINTS[error.code] ?? error.message);
    throw invalid(spotAt(error.pos[0]), `is not valid YAML. ${hint}`);
  }
  for (const offset of cutValues(document, source)) warn?.(`${invalid(spotAt(offset), CUT_VALUE).message}.`);

  let values = 0;
  function convert(node: unknown, location: SourceLocation, depth: number): Tree {
    // YAML aliases can expand a small file without bound.
    if (++values > source.length + LIMITS.jsonValues || depth > LIMITS.jsonDepthLevels)
      throw invalid(location, "is too large or too deep");
    const child = (value: unknown, start: unknown): Tree =>
      convert(value, isNode(start) ? spotAt(start.range?.[0]) : location, depth + 1);
    if (isAlias(node)) {
      const target = node.resolve(document);
      if (!target) throw invalid(location, "is not valid YAML. A value that starts with * needs quotes");
      return convert(target, location, depth);
    }
    if (isSeq(node)) return { ...location, is: "list", items: node.items.map((item) => child(item, item)) };
    if (!isMap(node)) return { ...scalarAt(location, (isScalar(node) && node.source) || ""), value: valueOf(node) };
    return merged(location, new Map(node.items.map(({ key, value }) => [String(key), child(value, key)])));
  }
  const { contents } = document;
  return valueOf(contents) === null ? undefined : convert(contents, spotAt(contents?.range[0]), 0);
}

const valueOf = (node: unknown): unknown => (isScalar(node) ? node.value : node);

/** YAML's `<<: *defaults`. A mapping's own keys win, and then the first that is merged. */
function merged(location: SourceLocation, own: Map<string, Tree>): Tree {
  const merge = own.get("<<");
  own.delete("<<");
  const bases = merge?.is === "list" ? merge.items.toReversed() : merge ? [merge] : [];
  const inherited = bases.flatMap((base) => {
    if (base.is !== "mapping") throw mistakeAt(base, "<<: can merge only keys with values");
    return [...base.fields];
  });
  return { ...location, is: "mapping", fields: new Map([...inherited, ...own]) };
}

function parseMarkdown(file: string, text: string, warn?: Warn): Document {
  const lines = text.split("\n");
  const proseFrom = (first: number): Scalar | undefined => {
    const at = lines.findIndex((line, index) => index >= first && line.trim() !== "");
    return at === -1 ? undefined : scalarAt({ file, line: at + 1 }, lines.slice(at).join("\n").trim());
  };
  const start = lines.findIndex((line) => line.trim() !== "");
  if (!FENCE.test(lines[start]?.trimStart() ?? "")) return { prose: proseFrom(0) };
  const top = { file, line: start + 1 };
  const end = lines.findIndex((line, at) => at > start && FENCE.test(line));
  if (end === -1) throw mistakeAt(top, "no line of --- ends the front matter that starts here");
  // Pad with blank lines, so that errors have the file's own line numbers.
  const tree = parseYaml(file, "\n".repeat(start + 1) + lines.slice(start + 1, end).join("\n"), warn);
  return { tree: tree ?? mappingAt(top, {}), prose: proseFrom(end + 1) };
}

/** Throws a `Mistake`. */
export function readDocument(file: string, warn?: Warn): Document {
  const text = readText(file);
  if (isMarkdown(file)) return parseMarkdown(shown(file), text, warn);
  // Editors allow comment lines in JSON.
  return { tree: parseYaml(shown(file), /\.json$/i.test(file) ? text.replace(/^[ \t]*\/\/.*$/gm, "") : text, warn) };
}
