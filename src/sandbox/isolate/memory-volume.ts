import { LIMITS } from "../../limits.ts";
import { type Capacity, checkCapacity } from "../workspace/capacity.ts";
import { MODE_BITS, type PackEntry } from "../workspace/pack/entry.ts";
import { fromText, toText } from "../workspace/paths.ts";
import type { Pause, Stat, Volume } from "../workspace/tracking/volume.ts";
import type { Inode, MemoryDisk } from "./memory-disk.ts";
import { DiskError } from "./system/errors.ts";

const CAPACITY: Capacity = {
  bytes: LIMITS.isolateDiskBytes,
  entries: LIMITS.isolateDiskEntries,
  advice: "The isolate tier keeps files in memory. Use an environment with another tier, or fewer and smaller files.",
};

const locate = (path: string): string => `/${toText(path)}`;

const statOf = ({ kind, mode, modifiedMs, bytes, target, version }: Inode): Stat => ({
  kind: kind === "link" ? "symlink" : kind,
  mode: mode & MODE_BITS,
  mtimeUs: modifiedMs * 1000,
  size: bytes.length,
  target: fromText(target),
  inode: version,
  ctime: 0,
  linkId: "",
});

function withAttributes(node: Inode, { mode, mtimeUs }: PackEntry): Stat {
  [node.mode, node.modifiedMs] = [mode, Math.floor(mtimeUs / 1000)];
  return statOf(node);
}

function explainingNoSpace(make: () => Inode): Inode {
  try {
    return make();
  } catch (error) {
    if (error instanceof DiskError && error.code === "ENOSPC") checkCapacity({ bytes: Infinity, entries: 0 }, CAPACITY);
    throw error;
  }
}

/** The disk as checkpoints see it. It has no ctime and no hard links, and each write gives a file a new inode number. */
export class MemoryVolume implements Volume {
  readonly top = "/";
  readonly capacity = CAPACITY;
  readonly #disk: MemoryDisk;
  /** The files that a restore has begun to write. */
  readonly #partialFiles = new Map<PackEntry, Uint8Array>();

  constructor(disk: MemoryDisk) {
    this.#disk = disk;
  }

  use<T>(work: () => Promise<T>): Promise<T> {
    return work().finally(() => this.#partialFiles.clear());
  }

  async pause(): Promise<Pause> {
    return { resume: await this.#disk.gate.close(), racyUntil: ({ kind }) => (kind === "file" ? 0 : Infinity) };
  }

  async stat(path: string): Promise<Stat | undefined> {
    const node = this.#disk.find(locate(path), false);
    return node && statOf(node);
  }

  async list(folder: string): Promise<[string, Stat][]> {
    const children = this.#disk.find(locate(folder), false)?.children ?? [];
    return Array.from(children, ([name, node]) => [fromText(name), statOf(node)]);
  }

  async *read(path: string, size: number): AsyncGenerator<Uint8Array> {
    const node = this.#disk.find(locate(path), false);
    if (node?.kind === "file") yield node.bytes.subarray(0, size);
  }

  freeBytes(): number {
    return this.capacity.bytes;
  }

  async remove(path: string): Promise<void> {
    this.#disk.remove(locate(path), { recursive: true });
  }

  async makeFolder(path: string): Promise<void> {
    if ((await this.stat(path))?.kind === "folder") return;
    await this.remove(path);
    explainingNoSpace(() => this.#disk.makeFolder(locate(path)));
  }

  async finishFolder(entry: PackEntry): Promise<Stat> {
    return withAttributes(this.#disk.get(locate(entry.path)), entry);
  }

  write(entry: PackEntry, position: number, bytes: Uint8Array): void {
    const partial = this.#partialFiles.get(entry) ?? new Uint8Array(entry.size);
    partial.set(bytes, position);
    this.#partialFiles.set(entry, partial);
  }

  async finish(entry: PackEntry): Promise<Stat> {
    await this.remove(entry.path);
    const made = explainingNoSpace(() =>
      entry.kind === "symlink"
        ? this.#disk.symlink(toText(entry.link), locate(entry.path))
        : this.#disk.writeFile(locate(entry.path), this.#partialFiles.get(entry) ?? new Uint8Array(entry.size)),
    );
    this.#partialFiles.delete(entry);
    return withAttributes(made, entry);
  }

  async link(entry: PackEntry, twin: string): Promise<Stat> {
    this.write(entry, 0, this.#disk.read(locate(twin)));
    return this.finish(entry);
  }
}
