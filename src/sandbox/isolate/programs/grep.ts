import { posix } from "node:path";
import { Failure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import { Options } from "../system/options.ts";
import { matchesGlob } from "../system/patterns.ts";
import type { Process, Program } from "../system/process.ts";
import { isByteLocale, rawByte } from "../system/text.ts";
import { finderOf, patternsOf, Search, SEARCH_OPTIONS, type Syntax } from "./search.ts";
import { walk } from "./walk.ts";

const OPTIONS = `${SEARCH_OPTIONS} E|extended-regexp G|basic-regexp P|perl-regexp r|recursive R|dereference-recursive
  L|files-without-match h|no-filename s|no-messages I Z|null z|null-data no-group-separator include= exclude= exclude-dir= color|colour?`;
const SYNTAXES: Record<string, Syntax> = { E: "extended", F: "fixed", G: "basic", P: "perl" };

async function grep(process: Process, defaultSyntax: string): Promise<number> {
  process.failureStatus = 2;
  process.dependOnLocale();
  const { files, regexes } = process;
  const options = new Options(process, OPTIONS, { number: "C" });
  const { operands } = options;
  if (options.get("color") === "always") throw unsupported("grep --color=always");
  if (operands.length === 0 && !options.has("e", "f")) throw new Failure("a pattern is required");
  const syntax = SYNTAXES[options.last("E", "F", "G", "P") ?? defaultSyntax] ?? "basic";
  const inLocale = (escape: string, hex?: string): string =>
    hex ? process.inLocale(rawByte(parseInt(hex, 16))) : escape;
  const readsBytes = syntax === "perl" && isByteLocale(process.setting.environment);
  const patterns = (await patternsOf(process, options)).map((pattern) =>
    readsBytes ? pattern.replace(/\\x([89a-f][\da-f])|\\./gi, inLocale) : pattern,
  );
  if (options.has("z") && patterns.some((pattern) => /(?<![[\\])[$^]/.test(pattern)))
    throw unsupported("grep -z with ^ or $");
  const find = finderOf(process, options, patterns, syntax, options.has("i"));
  const isRecursive = options.has("r", "R");
  const hasMany = operands.length > 1 || (isRecursive && (await files.isFolder(operands[0] ?? ".")));
  const search = new Search(process, options, find, {
    showsNames: (options.last("h", "H") ?? (hasMany && "H")) === "H",
    isRipgrep: false,
  });

  const filters = options.given.filter(([name]) => name === "include" || name === "exclude");
  const matches = (glob: string, path: string): boolean =>
    matchesGlob(regexes, glob.replace(/\/$/, ""), posix.basename(path));
  const searchFile = async (path: string, name: string): Promise<void> => {
    const deciding =
      filters.findLast(([, glob]) => matches(glob, path))?.[0] ??
      (filters[0]?.[0] === "include" ? "exclude" : "include");
    if (search.isDone || (deciding === "exclude" && path !== "-")) return;
    const input = await process.open(path);
    if (!options.has("q", "l", "L")) process.checkIsNotOutput(input, name);
    await search.search(input, name, options.has("I"));
  };
  const searchTree = (root: string): Promise<void> =>
    walk(process, childPath(root, ""), {
      async enter({ path, stat, depth }) {
        if (stat.isLink && options.has("R")) throw unsupported(`grep -R through the link ${path}`);
        if (stat.isFile) await searchFile(path, operands.length > 0 ? path : path.slice("./".length));
        return (
          (depth === 0 && operands.length === 0) || !options.all("exclude-dir").some((glob) => matches(glob, path))
        );
      },
    });

  await process.forEach(operands.length > 0 ? operands : [isRecursive ? "." : "-"], async (path) => {
    if (isRecursive && (await files.isFolder(path))) return searchTree(path);
    if (options.has("s") && path !== "-" && !files.isDevice(path) && !(await files.stat(path))?.isFile)
      return void (process.status = 2);
    return searchFile(path, path === "-" ? "(standard input)" : path);
  });
  return search.status;
}

export const GREP_PROGRAMS: Record<string, Program> = {
  grep: (process) => grep(process, "G"),
  egrep: (process) => grep(process, "E"),
  fgrep: (process) => grep(process, "F"),
};
