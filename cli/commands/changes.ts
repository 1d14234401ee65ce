import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { counted, shellWord, showPath } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import { baselineOf, checkpointIds, compare } from "../client/comparison.ts";
import { bringBack, type Pending, pendingFor, type Written } from "../folder/bring-back.ts";
import { Folder } from "../folder/folder.ts";
import { kindOf } from "../folder/plan.ts";
import { BELAY } from "../output/invocation.ts";
import { printSome } from "../output/table.ts";
import type { Terminal } from "../output/terminal.ts";
import { bringCommits, listCommits } from "./commits.ts";
import type { Context } from "./context.ts";
import { listOutputs } from "./outputs.ts";

export interface FolderOptions {
  dir?: string;
  write?: true;
}

export interface FileReport {
  path: string;
  change: ReturnType<typeof kindOf>;
  written: boolean;
  /** Why it could not be written, though that was asked for. */
  conflict: string | null;
}

const STYLES = { added: "green", modified: "yellow", deleted: "red" } as const;

/** Ctrl-C would leave some of the changes written, so it waits for `work`, which needs no server. */
async function uninterrupted<T>(work: () => Promise<T>): Promise<T> {
  const wait = (): void => {};
  process.on("SIGINT", wait);
  return work().finally(() => process.off("SIGINT", wait));
}

function reportsOf({ changes, withheld }: Pending, result: Written | undefined): FileReport[] {
  const written = new Set(result?.changes);
  const conflict = "it would remove work that you have not committed";
  const refusals = withheld.map((change) => ({ path: change.path, change: kindOf(change), written: false, conflict }));
  const reports = changes.map((change) => ({
    path: change.path,
    change: kindOf(change),
    written: written.has(change),
    conflict: result?.problems.get(change.path) ?? null,
  }));
  return result === undefined ? reports : [...reports, ...refusals];
}

function list(terminal: Terminal, heading: string, files: FileReport[], most?: number): void {
  const show = ({ path, change, conflict }: FileReport): void => {
    terminal.write(`  ${change.padEnd(9)}`, STYLES[change]);
    terminal.write(` ${showPath(path)}${conflict === null ? "" : `: ${conflict}`}\n`);
  };
  printSome(terminal, heading, files, show, most);
}

function listFiles(terminal: Terminal, files: FileReport[], { dir = "", write }: FolderOptions): void {
  const written = files.filter((file) => file.written);
  const conflicts = files.filter((file) => file.conflict !== null);
  const others = files.filter((file) => !file.written && file.conflict === null);
  list(terminal, `Wrote ${counted(written.length, "change")} to ${showPath(dir)}`, written);
  list(terminal, `Did not write ${counted(conflicts.length, "change")}`, conflicts, Infinity);
  const heldBack = `Held back ${counted(others.length, "other change")}, so that none is written without the rest`;
  list(terminal, write ? heldBack : `The agent changed ${counted(others.length, "file")}`, others);
}

/** Says where the agent's version is not taken as it is. */
export function noteKept(terminal: Terminal, kept: string[]): void {
  if (kept.length === 0) return;
  const names = kept.slice(0, LIMITS.cliListedFiles).map(showPath).join(", ");
  const more = kept.length > LIMITS.cliListedFiles ? ", …" : "";
  terminal.note(`Kept your uncommitted work, which the agent had removed, in ${names}${more}`, "yellow");
}

/** Says what the agent changed, after writing it to the folder if that was asked for. */
export async function reportChanges(
  context: Context,
  sessionId: string,
  options: FolderOptions,
): Promise<FileReport[]> {
  const { api, terminal } = context;
  const { dir, write = false } = options;
  // A self-hosted environment's files stay on its worker. Asking for them in a folder is refused below.
  if (dir === undefined && "belay_work" in (await api.session(sessionId))) return [];
  const points = [...(await checkpointIds(api, sessionId)), sessionId];
  await using comparison = await compare(api, sessionId, await baselineOf(api, sessionId));
  const source = { ...comparison, sessionId, points };
  if (dir !== undefined && write) await mkdir(dir, { recursive: true });
  // A new folder is missing if the turn was cut short, and so nothing is written.
  const folder = dir !== undefined && existsSync(dir) ? new Folder(dir) : undefined;
  const pending = await pendingFor(source, dir === undefined ? undefined : (folder ?? null));
  const commits = bringCommits(source, folder, write);
  const result = folder && write ? await uninterrupted(() => bringBack(folder, source, pending)) : undefined;

  const files = reportsOf(pending, result);
  for (const [path, conflict] of commits.problems) files.push({ path, change: "modified", written: false, conflict });
  listFiles(terminal, files, options);
  noteKept(terminal, pending.kept);
  if (result?.savedIn) terminal.line(`The uncommitted versions that this replaced are in ${result.savedIn}`, "yellow");
  listCommits(terminal, commits.refs);
  const command = (dir: string): string => `${BELAY} attach ${sessionId} --dir ${shellWord(dir)} --write`;
  if (result && result.problems.size + pending.withheld.length > 0)
    terminal.line(`To get the agent's versions: ${command("NEW_FOLDER")}`);
  else if (!write && files.length + commits.refs.length > 0)
    terminal.line(`To get them: ${command(dir ?? "NEW_FOLDER")}`);
  await listOutputs(context, sessionId);
  return files;
}
