import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hasCode } from "../../src/util/error-code.ts";

export interface Repository {
  /** Its work tree. */
  root: string;
  /** Where its own HEAD and index are. For a linked worktree or a submodule, that is outside `root`. */
  gitDir: string;
  /** Where its objects, refs and configuration are. */
  commonDir: string;
}

/** Credentials hide in too many settings to list, so these are the ones that are kept. */
const SETTINGS = [
  /^core\.(repositoryformatversion|filemode|autocrlf|eol|sparsecheckout|sparsecheckoutcone)$/,
  /^extensions\.(objectformat|partialclone)$/,
  /^user\.(name|email)$/,
  /^(remote|branch|submodule)\.[^:@]+\.(url|fetch|promisor|remote|merge|active)$/,
];

interface GitResult {
  status: number;
  stdout: Buffer;
}

interface GitOptions {
  input?: string | Uint8Array;
  env?: NodeJS.ProcessEnv;
  /** The highest exit code that is an answer, not a failure. */
  highestStatus?: number;
}

function spawnGit(folder: string, args: string[], { input, env, highestStatus = 0 }: GitOptions): GitResult {
  const settings = ["--no-replace-objects", "-c", "core.fsmonitor=false"];
  const options = { env, input, maxBuffer: Infinity };
  const { status, stdout, stderr, error } = spawnSync("git", ["-C", folder, ...settings, ...args], options);
  if (status !== null && status <= highestStatus) return { status, stdout };
  if (hasCode(error, "ENOENT")) throw new Error("This needs git, which is not installed.");
  throw new Error(`git failed: ${String(stderr ?? "").trim() || error?.message}`);
}

function environmentWithout(names: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !names.test(name)));
}

/** Runs git in one of the user's folders, with the user's settings. */
export function userGit(folder: string, args: string[], options: GitOptions = {}): string {
  const env = { ...environmentWithout(/^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE)$/), ...options.env };
  return spawnGit(folder, args, { ...options, env }).stdout.toString();
}

/** Runs git in a bare repository made by `initScratch`. No setting, attribute or hook from elsewhere applies. */
export function scratchGit(gitDir: string, args: string[], options: GitOptions = {}): GitResult {
  const homeless = { HOME: gitDir, XDG_CONFIG_HOME: gitDir, GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" };
  const env = { ...environmentWithout(/^GIT_(?!EXEC_PATH$)/), ...homeless, GIT_DIR: gitDir };
  return spawnGit(gitDir, args, { ...options, env });
}

/** Makes an empty bare repository, or completes one that has only objects and refs. */
export function initScratch(gitDir: string, objectFormat = "sha1"): void {
  for (const name of ["objects/pack", "objects/info", "refs"]) mkdirSync(join(gitDir, name), { recursive: true });
  const extension = objectFormat === "sha256" ? "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256" : "";
  writeFileSync(join(gitDir, "config"), `[core]\nbare = true\n${extension}\n`);
  if (!existsSync(join(gitDir, "HEAD"))) writeFileSync(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
}

export function linesOf(output: string | Buffer, end = "\n"): string[] {
  return output.toString().split(end).slice(0, -1);
}

/** Undefined if git is missing or refuses. */
export function askGit(folder: string, ...args: string[]): string | undefined {
  try {
    return userGit(folder, args);
  } catch {
    return undefined;
  }
}

/** The id of the object that `name` stands for, if there is one. */
export function resolveName(root: string, name: string): string | undefined {
  return askGit(root, "rev-parse", "--quiet", "--verify", name)?.trim();
}

/** The repository that `folder` is in. */
export function findRepository(folder: string): Repository | undefined {
  const lines = askGit(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")?.trimEnd().split("\n");
  const [root, gitDir, commonDir] = (lines ?? []).map((line) => resolve(folder, line));
  return root && gitDir && commonDir ? { root, gitDir, commonDir } : undefined;
}

export function trackedPaths({ root }: Repository): string[] {
  return linesOf(askGit(root, "ls-files", "-z") ?? "", "\0");
}

/** The files of ignore rules that are not in the work tree, weakest first. */
export function excludeFiles({ root, commonDir }: Repository): string[] {
  const configured = askGit(root, "config", "--path", "core.excludesFile")?.trimEnd();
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
  const settings = (askGit(root, "config", "--local", "--list", "-z") ?? "").split("\0").flatMap((setting) => {
    const [, key = "", value = "true"] = /^([^\n]*)(?:\n(.*))?$/s.exec(setting) ?? [];
    if (!SETTINGS.some((pattern) => pattern.test(key))) return [];
    const [, section, subsection, name] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
    return `[${header}]\n\t${name} = ${quoted(withoutCredentials(value))}\n`;
  });
  return settings.join("");
}
