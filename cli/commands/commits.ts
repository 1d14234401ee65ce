import { showPath } from "../../src/client/text.ts";
import { messageOf } from "../../src/core/errors.ts";
import type { Source } from "../folder/bring-back.ts";
import type { Folder } from "../folder/folder.ts";
import { childOf } from "../folder/paths.ts";
import { fetchTips, hasTip, newTips, refOf } from "../folder/refs.ts";
import { printSome } from "../output/table.ts";
import type { Terminal } from "../output/terminal.ts";

interface RefReport {
  /** The folder of its repository, from the top of the session's files. */
  repository: string;
  name: string;
  object: string;
  /** Where it was written, if it was. */
  ref: string | null;
}

/** The agent's commits that the folder lacks, fetched if `write`. A problem is listed under its repository's `.git`. */
export function bringCommits(
  { start, end, sessionId }: Source,
  folder: Folder | undefined,
  write: boolean,
): { refs: RefReport[]; problems: Map<string, string> } {
  const refs: RefReport[] = [];
  const problems = new Map<string, string>();
  for (const [top, theirs] of end.repositories) {
    // Any other repository is one that the agent cloned or installed.
    if (top !== "" && !start.repositories.has(top)) continue;
    const ours = folder?.repositoryAt(top);
    const fetches = write && ours !== undefined;
    try {
      const tips = newTips(start.repositories.get(top), theirs).filter((tip) => !ours || !hasTip(ours, sessionId, tip));
      if (fetches && tips.length > 0) fetchTips(ours, theirs, sessionId, tips);
      for (const [name, object] of tips) {
        refs.push({ repository: top, name, object, ref: fetches ? refOf(sessionId, name) : null });
      }
    } catch (error) {
      if (fetches) problems.set(childOf(top, ".git"), `the agent's commits were refused (${messageOf(error)})`);
    }
  }
  return { refs, problems };
}

export function listCommits(terminal: Terminal, refs: RefReport[]): void {
  for (const report of refs) terminal.value({ type: "cli.ref", ...report });
  for (const [isWritten, group] of Map.groupBy(refs, ({ ref }) => ref !== null)) {
    const heading = isWritten ? "Fetched the agent's commits" : "The agent's commits are in the session";
    printSome(terminal, heading, group, ({ repository, name, object, ref }) => {
      const place = repository === "" ? "" : ` in ${showPath(repository)}`;
      terminal.line(`  ${object.slice(0, 8)}  ${showPath(ref ?? name)}${place}`);
    });
  }
}
