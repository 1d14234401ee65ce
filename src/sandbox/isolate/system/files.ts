import { posix } from "node:path";
import { LIMITS } from "../../../limits.ts";
import type { Inode, MemoryDisk } from "../memory-disk.ts";
import { DiskError, fileFailure, overLimit, unsupported } from "./errors.ts";
import { COST, type Meter } from "./meter.ts";
import { CHUNK_CHARS, Stream } from "./streams.ts";
import { compareText, decode, encode } from "./text.ts";

export type Descriptors = Map<number, Stream>;

/** A reader keeps a file of this size alive, and so can finish it after it was replaced or removed. */
const KEPT_FILE_BYTES = 8 * CHUNK_CHARS;

/** The memory that an open stream may keep. */
export const bytesKeptBy = ({ size = 0 }: Stream): number => Math.min(size, KEPT_FILE_BYTES + 2 * CHUNK_CHARS);

/** Each program has a file of its name in these. */
export const PROGRAM_FOLDERS = ["/usr/bin", "/bin"];

const STANDARD_STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

const random = (): string => decode(crypto.getRandomValues(new Uint8Array(1024)));

/** What a read of each gives. */
const DEVICES = new Map<string, () => string | undefined>([
  ["/dev/null", () => undefined],
  ["/dev/zero", () => "\0".repeat(CHUNK_CHARS)],
  ["/dev/random", random],
  ["/dev/urandom", random],
]);

export const DEVICE_PATHS = [...STANDARD_STREAMS, ...DEVICES.keys()];

export const childPath = (folder: string, name: string): string => `${folder}${folder.endsWith("/") ? "" : "/"}${name}`;

/** Single bytes may make up characters. */
function asName(text: string): string {
  const name = text.isWellFormed() ? text : decode(encode(text));
  if (!name.isWellFormed()) throw unsupported("a file name that is not UTF-8");
  return name;
}

function chunkEnd(bytes: Uint8Array, start: number): number {
  let end = Math.min(bytes.length, start + CHUNK_CHARS);
  for (let extra = 0; extra < 3 && (bytes[end] ?? 0) >> 6 === 2; extra++) end++;
  return end;
}

/** The disk as one process sees it. Paths are as the script wrote them, and so they appear in errors. */
export class Files {
  readonly #disk: MemoryDisk;
  readonly #directory: string;
  readonly #descriptors: Descriptors;
  readonly #meter: Meter;

  constructor(disk: MemoryDisk, directory: string, descriptors: Descriptors, meter: Meter) {
    this.#disk = disk;
    this.#directory = directory;
    this.#descriptors = descriptors;
    this.#meter = meter;
  }

