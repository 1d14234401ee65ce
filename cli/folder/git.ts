import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export interface Repository {
  /** Its work tree. */
  root: string;
  /** Where its own HEAD and index are. For a linked worktree or a submodule, that is outside `root`. */
  gitDir: string;
  /** Where its objects, refs and configuration are. */
  commonDir: string;
}

/** What git needs to work. Hooks, reflogs and FETCH_HEAD stay at home, since they can hold credentials. */
const SHARED = /^(packed-refs|shallow|refs|reftable|info)$/;
const OWN = /^(HEAD|(?!FETCH_)[A-Z_]+_HEAD|MERGE_MSG|index|sharedindex\.\w+|rebase-(merge|apply))$/;
const OBJECTS = /^([0-9a-f]{2}|pack)$/;
/** Credentials hide in too many settings to list, so these are the ones that are kept. */
const SETTINGS = [
  /^core\.(repositoryformatversion|filemode|autocrlf|eol|sparsecheckout|sparsecheckoutcone)$/,
  /^extensions\.(objectformat|refstorage|partialclone)$/,
  /^user\.(name|email)$/,
  /^(remote|branch|submodule)\.[^:@]+\.(url|fetch|promisor|remote|merge|active)$/,
];

/** Undefined if git is missing or refuses. */
function git(folder: string, ...args: string[]): string | undefined {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE)$/.test(name)),
  );
  const options = { env, encoding: "utf8", maxBuffer: Infinity } as const;
  const { status, stdout } = spawnSync("git", ["-C", folder, "-c", "core.fsmonitor=false", ...args], options);
  return status === 0 ? stdout : undefined;
}

/** The repository that `folder` is in. */
export function findRepository(folder: string): Repository | undefined {
  const lines = git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")?.trimEnd().split("\n");
  const [root, gitDir, commonDir] = (lines ?? []).map((line) => resolve(folder, line));
  return root && gitDir && commonDir ? { root, gitDir, commonDir } : undefined;
}

export function trackedPaths({ root }: Repository): string[] {
  return (git(root, "ls-files", "-z") ?? "").split("\0").slice(0, -1);
}

/** The files of ignore rules that are not in the work tree, weakest first. */
export function excludeFiles({ root, commonDir }: Repository): string[] {
  const configured = git(root, "config", "--path", "core.excludesFile")?.trimEnd();
  const personal = configured ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  return [resolve(root, personal), join(commonDir, "info/exclude")];
}

function withoutCredentials(value: string): string {
  return value.includes("://") ? value.replace(/:\/\/.*@/s, "://").replace(/[?#].*/s, "") : value;
}

function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** A `.git/config` that holds no credentials and names no program. */
export function portableConfig({ root }: Repository): string {
  const settings = (git(root, "config", "--local", "--list", "-z") ?? "").split("\0").flatMap((setting) => {
    const [, key = "", value = "true"] = /^([^\n]*)(?:\n(.*))?$/s.exec(setting) ?? [];
    if (!SETTINGS.some((pattern) => pattern.test(key))) return [];
    const [, section, subsection, name] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
    return `[${header}]\n\t${name} = ${quoted(withoutCredentials(value))}\n`;
  });
  return settings.join("");
}

/** A store of objects, after those that it borrows from. */
function objectStores(store: string, seen = new Set<string>()): string[] {
  if (seen.has(store) || !existsSync(store)) return [];
  seen.add(store);
  const list = join(store, "info/alternates");
  const lenders = existsSync(list) ? (readFileSync(list, "utf8").match(/^[^#\n].*/gm) ?? []) : [];
  return [...lenders.flatMap((lender) => objectStores(resolve(store, lender), seen)), store];
}

/** What makes a `.git` folder that stands alone, but for its config: a name in it, and where that is now. Later wins. */
export function gitFolderParts({ gitDir, commonDir }: Repository): [name: string, source: string][] {
  const parts = (folder: string, names: RegExp, prefix = ""): [string, string][] =>
    readdirSync(folder)
      .filter((name) => names.test(name))
      .map((name) => [prefix + name, join(folder, name)]);
  return [
    ...objectStores(join(commonDir, "objects")).flatMap((store) => parts(store, OBJECTS, "objects/")),
    ...parts(commonDir, SHARED),
    ...parts(gitDir, OWN),
  ];
}
