import type { Inode } from "../memory-disk.ts";
import { childPath } from "../system/files.ts";
import type { Process } from "../system/process.ts";

export interface Visited {
  path: string;
  depth: number;
  /** Of a link itself. */
  stat: Inode;
}

interface Visitor {
  /** False leaves a folder's content out. */
  enter?(entry: Visited): Promise<boolean | void>;
  leave?(entry: Visited): Promise<unknown>;
}

/** Goes through a tree in order of name, and follows no links. */
export async function walk(process: Process, path: string, visitor: Visitor, depth = 0): Promise<void> {
  const entry = { path, depth, stat: await process.files.existing(path) };
  if ((await visitor.enter?.(entry)) !== false && entry.stat.isFolder) {
    for (const name of await process.files.list(path))
      await process.attempt(() => walk(process, childPath(path, name), visitor, depth + 1));
  }
  await visitor.leave?.(entry);
}