  /** Undefined if nothing is there. A path that ends in a slash names a folder, or a link to one. */
  stat(path: string, { follow = true } = {}): Promise<Inode | undefined> {
    return this.#use(path, () => {
      try {
        const node = this.#disk.find(this.#absolute(path), follow || path.endsWith("/"));
        return node?.isFolder || !path.endsWith("/") ? node : undefined;
      } catch (error) {
        if (error instanceof DiskError) return undefined;
        throw error;
      }
    });
  }

  /** Fails if nothing is there. A link is itself the answer, unless it is to be followed. */
  existing(path: string, { follow = false } = {}): Promise<Inode> {
    return this.#use(path, () => {
      const node = this.#disk.get(this.#absolute(path), follow || path.endsWith("/"));
      if (path.endsWith("/") && !node.isFolder) throw new DiskError("ENOTDIR");
      return node;
    });
  }

  async isFolder(path: string): Promise<boolean> {
    return (await this.stat(path))?.isFolder ?? false;
  }

  async list(folder: string): Promise<string[]> {
    const names = await this.#use(folder, () => [...this.#disk.list(this.#absolute(folder)).keys()]);
    this.#meter.charge(names.length * COST.line);
    return names.sort(compareText);
  }

  /** The path with its links resolved. It need not exist. */
  real(path: string, { follow = true } = {}): Promise<string> {
    return this.#use(path, () => this.#disk.real(this.#absolute(path), follow));
  }

  /** The file that the command `name` runs, given `$PATH`. */
  async findCommand(name: string, path: string | undefined): Promise<string | undefined> {
    if (name.includes("/")) return (await this.stat(name)) && name;
    for (const folder of path?.split(":") ?? PROGRAM_FOLDERS) {
      const file = childPath(folder || ".", name);
      const stat = await this.stat(file);
      if (stat?.isFile && stat.mode & 0o111) return file;
    }
    return undefined;
  }

  isDevice(path: string): boolean {
    return path.startsWith("/dev/") && this.#device(path) !== undefined;
  }

  async openToRead(path: string): Promise<Stream> {
    const device = this.#device(await this.real(path));
    if (device) return device;
    const file = await this.existing(path, { follow: true });
    if (file.isFolder) throw fileFailure(path, "EISDIR");
    const [version, kept] = [file.version, !file.isRemoved && file.size <= KEPT_FILE_BYTES && file.bytes];
    let at = 0;
    const pull = async (): Promise<string | undefined> => {
      const bytes = file.isRemoved ? file.version === version && kept : file.bytes;
      if (!bytes) throw unsupported(`reading on in ${path} after it was replaced or removed`);
      return at < bytes.length ? decode(bytes.subarray(at, (at = chunkEnd(bytes, at)))) : undefined;
    };
    return new Stream({ pull, size: file.size, file });
  }

  async openToWrite(path: string, { append = false } = {}): Promise<Stream> {
    const device = this.#device(await this.real(path));
    if (device) return device;
    const old = append ? await this.stat(path) : undefined;
    const file = old?.isFile ? old : await this.writeFile(path);
    return new Stream({ push: (text, meter) => this.#change(path, () => this.#disk.append(file, text), meter), file });
  }

  async read(path: string): Promise<string> {
    return (await this.openToRead(path)).readAll(this.#meter);
  }

  /** A full disk leaves the file as it was. */
  async write(path: string, text: string): Promise<void> {
    const device = this.#device(await this.real(path));
    await (device ? device.write(text, this.#meter) : this.writeFile(path, encode(text)));
  }

  /** Unlike `write`, it never means a device. */
  writeFile(path: string, bytes: Uint8Array = new Uint8Array()): Promise<Inode> {
    // Files can share their bytes, and then the first append copies them.
    this.#meter.charge(bytes.length / 32);
    return this.#change(path, () => {
      if (path.endsWith("/")) throw new DiskError("EISDIR");
      return this.#disk.writeFile(this.#inFolder(path, true), bytes);
    });
  }

  makeFolder(path: string, { parents = false } = {}): Promise<Inode> {
    return this.#change(path, () => {
      const absolute = this.#absolute(path);
      if (this.#disk.find(absolute, false) && !(parents && this.#disk.find(absolute)?.isFolder))
        throw new DiskError("EEXIST");
      return this.#disk.makeFolder(parents ? absolute : this.#inFolder(path, false));
    });
  }

  async symlink(target: string, path: string): Promise<void> {
    if (path.endsWith("/")) throw fileFailure(path, "ENOENT");
    await this.#change(path, () => this.#disk.symlink(asName(target), this.#inFolder(path, false)));
  }

  move(from: string, to: string): Promise<void> {
    return this.#change(to, () => this.#disk.move(this.#absolute(from), this.#absolute(to)));
  }

  /** A file, a link or an empty folder, if it is there. */
  remove(path: string): Promise<void> {
    return this.#change(path, () => this.#disk.remove(this.#absolute(path)));
  }

  setAttributes(node: Inode, attributes: Partial<Pick<Inode, "mode" | "modifiedMs">>): Promise<void> {
    return this.#change("", () => void Object.assign(node, attributes));
  }

  /** Every use of the disk goes through here, which counts it and words its errors. */
  async #use<T>(path: string, action: () => T | Promise<T>, meter = this.#meter): Promise<T> {
    await meter.step(COST.diskAccess + 8 * path.length);
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      throw error.code === "ENOSPC" ? overLimit(`${path}: ${error.message}`) : fileFailure(path, error.code);
    }
  }

  #change<T>(path: string, action: () => T, meter?: Meter): Promise<T> {
    return this.#use(path, () => this.#disk.change(action), meter);
  }

  /** The real path of what is about to be made. The disk itself would make missing folders. */
  #inFolder(path: string, follow: boolean): string {
    const real = this.#disk.real(this.#absolute(path), follow);
    this.#disk.list(posix.dirname(real));
    return real;
  }

  #device(path: string): Stream | undefined {
    if (/^\/dev\/(tcp|udp)\/|^\/(proc|sys)\//.test(path)) throw unsupported(path);
    const next = DEVICES.get(path);
    if (next) return new Stream({ pull: async () => next(), push: async () => {} });
    return this.#descriptors.get(Number(/^\/dev\/fd\/(\d+)$/.exec(path)?.[1] ?? STANDARD_STREAMS.indexOf(path)));
  }

  #absolute(path: string): string {
    if (path === "" || path.includes("\0")) throw new DiskError("ENOENT");
    if (path.length > LIMITS.pathBytes) throw new DiskError("ENAMETOOLONG");
    return asName(path.startsWith("/") ? path : `${this.#directory}/${path}`);
  }
}
