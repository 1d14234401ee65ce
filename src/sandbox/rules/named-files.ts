// Which arguments of a command name files, and what it does with them.

import { hasOption } from "./options.ts";
import { isReadOnly } from "./read-only.ts";
import { baseName, GAP, isOption, type Word } from "./words.ts";

export interface NamedFile {
  path: Word;
  /** `remove` writes to all that a folder holds. */
  access: "read" | "write" | "remove" | "unknown";
}

const NO_FILES = /^(echo|printf|basename|dirname|seq|sleep|expr|tr|date|which|type|exit|set|read|export|printenv|:)$/;
const PATTERN_FIRST = /^([ef]?grep|rg|sed|jq)$/;
const WRITERS = /^(touch|tee|mkdir|rmdir|truncate|chmod|chown|unlink|shred)$/;

function used(access: NamedFile["access"], paths: Word[]): NamedFile[] {
  return paths.map((path) => ({ path, access }));
}

/** As in `--file=.env`, `if=.env`, `-d @.env` and `HEAD:.env`. */
function embeddedPaths(args: Word[]): Word[] {
  return args.flatMap((word) => {
    const start = Math.max(...["=", "@", ":"].map((mark) => word.text.lastIndexOf(mark))) + 1;
    const text = word.text.slice(start);
    return start > 0 && !text.includes(GAP) && !text.startsWith("//") ? [{ text, gaps: "none" as const }] : [];
  });
}

function operandsOf(program: string, args: Word[]): Word[] {
  const end = args.findIndex(({ text }) => text === "--");
  const operands = args.filter((word, index) => (end >= 0 && index > end) || !isOption(word));
  const startsWithPattern =
    PATTERN_FIRST.test(program) && operands[0]?.gaps !== "words" && !hasOption(args, "-e -f --regexp --file --files");
  return startsWithPattern ? operands.slice(1) : operands;
}

export function namedFiles(words: Word[]): NamedFile[] {
  const [first, ...args] = words;
  const program = baseName(first?.text ?? "");
  if (NO_FILES.test(program)) return [];
  const operands = operandsOf(program, args);
  if (isReadOnly(words)) return used("read", [...operands, ...embeddedPaths(args)]);
  if (program === "rm") return used("remove", operands);
  if (WRITERS.test(program) || (program === "sed" && hasOption(args, "-i --in-place"))) return used("write", operands);

  const target = operands.at(-1);
  if (target && /^(cp|mv)$/.test(program) && !hasOption(args, "-t --target-directory")) {
    const sources = operands.slice(0, -1);
    // The target may be a folder, in which each source keeps its name.
    const copies = sources.map(({ text, gaps }) => ({
      text: `${target.text}/${baseName(text)}`,
      gaps: target.gaps === "none" ? gaps : target.gaps,
    }));
    const isFolder = sources.length > 1 || /(^|\/)\.*$/.test(target.text);
    return [
      ...used("read", sources),
      ...used("remove", program === "mv" ? sources : []),
      ...used("write", [target]),
      ...used(isFolder ? "write" : "unknown", copies),
    ];
  }
  // Any other program's argument that is one whole expansion, such as a commit message, is seldom a path.
  const takesFiles = PATTERN_FIRST.test(program) || /^(cp|mv|sort|uniq)$/.test(program);
  const visible = operands.filter(({ text, gaps }) => takesFiles || gaps === "names" || !text.endsWith(GAP));
  return used("unknown", [...visible, ...embeddedPaths(args)]);
}
