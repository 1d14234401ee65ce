import { Buffer } from "node:buffer";
import { posix } from "node:path";
import { type FileContent, type FsStat, InMemoryFs } from "just-bash/browser";
import { LIMITS } from "../../limits.ts";
import { followLinks } from "../../tools/paths.ts";

type Argument<
  Method extends "writeFile" | "mkdir" | "rm" | "cp" | "createExclusive",
  Index extends number,
> = Parameters<InMemoryFs[Method]>[Index];

/** Listing a folder goes through every entry of the disk, each of which costs about as much as copying this many bytes. */
const LISTING_BYTES_PER_ENTRY = 16;

/** Reads and writes between two turns of the event loop, without which no timeout or cancellation could arrive. */
const ACCESSES_PER_TURN = 256;
const NULL_DEVICE = "/dev/null";

const missing = (): undefined => undefined;

function checkLength(path: string): void {
  // A checkpoint must also fit a real disk.
  if (path.split("/").some((name) => Buffer.byteLength(name) > LIMITS.fileNameBytes)) {
    throw new Error(`ENAMETOOLONG: a name may have ${LIMITS.fileNameBytes} bytes`);
  }
  if (path.length <= LIMITS.isolatePathChars) return;
  throw new Error(`ENAMETOOLONG: the isolate tier allows ${LIMITS.isolatePathChars} characters in a path`);
}

/**
 * just-bash's file system with a cap on entries, and with what it lacks of a real disk: a change goes through symbolic
 * links, a rewritten file keeps its mode, /dev/null stays empty, and a file cannot take the place of a folder or hold
 * other files.
 */
export class MemoryDisk extends InMemoryFs {
  /** Bytes read and copied so far: a measure of work that needs no clock. */
  trafficBytes = 0;
  /** Never less than the real count, which is too slow to take for every new entry. */
  #entries: number = LIMITS.isolateDiskEntries;
  #hasLinks = false;
  #accesses = 0;

  constructor() {
    super(undefined, { maxTotalBytes: LIMITS.isolateDiskBytes });
  }

  /** Undefined if the path is not a link. */
  async linkTarget(path: string): Promise<string | undefined> {
    return this.#hasLinks ? super.readlink(path).catch(missing) : undefined;
  }

  override async readFileBuffer(path: string): Promise<Uint8Array> {
    await this.#share();
    const bytes = await super.readFileBuffer(path);
    this.trafficBytes += bytes.length;
    return bytes;
  }

  override async writeFile(path: string, content: FileContent, options?: Argument<"writeFile", 2>): Promise<void> {
    const [target, existing] = await this.#openForWriting(path);
    if (target !== NULL_DEVICE) this.writeFileSync(target, content, options, { mode: existing?.mode });
  }

  override async appendFile(path: string, content: FileContent, options?: Argument<"writeFile", 2>): Promise<void> {
    const [target, existing] = await this.#openForWriting(path);
    // An append copies the file, but far faster than a command can work through it.
    this.trafficBytes += (existing?.size ?? 0) / 16;
    if (target !== NULL_DEVICE) await super.appendFile(target, content, options);
  }

  override async mkdir(path: string, options?: Argument<"mkdir", 1>): Promise<void> {
    await super.mkdir(await this.#admit(await this.#follow(path)), options);
  }

  override async createExclusive(path: string, options: Argument<"createExclusive", 1>): Promise<void> {
    await super.createExclusive(await this.#admit(await this.#followParent(path)), options);
  }

  override async symlink(target: string, path: string): Promise<void> {
    checkLength(target);
    this.#hasLinks = true;
    await super.symlink(target, await this.#admit(await this.#followParent(path)));
  }

  override async link(existing: string, path: string): Promise<void> {
    await super.link(await this.#follow(existing), await this.#admit(await this.#followParent(path)));
  }

  override async cp(source: string, path: string, options?: Argument<"cp", 2>): Promise<void> {
    const from = await (options?.recursive ? this.#followParent(source) : this.#follow(source));
    this.trafficBytes += (await this.lstat(from)).size;
    await super.cp(from, await this.#admit(await this.#follow(path)), options);
  }

  override async mv(source: string, path: string): Promise<void> {
    await super.mv(await this.#followParent(source), await this.#admit(await this.#followParent(path), 1));
  }

  override async rm(path: string, options?: Argument<"rm", 1>): Promise<void> {
    await super.rm(await this.#followParent(path), options);
  }

  override async chmod(path: string, mode: number): Promise<void> {
    await super.chmod(await this.#follow(path), mode);
  }

  override async readlink(path: string): Promise<string> {
    return super.readlink(await this.#followParent(path));
  }

  override async readdirWithFileTypes(path: string): ReturnType<InMemoryFs["readdirWithFileTypes"]> {
    this.trafficBytes += this.#entries * LISTING_BYTES_PER_ENTRY;
    return super.readdirWithFileTypes(await this.#follow(path));
  }

  async #share(): Promise<void> {
    if (++this.#accesses % ACCESSES_PER_TURN === 0) await new Promise((resolve) => setTimeout(resolve, 0));
  }

  async #follow(path: string): Promise<string> {
    return this.#hasLinks ? followLinks(path, (link) => this.linkTarget(link)) : posix.resolve("/", path);
  }

  async #followParent(path: string): Promise<string> {
    return posix.join(await this.#follow(posix.dirname(path)), posix.basename(path));
  }

  async #openForWriting(path: string): Promise<[target: string, existing: FsStat | undefined]> {
    await this.#share();
    const target = await this.#admit(await this.#follow(path));
    const existing = (await this.exists(target)) ? await this.stat(target) : undefined;
    if (existing?.isDirectory) throw new Error(`EISDIR: illegal operation on a directory, write '${path}'`);
    return [target, existing];
  }

  /** Returns `path` if it, and the folders missing above it, can be made. `freed` entries are about to go. */
  async #admit(path: string, freed = 0): Promise<string> {
    checkLength(path);
    let added = 0;
    let nearest = path;
    for (; !(await this.exists(nearest)); nearest = posix.dirname(nearest)) added++;
    if (added === 0) return path;
    if (!(await this.stat(nearest)).isDirectory) throw new Error(`ENOTDIR: not a directory, '${nearest}'`);
    if (this.#entries + added > LIMITS.isolateDiskEntries) this.#entries = this.getAllPaths().length;
    if (this.#entries + added - freed > LIMITS.isolateDiskEntries) {
      throw new Error(`ENOSPC: the isolate tier holds at most ${LIMITS.isolateDiskEntries} files and directories`);
    }
    this.#entries += added;
    return path;
  }
}
