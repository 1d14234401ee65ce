import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { LIMITS } from "../../src/limits.ts";
import { download } from "../client/workspace.ts";
import { scan, scratchFile } from "../folder/archive.ts";
import { loadBaseline, saveBaseline } from "../folder/baseline.ts";
import { Folder } from "../folder/folder.ts";
import type { Manifest } from "../folder/manifest.ts";
import { changesOf, kindOf } from "../folder/plan.ts";
import { writeBack } from "../folder/write-back.ts";
import { BELAY } from "../output/invocation.ts";
import type { Terminal } from "../output/terminal.ts";
import { counted, shellWord, showPath } from "../output/text.ts";
import type { FolderOptions } from "../usage/sessions.ts";
import type { Context } from "./context.ts";

export interface FileReport {
  path: string;
  change: ReturnType<typeof kindOf>;
  written: boolean;
  /** Why it was not written, though that was asked for. */
  conflict: string | null;
}

const STYLES = { added: "green", modified: "yellow", deleted: "red" } as const;

async function compare({ api }: Context, sessionId: string, { dir, write }: FolderOptions): Promise<FileReport[]> {
  await using tar = await scratchFile();
  await download(api, sessionId, { path: "", format: "tar" }, tar);
  if (dir !== undefined && write) await mkdir(dir, { recursive: true });
  // A new folder is missing if the turn was cut short, and so nothing is written.
  const folder = dir !== undefined && existsSync(dir) ? new Folder(dir) : undefined;
  const base: Manifest = folder ? await loadBaseline(sessionId, folder.root) : new Map<string, string>();
  const changes = changesOf(base, await scan(tar), (path) => folder?.ignores(path) ?? false);

  let conflicts: Map<string, string> | undefined;
  if (folder !== undefined && write && changes.length > 0) {
    conflicts = await writeBack(folder.root, changes, tar);
    for (const { path, after } of changes) {
      if (conflicts.has(path)) continue;
      if (after === undefined) base.delete(path);
      else base.set(path, after);
    }
    await saveBaseline(sessionId, folder.root, base);
  }
  return changes.map((change) => ({
    path: change.path,
    change: kindOf(change),
    written: conflicts?.has(change.path) === false,
    conflict: conflicts?.get(change.path) ?? null,
  }));
}

function list(terminal: Terminal, heading: string, files: FileReport[], most: number): void {
  if (files.length === 0) return;
  terminal.line(`\n${heading}`, "bold");
  for (const { path, change, conflict } of files.slice(0, most)) {
    terminal.write(`  ${change.padEnd(9)}`, STYLES[change]);
    terminal.write(` ${showPath(path)}${conflict === null ? "" : `: ${conflict}`}\n`);
  }
  if (files.length > most) terminal.line(`  … and ${files.length - most} more`, "dim");
}

/** Says what the agent changed, after writing it to the folder if that was asked for. */
export async function reportChanges(
  context: Context,
  sessionId: string,
  options: FolderOptions,
): Promise<FileReport[]> {
  const { terminal } = context;
  const files = await compare(context, sessionId, options);
  const conflicts = files.filter((file) => file.conflict !== null);
  const others = files.filter((file) => file.conflict === null);
  const count = counted(others.length, options.write ? "change" : "file");
  const heading = options.write ? `Wrote ${count} to ${showPath(options.dir ?? "")}` : `The agent changed ${count}`;
  list(terminal, heading, others, LIMITS.cliListedFiles);
  list(terminal, `Did not write ${counted(conflicts.length, "change")}`, conflicts, Infinity);

  const command = (dir: string): string => `${BELAY} attach ${sessionId} --dir ${shellWord(dir)} --write`;
  if (conflicts.length > 0) terminal.line(`To get the agent's versions: ${command("NEW_FOLDER")}`);
  else if (!options.write && files.length > 0) terminal.line(`To get them: ${command(options.dir ?? "NEW_FOLDER")}`);
  return files;
}
