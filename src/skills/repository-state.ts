import { LIMITS } from "../limits.ts";
import { type Checkpoint, oneLine, startOf } from "./workspace-files.ts";

const UNCOMMITTED = `The workspace may hold uncommitted work: what git status shows, and you did not change, is the \
user's. Do not stash, reset, clean or commit it unless you are asked to.`;

async function headOf(checkpoint: Checkpoint, folder: string): Promise<string | null> {
  const file = await checkpoint.file(`${folder}/.git/HEAD`);
  if (!file) return null;
  const head = new TextDecoder().decode(await startOf(file, LIMITS.pathChars)).trim();
  const branch = /^ref: refs\/heads\/(.+)$/.exec(head)?.[1];
  // A reftable repository keeps this stand-in there.
  if (branch === ".invalid") return "is a git repository";
  return branch
    ? `is on the git branch ${JSON.stringify(oneLine(branch, LIMITS.fileNameBytes))}`
    : "has a detached git HEAD";
}

/** The note that gives each repository's branch, or null if there is none. A clone starts with nothing uncommitted. */
export async function branchesNote(
  checkpoint: Checkpoint,
  projects: string[],
  clones: string[],
): Promise<string | null> {
  const lines: string[] = [];
  let hasUploaded = false;
  for (const folder of projects) {
    const head = await headOf(checkpoint, folder);
    if (head === null) continue;
    lines.push(`${oneLine(folder, LIMITS.pathChars)} ${head}.`);
    hasUploaded ||= !clones.includes(folder);
  }
  return lines.length > 0 ? [...lines, ...(hasUploaded ? [UNCOMMITTED] : [])].join("\n") : null;
}
