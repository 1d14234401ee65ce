import { posix } from "node:path";
import ignore, { type Ignore } from "ignore";
import { Failure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import { Options } from "../system/options.ts";
import { matchesGlob } from "../system/patterns.ts";
import type { Process } from "../system/process.ts";
import { NO_INPUT } from "../system/streams.ts";
import { replaceEach } from "../system/text.ts";
import { finderOf, type Layout, patternsOf, Search, SEARCH_OPTIONS } from "./search.ts";
import { walk } from "./walk.ts";

const OPTIONS = `${SEARCH_OPTIONS} g|glob= d|max-depth= count-matches 0|null no-ignore-vcs t|type= T|type-not= S|smart-case s|case-sensitive N|no-line-number I|no-filename
  files-without-match files hidden no-ignore u|unrestricted no-heading P|pcre2 r|replace= color= sort=`;

const TYPES = new Map(
  Object.entries({
    c: "c h H",
    cpp: "cc cpp cxx h hh hpp hxx inl C H",
    css: "css scss",
    csv: "csv",
    go: "go",
    html: "htm html ejs",
    java: "java jsp jspx properties",
    js: "js jsx vue cjs mjs",
    json: "json sarif",
    markdown: "md markdown mdown mkdn",
    md: "md markdown mdown mkdn",
    py: "py pyi",
    ruby: "rb gemspec rbw",
    rust: "rs",
    sh: "sh bash zsh ksh csh",
    sql: "sql psql",
    toml: "toml",
    ts: "ts tsx cts mts",
    txt: "txt",
    xml: "xml xsd xsl xslt dtd",
    yaml: "yaml yml",
  }),
);

/** The `ignore` package backtracks, which takes long only with many stars. */
function rulesOf(text: string): Ignore {
  if (text.split("\n").some((line) => (line.match(/\*+/g)?.length ?? 0) > 4))
    throw unsupported("rg: an ignore rule with over four wildcards");
  return ignore({ ignorecase: false }).add(text);
}

/** Decides which files below a folder are searched. */
class Selection {
  readonly #process: Process;
  readonly #options: Options;
  readonly #rules = new Map<string, { rules: Ignore; size: number }>();

  constructor(process: Process, options: Options) {
    this.#process = process;
    this.#options = options;
  }

  async includes(path: string, isFolder: boolean): Promise<boolean> {
    const options = this.#options;
    const globs = options.all("g");
    const deciding = globs.findLast((glob) => this.#matches(glob.replace(/^!/, ""), posix.normalize(path), isFolder));
    if (deciding !== undefined) return !deciding.startsWith("!");
    if (!isFolder && globs.some((glob) => !glob.startsWith("!"))) return false;
    if (!options.has("no-ignore", "u") && (await this.#isIgnored(path, isFolder))) return false;
    if (!isFolder && (this.#hasType("T", path) || (options.has("t") && !this.#hasType("t", path)))) return false;
    return !posix.basename(path).startsWith(".") || options.has("hidden") || options.all("u").length > 1;
  }

  #hasType(option: string, path: string): boolean {
    return this.#options.all(option).some((type) => {
      const endings = TYPES.get(type);
      if (!endings) throw unsupported(`rg: the type ${type}`);
      return endings.split(" ").includes(posix.extname(path).slice(1));
    });
  }

  #matches(glob: string, path: string, isFolder: boolean): boolean {
    if (glob.endsWith("/") && !isFolder) return false;
    const bare = glob
      .replace(/\/$/, "")
      .replace(/\{([^{}]*)\}/g, (_, choices: string) => `@(${choices.replaceAll(",", "|")})`);
    if (!bare.includes("/")) return matchesGlob(this.#process.regexes, bare, posix.basename(path));
    const pattern = bare
      .replace(/^\//, "")
      .replace(/\*\*\/|\*\*?/g, (stars) => (stars === "*" ? "*([!/])" : stars === "**" ? "*" : "?(*/)"));
    return matchesGlob(this.#process.regexes, pattern, path);
  }

  async #isIgnored(path: string, isFolder: boolean): Promise<boolean> {
    const absolute = posix.resolve(this.#process.setting.directory, path);
    for (let folder = posix.dirname(absolute); folder !== "/"; folder = posix.dirname(folder)) {
      const { rules, size } = await this.#rulesIn(folder);
      await this.#process.meter.step(100 + 4 * size);
      // The search is only here if the command named this folder.
      const parent = posix.relative(folder, posix.dirname(absolute));
      if (parent !== "" && rules.ignores(`${parent}/`)) continue;
      const { ignored, unignored } = rules.test(posix.relative(folder, absolute) + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  async #rulesIn(folder: string): Promise<{ rules: Ignore; size: number }> {
    const known = this.#rules.get(folder);
    if (known) return known;
    const { files, meter } = this.#process;
    let text = "";
    for (const name of [".gitignore", ".ignore", ".rgignore"].slice(this.#options.has("no-ignore-vcs") ? 1 : 0)) {
      const path = `${folder}/${name}`;
      if ((await files.stat(path))?.isFile && (name !== ".gitignore" || (await this.#isInRepository(folder))))
        text += `${await files.read(path)}\n`;
    }
    meter.hold(1000 + 50 * text.length);
    const found = { rules: rulesOf(text), size: text.length };
    this.#rules.set(folder, found);
    return found;
  }

  async #isInRepository(folder: string): Promise<boolean> {
    return (
      (await this.#process.files.stat(`${folder}/.git`)) !== undefined ||
      (folder !== "/" && this.#isInRepository(posix.dirname(folder)))
    );
  }
}

function replacer(template: string | undefined, { meter }: Process): Layout["replace"] {
  if (template === undefined) return undefined;
  return (match) =>
    replaceEach(template, /\$(?:\$|(\w+)|\{(\w+)\})/g, meter, ([token, bare, braced = bare]) => {
      if (braced !== undefined && !/^\d+$/.test(braced)) throw unsupported(`rg: ${token} in a replacement`);
      return braced === undefined ? "$" : (match.group(Number(braced)) ?? "");
    });
}

export async function rg(process: Process): Promise<number> {
  process.failureStatus = 2;
  const { files } = process;
  const options = new Options(process, OPTIONS);
  const { operands } = options;
  if (options.get("color") === "always" || (options.get("sort") ?? "path") !== "path")
    throw unsupported("rg with colours, or in another order,");
  if (options.has("0")) options.given.push(["Z", ""]);
  if (options.has("count-matches")) options.given.push(["c", ""], ["o", ""]);
  if (options.has("files-without-match")) options.given.push(["L", ""]);
  if (options.last("n", "N") === "N")
    options.given.splice(0, Infinity, ...options.given.filter(([name]) => name !== "n"));
  if (operands.length === 0 && !options.has("e", "f", "files")) throw new Failure("a pattern is required");
  const patterns = options.has("files") ? [] : await patternsOf(process, options);
  const casing = options.last("i", "s", "S");
  const ignoreCase = casing === "i" || (casing === "S" && !patterns.some((pattern) => /(?<!\\)\p{Lu}/u.test(pattern)));
  const find = finderOf(process, options, patterns, options.has("F") ? "fixed" : "rust", ignoreCase);
  const roots = operands.length > 0 ? operands : [process.stream(0) === NO_INPUT || options.has("files") ? "." : "-"];
  const hasMany = roots.length > 1 || (await files.isFolder(roots[0] ?? "."));
  const showsNames = (options.last("H", "I") ?? (hasMany && "H")) === "H";
  const replace = replacer(options.get("r"), process);
  const search = new Search(process, options, find, { showsNames, isRipgrep: true, replace });
  const selection = new Selection(process, options);

  const visit = async (path: string, name: string, skipsBinary: boolean): Promise<void> => {
    if (!options.has("files")) return search.search(await process.open(path), name, skipsBinary);
    await files.existing(path);
    search.hasMatched = true;
    await process.print(name + (options.has("0") ? "\0" : "\n"));
  };
  await process.forEach(roots, async (root) => {
    if (!(await files.isFolder(root))) return visit(root, root === "-" ? "<stdin>" : root, false);
    await walk(process, childPath(root, ""), {
      async enter({ path, stat, depth }) {
        const isIncluded = !search.isDone && (depth === 0 || (await selection.includes(path, stat.isFolder)));
        if (isIncluded && stat.isFile) await visit(path, operands.length > 0 ? path : path.slice("./".length), true);
        return isIncluded && depth < (options.count("d") ?? Infinity);
      },
    });
  });
  return search.status;
}
