import { type FileHandle, mkdir } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { counted, showAge, showBytes, showPath } from "../../src/client/text.ts";
import { OUTPUTS_FOLDER } from "../../src/sandbox/workspace/roots.ts";
import type { WorkspaceEntry } from "../../src/sandbox/workspace/schemas.ts";
import { download } from "../client/workspace.ts";
import { chunksOf, scratchFile, scratchFolder } from "../folder/archive.ts";
import { Blobs } from "../folder/blobs.ts";
import type { Manifest } from "../folder/manifest.ts";
import { touchesGit } from "../folder/paths.ts";
import { changesOf } from "../folder/plan.ts";
import { Snapshot } from "../folder/snapshot.ts";
import { writeEach } from "../folder/write-back.ts";
import { printList } from "../output/table.ts";
import type { Terminal } from "../output/terminal.ts";
import { type Context, EXIT } from "./context.ts";
import { downloadOutput, outputsOf, pathOf } from "./outputs.ts";

interface FilesOptions {
  at?: string;
  save?: string;
  tar?: true;
}

function nameOf({ name, type, target }: WorkspaceEntry): string {
  return showPath(name) + (type === "directory" ? "/" : target === null ? "" : ` -> ${showPath(target)}`);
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
async function save(terminal: Terminal, manifest: Manifest, blobs: Blobs, folder: string): Promise<number> {
  await mkdir(folder, { recursive: true });
  const changes = changesOf(new Map(), manifest);
  const conflicts = await writeEach(folder, changes, blobs);
  for (const { path } of changes) {
    const conflict = conflicts.get(path) ?? null;
    terminal.value({ type: "cli.file", path, written: conflict === null, conflict });
    if (conflict !== null) terminal.line(`Did not save ${showPath(path)}: ${conflict}`, "red");
  }
  terminal.line(`Saved ${counted(changes.length - conflicts.size, "file")} in ${showPath(folder)}`);
  return conflicts.size === 0 ? EXIT.ok : EXIT.failed;
}

async function saveTar(terminal: Terminal, tar: FileHandle, folder: string): Promise<number> {
  await using scratch = await scratchFolder();
  const snapshot = await Snapshot.of(tar, scratch.path);
  const blobs = new Blobs(scratch.path);
  await snapshot.extract([...snapshot.manifest.values()], blobs);
  return await save(terminal, snapshot.manifest, blobs, folder);
}

/** `path` is a file or a folder in the outputs folder, or empty. */
async function outputs(
  { api, terminal }: Context,
  sessionId: string,
  path: string,
  options: FilesOptions,
): Promise<number> {
  if (options.at !== undefined || options.tar) throw new Error("--at and --tar are only for /workspace.");
  const prefix = path === "" ? "" : `${path}/`;
  const all = await Array.fromAsync(outputsOf(api, sessionId));
  const found = all.filter((output) => `${pathOf(output)}/`.startsWith(prefix));
  if (found.length === 0 && path !== "") throw new Error(`There is no ${showPath(`${OUTPUTS_FOLDER}/${path}`)}.`);
  await using file = await scratchFile();
  if (options.save !== undefined) {
    await using scratch = await scratchFolder();
    const blobs = new Blobs(scratch.path);
    const manifest: Manifest = new Map();
    for (const output of found.filter((output) => !touchesGit(pathOf(output)))) {
      await downloadOutput(api, output, file);
      manifest.set(pathOf(output).slice(prefix.length) || output.filename, await blobs.add(chunksOf(file), 0));
    }
    return await save(terminal, manifest, blobs, options.save);
  }
  if (found[0] !== undefined && pathOf(found[0]) === path) {
    await downloadOutput(api, found[0], file);
    return await print(terminal, file).then(() => EXIT.ok);
  }
  await printList(terminal, found, {
    cells: {
      SIZE: ({ size_bytes }) => showBytes(size_bytes),
      AGE: ({ created_at }) => showAge(created_at),
      NAME: (output) => showPath(pathOf(output)),
    },
    empty: "The session has no outputs.",
    isWhole: true,
  });
  return EXIT.ok;
}

export async function files(context: Context, sessionId: string, path = "", options: FilesOptions): Promise<number> {
  const { api, terminal } = context;
  if (`${path}/`.startsWith(`${OUTPUTS_FOLDER}/`)) {
    return outputs(context, sessionId, path.slice(OUTPUTS_FOLDER.length).replace(/^\/+|\/+$/g, ""), options);
  }
  if (options.tar && terminal.out.isTTY === true) throw new Error("A tar is not text. Send it to a file or a pipe.");
  const query = { path, at: options.at, format: options.tar || options.save ? ("tar" as const) : undefined };
  await using file = await scratchFile();
  let listing = await download(api, sessionId, query, file);
  if (options.save !== undefined) return await saveTar(terminal, file, options.save);
  if (listing === undefined) return await print(terminal, file).then(() => EXIT.ok);

  const entries = listing.data;
  while (listing?.next_page) {
    listing = await download(api, sessionId, { ...query, page: listing.next_page }, file);
    entries.push(...(listing?.data ?? []));
  }
  await printList(terminal, entries, {
    cells: {
      MODE: ({ mode }) => mode.toString(8),
      SIZE: ({ size }) => (size === null ? "" : showBytes(size)),
      AGE: ({ modified_at }) => showAge(modified_at),
      NAME: nameOf,
    },
    empty: "The folder is empty.",
    isWhole: true,
  });
  return EXIT.ok;
}
