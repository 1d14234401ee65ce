import { type FileHandle, mkdir } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { WorkspaceEntry } from "../../src/protocol/workspace.ts";
import { download } from "../client/workspace.ts";
import { chunksOf, scan, scratchFile } from "../folder/archive.ts";
import { writeBack } from "../folder/write-back.ts";
import { printTable } from "../output/table.ts";
import type { Terminal } from "../output/terminal.ts";
import { counted, showAge, showBytes, showPath } from "../output/text.ts";
import type { FilesOptions } from "../usage/past.ts";
import type { Context } from "./context.ts";
import { EXIT } from "./exit.ts";

function rowOf({ name, type, mode, size, modified_at, target }: WorkspaceEntry): string[] {
  const suffix = type === "directory" ? "/" : target === null ? "" : ` -> ${showPath(target)}`;
  return [mode.toString(8), size === null ? "" : showBytes(size), showAge(modified_at), showPath(name) + suffix];
}

/** A pipe or a file gets the exact bytes. A terminal gets only what it can safely show. */
async function print(terminal: Terminal, file: FileHandle): Promise<void> {
  if (terminal.json) throw new Error("That is a file, and --json is for folders. Leave it out to get the bytes.");
  if (terminal.out.isTTY !== true) return pipeline(chunksOf(file), process.stdout, { end: false });
  const decoder = new TextDecoder();
  for await (const chunk of chunksOf(file)) terminal.write(decoder.decode(chunk, { stream: true }));
  terminal.endLine();
}

/** Only adds files, by the rules of `--write`. */
async function save(terminal: Terminal, tar: FileHandle, folder: string): Promise<number> {
  const { manifest } = await scan(tar);
  await mkdir(folder, { recursive: true });
  const changes = Array.from(manifest, ([path, after]) => ({ path, before: undefined, after }));
  const conflicts = await writeBack(folder, changes, tar);
  for (const { path } of changes) {
    const conflict = conflicts.get(path) ?? null;
    terminal.value({ type: "cli.file", path, written: conflict === null, conflict });
    if (conflict !== null) terminal.line(`Did not save ${showPath(path)}: ${conflict}`, "red");
  }
  terminal.line(`Saved ${counted(changes.length - conflicts.size, "file")} in ${showPath(folder)}`);
  return conflicts.size === 0 ? EXIT.ok : EXIT.failed;
}

export async function files(context: Context, sessionId: string, path: string, options: FilesOptions): Promise<number> {
  const { api, terminal } = context;
  if (options.tar && terminal.out.isTTY === true) throw new Error("A tar is not text. Send it to a file or a pipe.");
  const query = { path, at: options.at, format: options.tar || options.save ? ("tar" as const) : undefined };
  await using file = await scratchFile();
  let listing = await download(api, sessionId, query, file);
  if (options.save !== undefined) return await save(terminal, file, options.save);
  if (listing === undefined) return await print(terminal, file).then(() => EXIT.ok);

  const entries = listing.data;
  while (listing?.next_page) {
    listing = await download(api, sessionId, { ...query, page: listing.next_page }, file);
    entries.push(...(listing?.data ?? []));
  }
  for (const entry of entries) terminal.value(entry);
  if (entries.length > 0) printTable(terminal, ["MODE", "SIZE", "AGE", "NAME"], entries.map(rowOf), Infinity);
  else terminal.note("The folder is empty.");
  return EXIT.ok;
}
