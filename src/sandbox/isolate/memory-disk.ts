import { LIMITS } from "../../limits.ts";
import { Gate } from "../../util/gate.ts";
import { DiskError } from "./system/errors.ts";
import { detached, encode } from "./system/text.ts";

/** How much a growing file's buffer is larger than the file, so that few appends copy it. */
const GROWTH = 1.125;

const NOTHING = new Uint8Array();
const DEFAULT_MODES = { file: 0o644, folder: 0o755, link: 0o777 };

/** A file, a folder or a symbolic link. It stays the same object when it is moved or written. */
export class Inode {
  readonly kind: keyof typeof DEFAULT_MODES;
  readonly children: Map<string, Inode> | undefined;
  /** Of a link. */
  readonly target: string;
  mode: number;
  modifiedMs = Date.now();
  /** A write replaces it, and an append writes only past its end, so it can be shared. */
  bytes: Uint8Array = NOTHING;
  /** An append made the buffer, so no other file will grow into the rest of it. */
  ownsBuffer = false;
  /** Differs after each write, and between files. */
  version = 0;
  /** Its content is gone then, even for those that have it open, since no cap would count it. */
  isRemoved = false;

  constructor(kind: Inode["kind"], target = "") {
    this.kind = kind;
    this.children = kind === "folder" ? new Map() : undefined;
    this.target = detached(target);
    this.mode = DEFAULT_MODES[kind];
  }

  get isFile(): boolean {
    return this.kind === "file";
  }

  get isFolder(): boolean {
    return this.kind === "folder";
  }

  get isLink(): boolean {
    return this.kind === "link";
  }

  get size(): number {
    return this.kind === "link" ? encode(this.target).length : this.bytes.length;
  }
}

/** A path with its links resolved. `nodes` has the root, and then what is at each of the names. */
interface Place {
  names: string[];
  nodes: (Inode | undefined)[];
  /** A `..` came after what is no folder. */
  isBroken: boolean;
}

const pathOf = ({ names }: Place): string => `/${names.join("/")}`;

/** All below `top`, and itself, each with the length of its path from there. */
function* tree(top: Inode): Generator<[Inode, number]> {
  const pending: [Inode, number][] = [[top, 0]];
  for (const entry of pending) {
    yield entry;
    for (const [name, child] of entry[0].children ?? []) pending.push([child, entry[1] + 1 + name.length]);
  }
}

const bytesOf = (content: string | Uint8Array): Uint8Array => (typeof content === "string" ? encode(content) : content);

/**
 * A file system in memory, with caps on its bytes and entries. Paths are absolute. A change that fails leaves all as it
 * was, and one that makes an entry makes the folders above it too.
 */
export class MemoryDisk {
  /** A checkpoint closes it. */
  readonly gate = new Gate();
  readonly #root = new Inode("folder");
  readonly #pathChars: number;
  #bytes = 0;
  #entries = 0;
  #writes = 0;

  constructor(pathChars: number = LIMITS.isolatePathChars) {
    this.#pathChars = pathChars;
  }

  /** Commands and tools make their changes in here, which waits for a checkpoint that is under way. */
  change<T>(work: () => T): Promise<T> {
    return this.gate.pass(async () => work());
  }

  /** Undefined if nothing is there. Without `follow`, a link at the end of the path is itself the answer. */
  find(path: string, follow = true): Inode | undefined {
    const { nodes, isBroken } = this.#locate(path, follow);
    return isBroken ? undefined : nodes.at(-1);
  }

  get(path: string, follow = true): Inode {
    return this.#existing(this.#locate(path, follow));
  }

