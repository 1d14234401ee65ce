import { Buffer } from "node:buffer";
import type { IFileSystem } from "just-bash";
import type { Pack } from "../core/ports/workspace.ts";
import { LIMITS } from "../limits.ts";
import { tap, toStream } from "./bytes.ts";
import { type Capacity, checkCapacity } from "./capacity.ts";
import type { WorkspaceMirror } from "./mirror.ts";
import { type Entry, hidesOlder, MODE_BITS } from "./pack/entry.ts";
import type { PackRecord } from "./pack/records.ts";
import { fromText, nameOf, parentOf, quote, ROOTS, toText } from "./paths.ts";
import { createMirror } from "./tracking/create-mirror.ts";
import type { OpenFile, Stat, Volume } from "./tracking/volume.ts";

const CAPACITY: Capacity = {
  bytes: LIMITS.isolateDiskBytes,
  entries: LIMITS.isolateDiskEntries,
  advice: "The isolate tier keeps files in memory. Use an environment with another tier, or fewer and smaller files.",
};

/** just-bash's files, which have no ctime and no true hard links. Each write gives a file a new identity. */
class MemoryVolume implements Volume {
  readonly capacity = CAPACITY;
  readonly #fs: IFileSystem;
  /** Paths by folder. `readdir` looks at every path there is, so calling it for each folder would be quadratic. */
  #folders: Map<string, string[]> | undefined;
  /** A name with a lone surrogate has no bytes that would lead back to it. */
  readonly #spellings = new Map<string, string>();

  constructor(fs: IFileSystem) {
    this.#fs = fs;
  }

  use<T>(work: () => Promise<T>): Promise<T> {
    this.#folders = undefined;
    return work();
  }

  async stat(path: string): Promise<Stat | undefined> {
    const found = await this.#fs.lstat(this.#locate(path)).catch(() => undefined);
    if (!found) return undefined;
    return {
      kind: found.isSymbolicLink ? "symlink" : found.isDirectory ? "folder" : "file",
      mode: found.mode & MODE_BITS,
      mtimeUs: found.mtime.getTime() * 1000 || 0,
      size: found.isFile ? found.size : 0,
      target: found.isSymbolicLink ? fromText(await this.#fs.readlink(this.#locate(path))) : "",
      inode: found.identity ?? "",
      ctime: 0,
      linkId: "",
    };
  }

  async list(folder: string): Promise<[string, Stat][]> {
    this.#folders ??= this.#survey();
    const found: [string, Stat][] = [];
    for (const path of this.#folders.get(folder) ?? []) {
      const stat = await this.stat(path);
      if (stat) found.push([nameOf(path), stat]);
    }
    return found;
  }

  async open(path: string): Promise<OpenFile | undefined> {
    const stat = await this.stat(path);
    if (stat?.kind !== "file") return undefined;
    const content = [await this.#fs.readFileBuffer(this.#locate(path))];
    return { stat, racy: stat.inode === "", content, close: () => undefined };
  }

  async spool(pack: AsyncIterable<Uint8Array>): Promise<Pack> {
    const chunks = await Array.fromAsync(pack);
    return { size: chunks.reduce((sum, chunk) => sum + chunk.length, 0), body: toStream(chunks) };
  }

  /** Frees all that the pack replaces before anything is written. Otherwise a renamed file would need its room twice. */
  async *prepare(records: AsyncIterable<PackRecord>): AsyncGenerator<PackRecord> {
    const usage = { bytes: 0, entries: 0 };
    const held: PackRecord[] = [];
    const count = (bytes: number, entries: number): void => {
      usage.bytes += bytes;
      usage.entries += entries;
      checkCapacity(usage, CAPACITY);
    };
    for await (const { entry, content } of records) {
      count(0, entry.kind === "deleted" ? 0 : 1);
      // A copy, so that a small file does not keep a whole block of the pack alive.
      const bytes = new Uint8Array(
        Buffer.concat(await Array.fromAsync(tap(content, ({ length }) => count(length, 0)))),
      );
      held.push({ entry, content: [bytes] });
      if (hidesOlder(entry) && !ROOTS.includes(entry.path)) await this.remove(entry.path);
      else if (entry.kind === "folder") await this.makeFolder(entry.path);
    }
    this.#folders = undefined;
    yield* held;
  }

  remove(path: string): Promise<void> {
    return this.#fs.rm(this.#locate(path), { recursive: true, force: true });
  }

  async makeFolder(path: string): Promise<void> {
    if ((await this.stat(path))?.kind === "folder") return;
    await this.remove(path);
    await this.#fs.mkdir(this.#locate(path), { recursive: true });
  }

  async finishFolder(entry: Entry): Promise<Stat> {
    await this.#setAttributes(entry);
    return this.#statWritten(entry.path);
  }

  async write({ entry, content }: PackRecord): Promise<Stat> {
    const place = this.#locate(entry.path);
    if (entry.kind === "symlink") {
      // A symlink's own mtime cannot be set here.
      await this.#fs.symlink(toText(entry.link), place);
    } else {
      for await (const bytes of content) await this.#fs.writeFile(place, bytes).catch(explainNoSpace);
      await this.#setAttributes(entry);
    }
    return this.#statWritten(entry.path);
  }

  async #setAttributes({ path, mode, mtimeUs }: Entry): Promise<void> {
    const mtime = new Date(Math.floor(mtimeUs / 1000));
    await this.#fs.chmod(this.#locate(path), mode);
    await this.#fs.utimes(this.#locate(path), mtime, mtime);
  }

  async #statWritten(path: string): Promise<Stat> {
    const stat = await this.stat(path);
    if (!stat) throw new Error(`${quote(path)} vanished`);
    return stat;
  }

  #locate(path: string): string {
    return this.#spellings.get(path) ?? `/${toText(path)}`;
  }

  #survey(): Map<string, string[]> {
    this.#spellings.clear();
    const paths = this.#fs.getAllPaths().map((text) => {
      const path = fromText(text.slice(1));
      if (!text.isWellFormed()) this.#spellings.set(path, text);
      return path;
    });
    return Map.groupBy(paths, parentOf);
  }
}

function explainNoSpace(error: unknown): never {
  if (String(error).includes("ENOSPC")) checkCapacity({ bytes: Infinity, entries: 0 }, CAPACITY);
  throw error;
}

export function createMemoryMirror(fs: IFileSystem): WorkspaceMirror {
  return createMirror(new MemoryVolume(fs));
}
