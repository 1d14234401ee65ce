// All that is ever written into the user's repository: objects, and refs under refs/belay.

import { randomUUID } from "node:crypto";
import { join, relative, sep } from "node:path";
import type { Blobs } from "./blobs.ts";
import type { Folder } from "./folder.ts";
import { type Repository, resolveName, userGit } from "./git.ts";
import { type Git, writeTree } from "./patch.ts";
import { parentOf } from "./paths.ts";
import type { Change } from "./plan.ts";
import type { SessionRepository } from "./session-repository.ts";

const OUTGOING = "refs/outgoing";
const FETCH = [
  // Git checks each object as it would one from a stranger's server, and refuses a tree that holds a `.git`.
  ["-c", "fetch.fsckObjects=true", "-c", "protocol.file.allow=always", "-c", "core.logAllRefUpdates=always"],
  ["-c", "fetch.writeCommitGraph=false", "fetch", "--quiet", "--atomic", "--no-tags", "--no-prune"],
  ["--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"],
].flat();
const IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Belay"],
    [`GIT_${role}_EMAIL`, "belay@localhost"],
  ]),
) as Record<string, string>;

export function refOf(sessionId: string, name: string): string {
  return `refs/belay/${sessionId}/${name}`;
}

/** The branches, tags and stashes that the agent made or moved: a name, and its object. */
export function newTips(start: SessionRepository | undefined, end: SessionRepository): [string, string][] {
  const earlier = start?.tips();
  return [...end.tips()].filter(([name, id]) => earlier?.get(name) !== id);
}

export function hasTip({ root }: Repository, sessionId: string, [name, id]: [string, string]): boolean {
  return resolveName(root, refOf(sessionId, name)) === id;
}

/** Brings all of `tips` back, or throws. */
export function fetchTips(
  into: Repository,
  from: SessionRepository,
  sessionId: string,
  tips: [string, string][],
): void {
  // The session's packed-refs could name anything, so the offered refs get a random prefix that it cannot know.
  const offered = `${OUTGOING}/${randomUUID()}`;
  from.git(["update-ref", "--stdin"], tips.map(([name, id]) => `create ${offered}/${name} ${id}\n`).join(""));
  userGit(into.root, [...FETCH, from.gitDir, `+${offered}/*:${refOf(sessionId, "*")}`]);
  // Git passes over a ref that would make a repository shallow, and still succeeds.
  if (!tips.every((tip) => hasTip(into, sessionId, tip))) throw new Error("this repository lacks their history");
}

/** Commits `files`, on top of HEAD. False if HEAD has them all as they are. */
function commitFiles({ root }: Repository, ref: string, files: [string, string][], blobs: Blobs): boolean {
  const env = { ...IDENTITY, GIT_INDEX_FILE: join(blobs.gitDir, `index-${randomUUID()}`) };
  const git: Git = (args, input) => userGit(root, ["-c", "core.splitIndex=false", ...args], { env, input });
  const head = resolveName(root, "HEAD");
  git(["read-tree", head ?? "--empty"]);
  const tree = writeTree(git, blobs, files);
  if (resolveName(root, "HEAD^{tree}") === tree) return false;
  const parents = [head, resolveName(root, ref)].flatMap((id) => (id ? ["-p", id] : []));
  const message = "Uncommitted files before belay --write";
  const commit = git(["commit-tree", "--no-gpg-sign", ...parents, "-m", message, tree]);
  git(["update-ref", "--create-reflog", ref, commit.trim()]);
  return true;
}

/** Saves under `ref` the uncommitted versions that `changes` will replace. Returns whether there were any. */
export function saveReplaced(folder: Folder, ref: string, changes: Change[], blobs: Blobs): boolean {
  const files = new Map<Repository, [string, string][]>();
  for (const { path, before } of changes) {
    const repository = folder.repositoryAround(parentOf(path));
    if (before === undefined || repository === undefined) continue;
    if (!files.has(repository)) files.set(repository, []);
    files.get(repository)?.push([relative(repository.root, join(folder.root, path)).replaceAll(sep, "/"), before]);
  }
  return [...files].map(([repository, versions]) => commitFiles(repository, ref, versions, blobs)).includes(true);
}
