import { createHash } from "node:crypto";
import { checkCapacity } from "../capacity.ts";
import { childOf, fromText, isName, isWithin, lineageOf, nameOf, ROOTS } from "../paths.ts";
import { EMPTY, folderNode, looksSame, type Manifest, type Node, revise, withoutEmptyRoots } from "./manifest.ts";
import type { Stat, Volume } from "./volume.ts";

function isUnchanged(old: Node, stat: Stat): boolean {
  if (!looksSame(old.stat, stat)) return false;
  return stat.kind === "symlink" || (stat.kind === "file" && old.digest === undefined && old.stat.ctime === stat.ctime);
}

/** Judges a racy file by its content. Once it is racy no more, later scans need not read it. */
async function isUnchangedInside(volume: Volume, path: string, old: Node, stat: Stat): Promise<boolean> {
  if (old.digest === undefined || !looksSame(old.stat, stat)) return false;
  const file = await volume.open(path);
  if (!file) return false;
  try {
    const hash = createHash("sha256");
    for await (const chunk of file.content) hash.update(chunk);
    if (hash.digest("base64") !== old.digest || !looksSame(old.stat, file.stat)) return false;
    old.stat = file.stat;
    if (!file.racy) old.digest = undefined;
    return true;
  } finally {
    file.close();
  }
}

/** One walk over the roots. Files whose link ids are in `stale` count as changed. */
async function walk(volume: Volume, base: Manifest, stale: ReadonlySet<string>): Promise<Walk> {
  const links = { kept: new Set<string>(), changed: new Set<string>() };
  let entries = 0;

  async function visit(folder: string, found: [string, Stat][], old: Manifest): Promise<Manifest> {
    entries += found.length;
    checkCapacity({ bytes: 0, entries }, volume.capacity);
    const children = new Map<string, Node>();
    for (const [name, stat] of found) {
      const before = old.children.get(name);
      if (stat.kind === "folder") {
        const path = childOf(folder, name);
        const manifest = await visit(path, await volume.list(path), before?.manifest ?? EMPTY);
        children.set(name, folderNode(stat, manifest, before));
        continue;
      }
      const kept =
        before !== undefined &&
        !stale.has(stat.linkId) &&
        (isUnchanged(before, stat) || (await isUnchangedInside(volume, childOf(folder, name), before, stat)));
      if (stat.linkId) links[kept ? "kept" : "changed"].add(stat.linkId);
      children.set(name, kept ? before : { stat });
    }
    return revise(old, children);
  }

  const roots: [string, Stat][] = [];
  for (const root of ROOTS) {
    const stat = await volume.stat(root);
    if (stat?.kind === "folder") roots.push([root, stat]);
  }
  const manifest = withoutEmptyRoots(await visit("", roots, base), base);
  return { manifest, split: links.changed.intersection(links.kept) };
}

interface Walk {
  manifest: Manifest;
  /** Hard-linked files of which only some names changed. */
  split: ReadonlySet<string>;
}

/** The manifest of the volume as it is now. It is `base` itself if nothing changed. */
export async function scanAll(volume: Volume, base: Manifest): Promise<Manifest> {
  const { manifest, split } = await walk(volume, base, new Set());
  // Names stay linked only if they travel in one pack.
  return split.size === 0 ? manifest : (await walk(volume, base, split)).manifest;
}

/** Returns nothing if a write to the last of `lineage` may have changed a path that is not in it. */
async function rescan(volume: Volume, old: Manifest, [path, ...below]: string[]): Promise<Manifest | undefined> {
  if (path === undefined) return undefined;
  const before = old.children.get(nameOf(path));
  const stat = await volume.stat(path);
  if (!stat) return before ? undefined : old;
  if (stat.kind !== (below.length > 0 ? "folder" : "file") || stat.linkId || before?.stat.linkId) return undefined;
  let node: Node;
  if (stat.kind === "folder") {
    const manifest = await rescan(volume, before?.manifest ?? EMPTY, below);
    if (!manifest) return undefined;
    node = folderNode(stat, manifest, before);
  } else {
    const kept = before && (isUnchanged(before, stat) || (await isUnchangedInside(volume, path, before, stat)));
    node = kept ? before : { stat };
  }
  return node === before ? old : revise(old, new Map(old.children).set(nameOf(path), node));
}

/** As `scanAll`, looking only at the absolute paths `touched`. Returns nothing unless all are plain files in the roots. */
export async function scanTouched(
  volume: Volume,
  base: Manifest,
  touched: readonly string[],
): Promise<Manifest | undefined> {
  let manifest: Manifest | undefined = base;
  for (const absolute of touched) {
    const path = fromText(absolute.slice(1));
    if (!ROOTS.some((root) => isWithin(path, root)) || !path.split("/").every(isName)) return undefined;
    manifest = await rescan(volume, manifest, lineageOf(path));
    if (!manifest) return undefined;
  }
  return withoutEmptyRoots(manifest, base);
}
