import type { Blobs } from "./blobs.ts";
import { linesOf, scratchGit } from "./git.ts";
import { gitModeOf } from "./manifest.ts";
import type { Change } from "./plan.ts";

/** Runs git in one repository, with an index that is not the user's. */
export type Git = (args: string[], input?: string) => string;

/** Stores files in a repository, byte for byte, and gives the tree of its index once they are in that. */
export function writeTree(git: Git, blobs: Blobs, files: [path: string, version: string][]): string {
  const sources = files.map(([, version]) => `${blobs.fileOf(version)}\n`).join("");
  const ids = linesOf(git(["hash-object", "-w", "--no-filters", "--stdin-paths"], sources));
  const entries = files.map(([path, version], index) => `${gitModeOf(version)} ${ids[index]}\t${path}\0`);
  git(["update-index", "-z", "--index-info"], entries.join(""));
  return git(["write-tree"]).trim();
}

/** A patch that `git apply` takes, with binary files, links and modes. */
export function patchOf(changes: Change[], blobs: Blobs): Buffer {
  const git: Git = (args, input) => scratchGit(blobs.gitDir, args, { input }).stdout.toString();
  const trees = (["before", "after"] as const).map((side) => {
    git(["read-tree", "--empty"]);
    const files = changes.flatMap(({ path, [side]: version }): [string, string][] =>
      version ? [[path, version]] : [],
    );
    return writeTree(git, blobs, files);
  });
  return scratchGit(blobs.gitDir, ["-c", "core.quotePath=false", "diff-tree", "-r", "--binary", ...trees]).stdout;
}
