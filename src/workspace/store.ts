import { StepFailed } from "../core/ports/faults.ts";
import type { Layer, LayerChange, Pack, WorkspacePort } from "../core/ports/workspace.ts";
import { LIMITS } from "../limits.ts";
import type { DiffPage, DiffQuery, FileQuery, UploadTarget } from "../protocol/workspace.ts";
import { CutShort, Malformed, toStream } from "./bytes.ts";
import { diffTrees } from "./files/diff.ts";
import { type FileChanges, storeChanges } from "./files/put.ts";
import { readFiles } from "./files/read.ts";
import { changesIn, fileAt, filesIn, foldersIn, type StoredChange, type StoredFile, touches } from "./files/stored.ts";
import { storeUpload } from "./files/upload.ts";
import { IndexedLayer } from "./storage/indexed-layer.ts";
import { keepForCount, keepForWaste, SANDBOX_LAYERS } from "./storage/merge-policy.ts";
import { Shelf, type ShelfParts } from "./storage/shelf.ts";
import { Tree } from "./storage/tree.ts";

export type { FileChange, FileChanges } from "./files/put.ts";
export type { StoredChange, StoredFile } from "./files/stored.ts";

/** The side of checkpoints that lives with the session. A layer stays readable until it is freed, even once it is merged. */
export interface WorkspaceStore extends WorkspacePort {
  /** Whether some layers are only in the session's database, where no other session can read them. */
  hasStaged(): boolean;
  /** Moves those layers to R2. */
  flush(): Promise<void>;
  /** A file, a listing or a tar. Throws `ApiError` for a bad query. */
  read(layers: readonly Layer[], query: FileQuery): Promise<Response>;
  /** A page of the files that differ. Throws `ApiError` for a bad query. */
  diff(from: readonly Layer[], to: readonly Layer[], query: DiffQuery): Promise<DiffPage>;
  /** As `save`, for a file or a tar from a client. Throws `ApiError` for a bad one. */
  upload(layers: readonly Layer[], target: UploadTarget, body: ReadableStream<Uint8Array>): Promise<LayerChange>;
  /** The regular file at an absolute path. Like `files` and `folders`, it follows that path's symlinks in /workspace. */
  file(layers: readonly Layer[], path: string): Promise<StoredFile | null>;
  /** The regular files in a folder and all below it, in path order. A folder that does not exist has none. */
  files(layers: readonly Layer[], folder: string): AsyncIterable<StoredFile>;
  /** The names of a folder's own subfolders, in order. */
  folders(layers: readonly Layer[], folder: string): Promise<string[]>;
  /** The files and symlinks at and under a folder that were written or removed, in path order. It follows no symlink. */
  changes(from: readonly Layer[], to: readonly Layer[], folder: string): AsyncIterable<StoredChange>;
  /** As `save`, for changes that Belay makes, in order. Parents are made, and whatever is in the way is replaced. */
  put(layers: readonly Layer[], changes: FileChanges): Promise<LayerChange>;
  /** The keys in R2 that this session wrote, a page at a time. */
  ownKeys(): AsyncIterable<string[]>;
  /** Deletes up to 1,000 stored objects, whichever session wrote them. */
  free(keys: string[]): Promise<void>;
}

async function* bytesOf({ size, body }: Pack): AsyncGenerator<Uint8Array> {
  let received = 0;
  for await (const chunk of body) {
    received += chunk.length;
    if (received > Math.min(size, LIMITS.packBytes)) throw new Malformed("it is too long");
    yield chunk;
  }
  if (received < size) throw new CutShort();
}

function refusePack(error: unknown): never {
  if (!(error instanceof Malformed)) throw error;
  const message = `The sandbox sent a pack that is damaged: ${error.message}.`;
  throw new StepFailed(message, { retryable: error instanceof CutShort, cause: error });
}

export function createWorkspaceStore(parts: ShelfParts): WorkspaceStore {
  const shelf = new Shelf(parts);

  async function keepAfterSave(stack: readonly Layer[], added: Layer): Promise<number> {
    const sizes = stack.map(({ size }) => size);
    const keep = keepForCount(sizes, 0, SANDBOX_LAYERS);
    // Measuring waste reads from R2, which most small checkpoints must not wait for.
    if (keep === stack.length && added.size <= LIMITS.stagedPackBytes) return keep;
    const tree = await Tree.open(shelf, stack);
    const stored = tree.layers.map(({ total }) => total).reverse();
    return Math.min(keep, keepForWaste(stored, await tree.visibleUsage()));
  }

  async function putOnTop(layers: readonly Layer[], added: Layer, keep: number): Promise<LayerChange> {
    if (keep >= layers.length) return { keep: layers.length, layer: added };
    const layer = await shelf.merge([...layers.slice(keep), added], keep === 0);
    await shelf.discard([added]);
    return { keep, layer };
  }

  function putFromOutside(layers: readonly Layer[], added: Layer): Promise<LayerChange> {
    const sizes = [...layers, added].map(({ size }) => size);
    return putOnTop(layers, added, keepForCount(sizes, SANDBOX_LAYERS, LIMITS.checkpointLayers));
  }

  async function* packsOf(layers: readonly Layer[]): AsyncGenerator<Uint8Array> {
    for (const layer of layers) yield* shelf.open(layer);
  }

  return {
    async save(layers, pack, watched) {
      const added = await shelf.store(bytesOf(pack)).catch(refusePack);
      const touched = watched !== undefined && (await touches(await IndexedLayer.open(shelf, added), watched));
      const change = await putOnTop(layers, added, await keepAfterSave([...layers, added], added));
      return touched ? { ...change, touched } : change;
    },
    upload: async (layers, target, body) => putFromOutside(layers, await storeUpload(shelf, layers, target, body)),
    put: async (layers, changes) => putFromOutside(layers, await storeChanges(shelf, layers, changes)),
    file: async (layers, path) => fileAt(await Tree.open(shelf, layers), path),
    async *files(layers, folder) {
      yield* filesIn(await Tree.open(shelf, layers), folder);
    },
    async *changes(from, to, folder) {
      yield* changesIn(await Tree.openPair(shelf, from, to), folder);
    },
    folders: async (layers, folder) => foldersIn(await Tree.open(shelf, layers), folder),
    open: (layers) => toStream(packsOf(layers)),
    read: async (layers, query) => readFiles(await Tree.open(shelf, layers), query),
    diff: async (from, to, query) => diffTrees(await Tree.openPair(shelf, from, to), query),
    hasStaged: () => shelf.hasStaged(),
    flush: () => shelf.flush(),
    ownKeys: () => shelf.ownKeys(),
    free: (keys) => shelf.free(keys),
  };
}
