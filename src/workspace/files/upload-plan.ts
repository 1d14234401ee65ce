import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import { type Entry, newEntry } from "../pack/entry.ts";
import { lineageOf, parentOf, quote, WORKSPACE } from "../paths.ts";
import { findIn, type Folder, type Tree } from "../storage/tree.ts";

const NOTHING: Folder = { layers: [] };
export const NEW_FOLDER_MODE = 0o755;
const NEW_FILE_MODE = 0o644;

export function tooLarge(limit: number, unit: string): ApiError {
  return new ApiError(413, `The upload is over its limit of ${limit.toLocaleString("en-US")} ${unit}. Split it up.`);
}

/**
 * The paths of one upload, checked against each other and against the workspace. An upload replaces files and
 * symlinks. It never removes a folder, and never writes through a symlink.
 */
export class UploadPlan {
  readonly #tree: Tree;
  readonly #nowUs = Date.now() * 1000;
  /** `stored` is what the workspace holds there already. */
  readonly #paths = new Map<string, { entry: Entry; stored: Folder }>();
  #nameBytes = 0;
  #contentBytes = 0;

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** A plain file keeps the mode of the one that it replaces. */
  async fileAt(path: string): Promise<Entry> {
    const old = (await this.#tree.find(path))?.entry;
    return newEntry("file", path, { mode: old?.kind === "file" ? old.mode : NEW_FILE_MODE, mtimeUs: this.#nowUs });
  }

  async add(entry: Entry): Promise<void> {
    if (!this.#paths.has(parentOf(entry.path))) {
      for (const path of lineageOf(parentOf(entry.path))) if (!this.#paths.has(path)) await this.#put(path, undefined);
    }
    await this.#put(entry.path, entry);
  }

  countContent(bytes: number): void {
    this.#contentBytes += bytes;
    if (this.#contentBytes > LIMITS.uploadUnpackedBytes) throw tooLarge(LIMITS.uploadUnpackedBytes, "unpacked bytes");
  }

  entryAt(path: string): Entry | undefined {
    return this.#paths.get(path)?.entry;
  }

  /** With no `given` entry, `path` is a folder above one. It keeps its mode, or is made. */
  async #put(path: string, given: Entry | undefined): Promise<void> {
    const parent = this.#paths.get(parentOf(path));
    if (parent && parent.entry.kind !== "folder") throw conflict(parent.entry.path, parent.entry.kind, "folder");
    const node = await findIn(parent?.stored ?? this.#tree, path);
    const mode = node?.entry.mode ?? NEW_FOLDER_MODE;
    const entry = given ?? newEntry("folder", path, { mode, mtimeUs: this.#nowUs });
    const old = path === WORKSPACE ? "folder" : (this.entryAt(path) ?? node?.entry)?.kind;
    if (old && (old === "folder") !== (entry.kind === "folder")) throw conflict(path, old, entry.kind);
    this.#paths.set(path, { entry, stored: node?.layers.length ? { layers: node.layers } : NOTHING });
    this.#nameBytes += path.length + entry.link.length;
    if (this.#paths.size > LIMITS.uploadEntries) throw tooLarge(LIMITS.uploadEntries, "files and folders");
    if (this.#nameBytes > LIMITS.uploadNamesBytes) throw tooLarge(LIMITS.uploadNamesBytes, "bytes of names");
  }
}

function conflict(path: string, old: Entry["kind"], wanted: Entry["kind"]): ApiError {
  return new ApiError(409, `${quote(`/${path}`)} is a ${old}, and the upload needs a ${wanted} there.`);
}
