// Calls here are synchronous, because a scan through the thread pool takes several times as long.

import { Buffer } from "node:buffer";
import fs from "node:fs";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Pack } from "../../../src/core/ports/workspace.ts";
import { hasCode } from "../../../src/util/error-code.ts";
import { WORKSPACE_CAPACITY } from "../../../src/workspace/capacity.ts";
import type { Entry } from "../../../src/workspace/pack/entry.ts";
import type { PackRecord, Records } from "../../../src/workspace/pack/records.ts";
import { childOf, quote } from "../../../src/workspace/paths.ts";
import type { OpenFile, Stat, Volume } from "../../../src/workspace/tracking/volume.ts";
import { Access } from "./access.ts";
import { Spool } from "./spool.ts";

const READ_BYTES = 2 ** 20;
const STATS_BETWEEN_PAUSES = 4096;
/** Without O_NONBLOCK, a FIFO that took a file's place would hang the runner. */
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;

/** How long a file system may keep stamping the time `ctimeMs`. One that shows no fractions counts in seconds. */
function tickMs(ctimeMs: number): number {
  return ctimeMs % 1000 === 0 ? 2000 : 25;
}

/** Node takes a negative number for "now", but not a string. The quarter keeps rounding from losing a microsecond. */
function toSeconds(mtimeUs: number): string {
  return String((mtimeUs + 0.25) / 1e6);
}

/** Undoes `toSeconds`, whether or not the system kept the quarter. */
function toMicroseconds(mtimeMs: number): number {
  return Math.floor(mtimeMs * 1000 + 0.25);
}

/** Stops at `size`, so that it does not chase a file that keeps growing. */
function* readUpTo(descriptor: number, size: number): Generator<Uint8Array> {
  for (let position = 0; position < size;) {
    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, size - position));
    const length = fs.readSync(descriptor, buffer, { position });
    if (length === 0) return;
    position += length;
    yield buffer.subarray(0, length);
  }
}

export class DiskVolume implements Volume {
  readonly capacity = WORKSPACE_CAPACITY;
  readonly #access: Access;
  readonly #spool: Spool;
  #listed = 0;
  /** The ctime of the last file that the current restore wrote. */
  #writtenMs: number | undefined;

  constructor(root: string, scratch: string) {
    this.#access = new Access(root);
    this.#spool = new Spool(scratch);
  }

