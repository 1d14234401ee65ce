import { readFileSync, statSync } from "node:fs";
import { LIMITS } from "../../src/limits.ts";
import type { Blobs } from "./blobs.ts";
import { scratchGit } from "./git.ts";
import { digestOf, isProgram } from "./manifest.ts";

/** `git merge-file` exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

/** The fingerprints of one file: as it was, as the user has it and as the agent has it. */
interface Sides {
  base: string | undefined;
  yours: string | undefined;
  agents: string | undefined;
}

export function isText(blobs: Blobs, version: string | undefined): version is string {
  if (version === undefined || digestOf(version) === undefined || !blobs.has(version)) return false;
  const file = blobs.fileOf(version);
  return statSync(file).size <= LIMITS.cliMergeBytes && !readFileSync(file).includes(0);
}

/**
 * Merges a file three ways. Lines that both sides changed get conflict markers, or with `agentWins` the agent's version.
 * Undefined if the versions are not all text.
 */
export async function mergeFile(
  blobs: Blobs,
  { base, yours, agents }: Sides,
  agentWins = false,
): Promise<{ version: string; isClean: boolean } | undefined> {
  if (!isText(blobs, base) || !isText(blobs, yours) || !isText(blobs, agents)) return undefined;
  const labels = ["yours", "base", "agent"].flatMap((label) => ["-L", label]);
  const files = [yours, base, agents].map((version) => blobs.fileOf(version));
  const args = ["merge-file", "--stdout", ...(agentWins ? ["--theirs"] : []), ...labels, ...files];
  const { status, stdout } = scratchGit(blobs.gitDir, args, { highestStatus: MOST_CONFLICTS });
  const executable = isProgram(isProgram(agents) === isProgram(base) ? yours : agents);
  return { version: await blobs.add([stdout], executable ? 0o755 : 0o644), isClean: status === 0 };
}
