import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UNCOMMITTED_LIST } from "../../src/features/repositories/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import {
  askGit,
  initScratch,
  linesOf,
  portableConfig,
  type Repository,
  resolveName,
  scratchGit,
  userGit,
} from "./git.ts";

/** Stashes, reflogs and other tools' refs are not uploaded: they reach files that were never meant to be committed. */
const REFS = ["refs/heads", "refs/tags", "refs/remotes", "refs/notes"];
/** The commits of a merge or the like that is under way. */
const PENDING = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];
const OWN = /^(MERGE_(HEAD|MSG)|index|sharedindex\.\w+|rebase-(merge|apply))$/;
const SHARED = ["shallow", "info/exclude", "info/attributes"];

function put(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Writes the refs as files, however the repository stores them. Returns the objects that they name. */
function exportRefs({ root }: Repository, into: string): string[] {
  const tips: string[] = [];
  let packed = "";
  for (const line of linesOf(userGit(root, ["for-each-ref", "--format=%(objectname) %(refname) %(symref)", ...REFS]))) {
    const [id = "", name = "", target] = line.split(" ");
    if (target) put(join(into, name), `ref: ${target}\n`);
    else packed += `${id} ${name}\n`;
    tips.push(id);
  }
  put(join(into, "packed-refs"), packed);
  for (const name of ["HEAD", ...PENDING]) {
    const id = resolveName(root, name);
    if (id === undefined) continue;
    put(join(into, name), `${id}\n`);
    tips.push(id);
  }
  const branch = askGit(root, "symbolic-ref", "--quiet", "HEAD");
  if (branch !== undefined) put(join(into, "HEAD"), `ref: ${branch}`);
  return tips;
}

/** Packs what `tips` and the index reach, and nothing else that the repository happens to store. */
function exportObjects({ root, commonDir }: Repository, tips: string[], into: string): void {
  const reach = ["rev-list", "--objects", "--single-worktree", "--indexed-objects", "--missing=allow-any", "--stdin"];
  const input = userGit(root, reach, { input: tips.map((id) => `${id}\n`).join("") });
  const alternates = join(into, "objects/info/alternates");
  put(alternates, `${join(commonDir, "objects")}\n`);
  const pack = ["pack-objects", "--quiet", "--delta-base-offset", `--max-pack-size=${LIMITS.cliBatchBytes}`];
  const packs = linesOf(scratchGit(into, [...pack, "objects/pack/pack"], { input }).stdout);
  rmSync(alternates);
  // This mark tells git that the objects which a partial clone lacks are not damage.
  if (askGit(root, "config", "--get-regexp", "^(remote\\..*\\.promisor|extensions\\.partialclone)$") === undefined)
    return;
  for (const name of packs) put(join(into, `objects/pack/pack-${name}.promisor`), "");
}

/** Fills the empty folder `into` with a `.git` that stands alone. The repository itself is only read. */
export function exportHistory(repository: Repository, into: string): void {
  const { root, gitDir, commonDir } = repository;
  initScratch(into, askGit(root, "rev-parse", "--show-object-format")?.trim());
  exportObjects(repository, exportRefs(repository, into), into);
  const copy = (from: string, names: string[]): void => {
    for (const name of names.filter((name) => existsSync(join(from, name)))) {
      cpSync(join(from, name), join(into, name), { recursive: true, dereference: true, preserveTimestamps: true });
    }
  };
  copy(commonDir, SHARED);
  copy(gitDir, ["info/sparse-checkout", ...readdirSync(gitDir).filter((name) => OWN.test(name))]);
  put(join(into, "config"), portableConfig(repository));
  const status = askGit(root, "--no-optional-locks", "-c", "core.quotePath=false", "status", "--porcelain", "-unormal");
  if (status !== undefined) put(join(into, UNCOMMITTED_LIST), status);
}
