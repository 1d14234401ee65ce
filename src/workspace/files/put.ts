import { StepFailed } from "../../core/ports/faults.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import { ApiError } from "../../protocol/errors.ts";
import { type Chunks, gather } from "../bytes.ts";
import { hidesOlder, MODE_BITS, newEntry } from "../pack/entry.ts";
import type { PackRecord } from "../pack/records.ts";
import { fromText, isWithin, lineageOf, parentOf, quote, WORKSPACE } from "../paths.ts";
import type { Shelf } from "../storage/shelf.ts";
import { Tree } from "../storage/tree.ts";
import { namesOf, pathIn } from "./locate.ts";
import { inPathOrder, RUN_BYTES, storeInRuns } from "./runs.ts";
import { NEW_FOLDER_MODE } from "./upload-plan.ts";

/** `path` is absolute, under /workspace or /mnt. A removal takes a folder with all that it holds. */
export type FileChange =
  | { path: string; size: number; mode: number; body: Chunks }
  | { path: string; remove: true }
  | { path: string; folder: true };
export type FileChanges = AsyncIterable<FileChange> | Iterable<FileChange>;

/** What a held entry costs in memory, besides its path and content. */
const ENTRY_BYTES = 512;

function placeOf(absolute: string): string {
  const [root = "", ...names] = namesOf(fromText(absolute));
  if (absolute.startsWith("/") && [WORKSPACE, "mnt"].includes(root) && names.length > 0) {
    return pathIn(root, names.join("/"));
  }
  throw new ApiError(400, `The path ${quote(fromText(absolute))} is not under /workspace or /mnt.`);
}

async function* exactly(size: number, body: Chunks, path: string): AsyncGenerator<Uint8Array> {
  let received = 0;
  for await (const chunk of body) {
    if ((received += chunk.length) > size) break;
    yield chunk;
  }
  if (received !== size) throw new StepFailed(`${quote(`/${path}`)} does not have ${size} bytes.`, { retryable: true });
}

/** The changes that go into one pack, on top of a tree. */
class Run {
  bytes = 0;
  readonly #tree: Tree;
  readonly #held = new Map<string, PackRecord>();
  readonly #mtimeUs = Date.now() * 1000;

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  async apply(change: FileChange): Promise<void> {
    const path = placeOf(change.path);
    if ("remove" in change) {
      if (await this.#exists(path)) await this.#hold({ entry: newEntry("deleted", path), content: [] });
      return;
    }
    if ("folder" in change) {
      for (const folder of lineageOf(path)) await this.#holdFolder(folder);
      return;
    }
    const entry = newEntry("file", path, { mode: change.mode & MODE_BITS, mtimeUs: this.#mtimeUs });
    const content = exactly(change.size, change.body, path);
    this.bytes += change.size;
    // The file that fills a run is its last, so it can be streamed.
    await this.#hold({ entry, content: this.bytes > RUN_BYTES ? content : [await gather(content)] });
  }

  records(): PackRecord[] {
    return inPathOrder(this.#held.values());
  }

  async #exists(path: string): Promise<boolean> {
    if (this.#held.has(path)) return true;
    const hidden = lineageOf(path).some((step) => {
      const held = this.#held.get(step)?.entry;
      return held !== undefined && hidesOlder(held);
    });
    return !hidden && (await this.#tree.find(path)) !== undefined;
  }

  async #hold(record: PackRecord): Promise<void> {
    const { path } = record.entry;
    for (const folder of lineageOf(parentOf(path))) await this.#holdFolder(folder);
    if (this.#held.get(path)?.entry.kind === "folder") {
      for (const other of this.#held.keys()) if (isWithin(other, path)) this.#held.delete(other);
    }
    this.#set(record);
  }

  /** A folder that exists keeps its mode. */
  async #holdFolder(path: string): Promise<void> {
    const held = this.#held.get(path)?.entry;
    if (held?.kind === "folder") return;
    const old = held ?? (await this.#tree.find(path))?.entry;
    const mode = old?.kind === "folder" ? old.mode : NEW_FOLDER_MODE;
    const emptied = old !== undefined && old.kind !== "folder";
    this.#set({ entry: newEntry("folder", path, { mode, mtimeUs: this.#mtimeUs, emptied }), content: [] });
  }

  #set(record: PackRecord): void {
    this.bytes += ENTRY_BYTES + record.entry.path.length;
    this.#held.set(record.entry.path, record);
  }
}

/** Stores `changes`, applied in order, as one layer that goes on top of `layers`. */
export async function storeChanges(shelf: Shelf, layers: readonly Layer[], changes: FileChanges): Promise<Layer> {
  try {
    return await storeInRuns(shelf, layers, async (runs) => {
      let run = new Run(await Tree.open(shelf, layers));
      for await (const change of changes) {
        await run.apply(change);
        if (run.bytes <= RUN_BYTES) continue;
        await runs.add(run.records());
        run = new Run(await Tree.open(shelf, [...layers, ...runs.layers]));
      }
      if (run.bytes > 0) await runs.add(run.records());
    });
  } catch (error) {
    throw error instanceof ApiError ? new StepFailed(error.message, { retryable: error.status === 503 }) : error;
  }
}