  async use<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } finally {
      this.#access.relockAll();
      // Restored files are not hashed. Waiting out the clock's tick makes sure that a later change moves their ctime.
      if (this.#writtenMs !== undefined) await setTimeout(tickMs(this.#writtenMs));
      this.#writtenMs = undefined;
    }
  }

  async stat(path: string): Promise<Stat | undefined> {
    return this.#stat(path);
  }

  async list(path: string): Promise<[string, Stat][]> {
    const found: [string, Stat][] = [];
    for (const name of this.#names(path)) {
      const stat = this.#stat(childOf(path, name));
      if (stat) found.push([name, stat]);
      if (++this.#listed % STATS_BETWEEN_PAUSES === 0) await setImmediate();
    }
    return found;
  }

  async open(path: string): Promise<OpenFile | undefined> {
    const descriptor = this.#access.ifThere(path, (place) => fs.openSync(place, READ_FLAGS));
    if (descriptor === undefined) return undefined;
    const close = (): void => fs.closeSync(descriptor);
    this.#access.relock(path);
    const now = Date.now();
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) {
      close();
      return undefined;
    }
    const racy = now < stats.ctimeMs + tickMs(stats.ctimeMs);
    return { stat: this.#describe(path, "file", stats), racy, content: readUpTo(descriptor, stats.size), close };
  }

  spool(pack: AsyncIterable<Uint8Array>): Promise<Pack> {
    return this.#spool.hold(pack);
  }

  prepare(records: AsyncIterable<PackRecord>): Records {
    return records;
  }

  async remove(path: string): Promise<void> {
    this.#remove(path);
  }

  async makeFolder(path: string): Promise<void> {
    if (this.#stat(path)?.kind === "folder") return;
    this.#remove(path);
    this.#access.at(path, (place) => fs.mkdirSync(place, { recursive: true }));
  }

  async finishFolder({ path, mode, mtimeUs }: Entry): Promise<Stat> {
    this.#access.at(path, (place) => {
      fs.lutimesSync(place, toSeconds(mtimeUs), toSeconds(mtimeUs));
      fs.chmodSync(place, mode);
    });
    this.#access.forget(path);
    return this.#statWritten(path);
  }

  async write({ entry, content }: PackRecord, twin: string | undefined): Promise<Stat> {
    const { path, mode } = entry;
    const time = toSeconds(entry.mtimeUs);
    if (entry.kind === "symlink") {
      this.#create(path, (place) => fs.symlinkSync(Buffer.from(entry.link, "latin1"), place));
      fs.lutimesSync(this.#access.locate(path), time, time);
    } else if (twin === undefined || !this.#link(twin, path)) {
      const descriptor = this.#create(path, (place) => fs.openSync(place, "wx", 0o600));
      try {
        for await (const chunk of content) fs.writeFileSync(descriptor, chunk);
        fs.fchmodSync(descriptor, mode);
        fs.futimesSync(descriptor, time, time);
      } finally {
        fs.closeSync(descriptor);
      }
    }
    const stat = this.#statWritten(path);
    this.#writtenMs = stat.ctime;
    return stat;
  }

  /** Returns false if the names lie on different file systems here, or the file can take no more. */
  #link(twin: string, path: string): boolean {
    try {
      this.#access.at(twin, (place) => fs.lstatSync(place));
      this.#create(path, (place) => fs.linkSync(this.#access.locate(twin), place));
      return true;
    } catch (error) {
      if (hasCode(error, "EXDEV", "EMLINK")) return false;
      throw error;
    }
  }

  /** `make` must fail if something is there, so that it never writes through a link. */
  #create<T>(path: string, make: (place: fs.PathLike) => T): T {
    try {
      return this.#access.at(path, make);
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
      this.#remove(path);
      return this.#access.at(path, make);
    }
  }

  #remove(path: string): void {
    const stats = this.#access.ifThere(path, (place) => fs.lstatSync(place, { throwIfNoEntry: false }));
    if (!stats) return;
    if (stats.isDirectory()) for (const name of this.#names(path)) this.#remove(childOf(path, name));
    this.#access.ifThere(path, stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync);
    this.#access.forget(path);
  }

  #names(path: string): string[] {
    return this.#access.ifThere(path, (place) => fs.readdirSync(place, "latin1")) ?? [];
  }

  #stat(path: string): Stat | undefined {
    return this.#access.ifThere(path, (place) => {
      const stats = fs.lstatSync(place, { throwIfNoEntry: false });
      if (stats?.isFile()) return this.#describe(path, "file", stats);
      if (stats?.isDirectory()) return this.#describe(path, "folder", stats);
      if (!stats?.isSymbolicLink()) return undefined;
      return { ...this.#describe(path, "symlink", stats), target: fs.readlinkSync(place, "latin1") };
    });
  }

  #statWritten(path: string): Stat {
    const stat = this.#stat(path);
    if (!stat) throw new Error(`another process removed ${quote(`/${path}`)}`);
    return stat;
  }

  #describe(path: string, kind: Stat["kind"], stats: fs.Stats): Stat {
    return {
      kind,
      mode: this.#access.trueMode(path, stats.mode),
      mtimeUs: toMicroseconds(stats.mtimeMs),
      size: kind === "file" ? stats.size : 0,
      target: "",
      inode: stats.ino,
      ctime: stats.ctimeMs,
      // The roots may lie on different devices, whose inodes have the same numbers.
      linkId: kind === "file" && stats.nlink > 1 ? `${stats.dev}:${stats.ino}` : "",
    };
  }
}
