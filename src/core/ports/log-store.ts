import type { Entry, RecordType } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";
import type { LoggedFile } from "./model.ts";

export interface LogRange {
  /** The first seq to read. */
  from: number;
  /** The last. */
  to?: number;
  descending?: boolean;
  types?: readonly RecordType[];
  except?: readonly RecordType[];
  thread?: number;
}

export interface LogStore {
  /** All of `work` is stored, or, if it throws, none. */
  transaction<T>(work: () => T): T;
  insert(entry: Omit<Entry, "bytes">): Entry;
  /** Reads lazily, so a caller holds only the entries that it keeps. */
  read(range: LogRange): Iterable<Entry>;
  get(seq: number): Entry | null;
  /** The entries before this seq are older than `time`, and no others are. It reads none of them. */
  firstSeqAt(time: number): number;
  /** That part of an entry's `recordJson`, a piece at a time. */
  readFile(file: LoggedFile): Iterable<Uint8Array>;
  /** A snapshot is only a cache of the fold. One from another version counts as none. */
  loadSnapshot(): SessionState | null;
  saveSnapshot(state: SessionState): void;
  /** Resolves once all that was written would survive a kill. */
  sync(): Promise<void>;
}
