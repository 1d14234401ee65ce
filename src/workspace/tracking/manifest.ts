import type { Usage } from "../capacity.ts";
import type { Stat } from "./volume.ts";

/**
 * How one path looked on the volume when it matched a checkpoint. The manifests of different checkpoints share the
 * nodes of all that did not change between them, so comparing two costs only what changed.
 */
export interface Node {
  stat: Stat;
  /** The hash of a racy file's content. */
  digest?: string | undefined;
  /** Of a folder. */
  manifest?: Manifest;
}

/** What a folder holds, with its totals. The top manifest holds the roots. */
export interface Manifest extends Usage {
  children: Map<string, Node>;
}

export function manifestOf(children: Map<string, Node>): Manifest {
  const manifest = { children, bytes: 0, entries: children.size };
  for (const { stat, manifest: inner } of children.values()) {
    manifest.bytes += inner?.bytes ?? stat.size;
    manifest.entries += inner?.entries ?? 0;
  }
  return manifest;
}

export const EMPTY = manifestOf(new Map());

/** Compares all but ctime. Folders and symlinks need no more: all that a pack holds of them is here. */
export function looksSame(a: Stat, b: Stat): boolean {
  if (a.kind !== b.kind || a.mode !== b.mode || a.mtimeUs !== b.mtimeUs) return false;
  return a.kind === "file" ? a.size === b.size && a.inode === b.inode : a.target === b.target;
}

/** Returns `old` itself if it has these very children. */
export function revise(old: Manifest, children: Map<string, Node>): Manifest {
  if (children.size !== old.children.size) return manifestOf(children);
  for (const [name, node] of children) if (old.children.get(name) !== node) return manifestOf(children);
  return old;
}

/** Returns `old` itself if nothing differs. */
export function folderNode(stat: Stat, manifest: Manifest, old: Node | undefined): Node {
  return old?.manifest === manifest && looksSame(old.stat, stat) ? old : { stat, manifest };
}

/** A root is always a folder in a sandbox, so one that is empty, missing or something else is simply left out. */
export function withoutEmptyRoots(top: Manifest, old: Manifest): Manifest {
  return revise(old, new Map([...top.children].filter(([, root]) => root.manifest?.entries)));
}
