import type { Pack } from "../../core/ports/workspace.ts";
import type { Chunks } from "../bytes.ts";
import type { Capacity } from "../capacity.ts";
import type { Entry } from "../pack/entry.ts";
import type { PackRecord, Records } from "../pack/records.ts";

export interface Stat {
  kind: "file" | "folder" | "symlink";
  mode: number;
  mtimeUs: number;
  /** Of a file. Otherwise 0. */
  size: number;
  /** Of a symlink. Otherwise empty. */
  target: string;
  /** Tells a file from another that took its place. */
  inode: number | string;
  /** Moves whenever a file changes, even if its size and mtime are put back. */
  ctime: number;
  /** What all names of a hard-linked file share. Otherwise empty. */
  linkId: string;
}

export interface OpenFile {
  /** From before the content is read. */
  stat: Stat;
  /** A further change might leave `stat` as it is, so only the content can tell. */
  racy: boolean;
  content: Chunks;
  close(): void;
}

/** The files that a mirror watches. No method follows a symlink at `path`, and special files count as missing. */
export interface Volume {
  readonly capacity: Capacity;
  /** Wraps each pack and each restore. */
  use<T>(work: () => Promise<T>): Promise<T>;

  stat(path: string): Promise<Stat | undefined>;
  /** What a folder holds, by name. A folder that has vanished is empty. */
  list(path: string): Promise<[string, Stat][]>;
  /** Returns nothing unless `path` is a file. */
  open(path: string): Promise<OpenFile | undefined>;
  /** Holds a pack until it is read. */
  spool(pack: AsyncIterable<Uint8Array>): Promise<Pack>;

  /** Sees the records of each pack before they are applied, and passes them on. */
  prepare(records: AsyncIterable<PackRecord>): Records;
  /** Removes `path` and all that it holds, if it is there. */
  remove(path: string): Promise<void>;
  /** Makes `path` a folder. One that is there keeps what it holds. */
  makeFolder(path: string): Promise<void>;
  /** Sets a folder's mode and mtime, once all that it holds is written. */
  finishFolder(entry: Entry): Promise<Stat>;
  /** Puts a file or symlink in place of whatever is there. `twin` is an earlier name of the same file. */
  write(record: PackRecord, twin: string | undefined): Promise<Stat>;
}
