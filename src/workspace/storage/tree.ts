import type { Layer } from "../../core/ports/workspace.ts";
import type { Usage } from "../capacity.ts";
import type { IndexEntry } from "../pack/catalog.ts";
import { hidesOlder } from "../pack/entry.ts";
import { comparePaths, isWithin, lineageOf, pathAfter, ROOTS } from "../paths.ts";
import { IndexedLayer } from "./indexed-layer.ts";
import type { Shelf } from "./shelf.ts";

export interface Folder {
  /** The layers that may hold something of it, newest first. */
  layers: readonly IndexedLayer[];
}

/** A path as the layers together show it. */
export interface TreeNode extends IndexEntry, Folder {
  /** The newest layer that has it. */
  layer: IndexedLayer;
}

/** The files of a checkpoint, read straight from its layers. Close it after reading a file's content. */
export class Tree implements Folder {
  readonly layers: readonly IndexedLayer[];
  /** The way to the path that was looked for last. Without it, each search would read the index of every folder above. */
  #trail: readonly TreeNode[] = [];

  private constructor(layers: IndexedLayer[]) {
    this.layers = layers;
  }

  static async open(shelf: Shelf, layers: readonly Layer[]): Promise<Tree> {
    return new Tree(await Promise.all(layers.toReversed().map((layer) => IndexedLayer.open(shelf, layer))));
  }

  /** The oldest layers, which two checkpoints mostly have in common, are the same objects in both trees. */
  static async openPair(shelf: Shelf, first: readonly Layer[], second: readonly Layer[]): Promise<[Tree, Tree]> {
    const shared = first.filter((layer, at) => layer.key === second[at]?.key && layer.offset === second[at].offset);
    const open = (layers: readonly Layer[]): Promise<Tree> => Tree.open(shelf, layers);
    const base = await open(shared);
    const onBase = async (all: readonly Layer[]): Promise<Tree> =>
      new Tree([...(await open(all.slice(shared.length))).layers, ...base.layers]);
    return Promise.all([onBase(first), onBase(second)]);
  }

  /** Follows no symlink. */
  async find(path: string): Promise<TreeNode | undefined> {
    const trail: TreeNode[] = [];
    let node: TreeNode | undefined;
    for (const step of lineageOf(path)) {
      const known = this.#trail[trail.length];
      node = known?.entry.path === step ? known : await findIn(node ?? this, step);
      if (!node) break;
      trail.push(node);
    }
    this.#trail = trail;
    return node;
  }

  /** How much of each layer, oldest first, no newer one hides. It looks only into folders that layers share. */
  async visibleUsage(): Promise<Usage[]> {
    const usage = new Map(this.layers.map((layer) => [layer, { bytes: 0, entries: 0 }]));
    const shared: TreeNode[] = [];
    async function count(node: TreeNode): Promise<void> {
      const isShared = node.layers.length > 1;
      const { bytes, entries } = isShared ? { bytes: 0, entries: 1 } : await node.layer.span(node);
      const sum = usage.get(node.layer) ?? { bytes: 0, entries: 0 };
      usage.set(node.layer, { bytes: sum.bytes + bytes, entries: sum.entries + entries });
      if (isShared) shared.push(node);
    }
    for (const root of ROOTS) {
      const node = await findIn(this, root);
      if (node) await count(node);
    }
    for (let folder = shared.pop(); folder; folder = shared.pop()) {
      for await (const node of childrenOf(folder)) await count(node);
    }
    return [...usage.values()].reverse();
  }

  async close(): Promise<void> {
    await Promise.all(this.layers.map((layer) => layer.close()));
  }
}

/** `path` lies directly in `folder`. A pack has every parent of its entries, so a layer without `path` has nothing in it. */
export async function findIn(folder: Folder, path: string): Promise<TreeNode | undefined> {
  const layers: IndexedLayer[] = [];
  let node: TreeNode | undefined;
  for (const layer of folder.layers) {
    const found = await layer.seek(path);
    if (found?.entry.path !== path) continue;
    node ??= { ...found, layer, layers };
    if (found.entry.kind === "folder") layers.push(layer);
    if (hidesOlder(found.entry)) break;
  }
  return node?.entry.kind === "deleted" ? undefined : node;
}

/** The paths that `layers` name directly in `folder`, deletions included, in order, from the first name after `after`. */
export async function* pathsIn(layers: readonly IndexedLayer[], folder: string, after = ""): AsyncGenerator<string> {
  for (let from = pathAfter(`${folder}/${after}`); ;) {
    let next: string | undefined;
    for (const layer of layers) {
      const path = (await layer.seek(from))?.entry.path;
      if (path !== undefined && (next === undefined || comparePaths(path, next) < 0)) next = path;
    }
    if (next === undefined || !isWithin(next, folder)) return;
    yield next;
    from = pathAfter(next);
  }
}

/** What a folder holds, in order of name, from the first name after `after`. */
export async function* childrenOf(folder: TreeNode, after = ""): AsyncGenerator<TreeNode> {
  for await (const path of pathsIn(folder.layers, folder.entry.path, after)) {
    const node = await findIn(folder, path);
    if (node) yield node;
  }
}

/** All that a folder holds, in path order. */
export async function* descendantsOf(folder: TreeNode): AsyncGenerator<TreeNode> {
  const open = [childrenOf(folder)];
  for (let children = open.at(-1); children; children = open.at(-1)) {
    const next = await children.next();
    if (next.done) {
      open.pop();
      continue;
    }
    yield next.value;
    if (next.value.entry.kind === "folder") open.push(childrenOf(next.value));
  }
}