  /** The path with its links and `..` resolved. It need not exist. */
  real(path: string, follow = true): string {
    return pathOf(this.#locate(path, follow));
  }

  list(path: string): ReadonlyMap<string, Inode> {
    const { children } = this.get(path);
    if (!children) throw new DiskError("ENOTDIR");
    return children;
  }

  read(path: string): Uint8Array {
    const node = this.get(path);
    if (node.isFolder) throw new DiskError("EISDIR");
    return node.bytes;
  }

  /** An existing file keeps its mode. */
  writeFile(path: string, content: string | Uint8Array): Inode {
    const [place, bytes] = [this.#locate(path, true), bytesOf(content)];
    const old = place.nodes.at(-1);
    if (old?.isFolder) throw new DiskError("EISDIR");
    this.#checkRoom(bytes.length - (old?.size ?? 0));
    const file = old ?? this.#add(place, new Inode("file"));
    // A small Buffer would keep the whole pool that it came from alive.
    const isView = bytes.buffer.byteLength > Math.ceil(GROWTH * bytes.length);
    this.#store(file, isView ? new Uint8Array(bytes) : bytes, false);
    return file;
  }

  /** What is written to a removed file goes nowhere. */
  append(file: Inode, content: string | Uint8Array): void {
    if (file.isRemoved) return void (file.version = ++this.#writes);
    const [old, added] = [file.bytes, bytesOf(content)];
    this.#checkRoom(added.length);
    const length = old.length + added.length;
    const hasRoom = file.ownsBuffer && length <= old.buffer.byteLength;
    const grown = new Uint8Array(hasRoom ? old.buffer : new ArrayBuffer(Math.ceil(GROWTH * length)), 0, length);
    if (!hasRoom) grown.set(old);
    grown.set(added, old.length);
    this.#store(file, grown, true);
  }

  /** A folder that is there stays as it is. */
  makeFolder(path: string): Inode {
    const place = this.#locate(path, true);
    const old = place.nodes.at(-1);
    return old?.isFolder ? old : this.#add(place, new Inode("folder"));
  }

  symlink(target: string, path: string): Inode {
    if (target === "") throw new DiskError("ENOENT");
    this.#checkLength(target.length);
    return this.#add(this.#locate(path, false), new Inode("link", target));
  }

  /** Replaces a file, a link or an empty folder at `to`. */
  move(from: string, to: string): void {
    const [source, target] = [this.#locate(from, false), this.#locate(to, false)];
    const [node, old, parent] = [this.#existing(source), target.nodes.at(-1), target.nodes.at(-2)];
    if (node === old) return;
    if (target.nodes.includes(node)) throw new DiskError("EINVAL");
    if (!parent?.isFolder) throw new DiskError(parent ? "ENOTDIR" : "ENOENT");
    if (old && old.isFolder !== node.isFolder) throw new DiskError(old.isFolder ? "EISDIR" : "ENOTDIR");
    if (old?.children?.size) throw new DiskError("ENOTEMPTY");
    this.#checkPath(target);
    const { length } = pathOf(target);
    if (length > pathOf(source).length) for (const [, below] of tree(node)) this.#checkLength(length + below);
    if (old) this.#release(old);
    this.#setEntry(source, undefined);
    this.#setEntry(target, node);
  }

  /** Removes a link, and not what it leads to. Nothing need be there. */
  remove(path: string, { recursive = false } = {}): void {
    const place = this.#locate(path, false);
    const node = place.nodes.at(-1);
    if (!node) return;
    if (node === this.#root || (node.children?.size && !recursive)) throw new DiskError("ENOTEMPTY");
    this.#release(node);
    this.#setEntry(place, undefined);
  }

  #locate(path: string, follow: boolean): Place {
    const ahead = path.split("/").filter(Boolean).reverse();
    const place: Place = { names: [], nodes: [this.#root], isBroken: false };
    const { names, nodes } = place;
    for (let name, links = 0; (name = ahead.pop()) !== undefined;) {
      const node = nodes.at(-1)?.children?.get(name);
      if (name === "..") {
        place.isBroken ||= !nodes.at(-1)?.isFolder;
        if (names.pop() !== undefined) nodes.pop();
      } else if (node?.kind === "link" && (follow || ahead.length > 0)) {
        if (++links > LIMITS.symlinkHops) throw new DiskError("ELOOP");
        if (node.target.startsWith("/")) [names.length, nodes.length] = [0, 1];
        ahead.push(...node.target.split("/").filter(Boolean).reverse());
      } else if (name !== ".") {
        names.push(name);
        nodes.push(node);
      }
    }
    return place;
  }

  #existing({ nodes, isBroken }: Place): Inode {
    const node = nodes.at(-1);
    if (!node || isBroken) throw new DiskError(nodes.findLast(Boolean)?.isFolder ? "ENOENT" : "ENOTDIR");
    return node;
  }

  #add(place: Place, node: Inode): Inode {
    const { names, nodes } = place;
    const first = nodes.indexOf(undefined);
    if (first < 0) throw new DiskError("EEXIST");
    if (!nodes[first - 1]?.isFolder) throw new DiskError("ENOTDIR");
    this.#checkPath(place);
    if (this.#entries + nodes.length - first > LIMITS.isolateDiskEntries)
      throw new DiskError(
        "ENOSPC",
        `the isolate tier holds at most ${LIMITS.isolateDiskEntries} files and directories`,
      );
    for (let depth = first; depth < nodes.length; depth++) {
      nodes[depth] = depth === names.length ? node : new Inode("folder");
      this.#setEntry(place, nodes[depth], depth);
      this.#entries++;
    }
    return node;
  }

  #setEntry({ names, nodes }: Place, node: Inode | undefined, depth = names.length): void {
    const [parent, name = ""] = [nodes[depth - 1], names[depth - 1]];
    if (!parent) return;
    if (node) parent.children?.set(detached(name), node);
    else parent.children?.delete(name);
    parent.modifiedMs = Date.now();
  }

  #release(top: Inode): void {
    for (const [node] of tree(top)) {
      this.#entries--;
      this.#bytes -= node.bytes.length;
      [node.bytes, node.isRemoved] = [NOTHING, true];
    }
  }

  #store(file: Inode, bytes: Uint8Array, ownsBuffer: boolean): void {
    this.#bytes += bytes.length - file.bytes.length;
    [file.bytes, file.ownsBuffer, file.version, file.modifiedMs] = [bytes, ownsBuffer, ++this.#writes, Date.now()];
  }

  #checkRoom(addedBytes: number): void {
    if (this.#bytes + addedBytes > LIMITS.isolateDiskBytes)
      throw new DiskError("ENOSPC", `the isolate tier holds at most ${LIMITS.isolateDiskBytes} bytes of files`);
  }

  /** Names are limited as on a real disk, since a checkpoint may be restored on another tier. */
  #checkPath(place: Place): void {
    this.#checkLength(pathOf(place).length);
    if (place.names.some((name) => encode(name).length > LIMITS.fileNameBytes))
      throw new DiskError("ENAMETOOLONG", `a name may have ${LIMITS.fileNameBytes} bytes`);
  }

  #checkLength(chars: number): void {
    if (chars > this.#pathChars)
      throw new DiskError("ENAMETOOLONG", `the isolate tier allows ${this.#pathChars} characters in a path`);
  }
}
