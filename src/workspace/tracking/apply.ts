import type { ByteReader } from "../bytes.ts";
import { checkCapacity } from "../capacity.ts";
import type { Entry } from "../pack/entry.ts";
import { readPack, type Records } from "../pack/records.ts";
import { childOf, isWithin, nameOf, ROOTS } from "../paths.ts";
import { looksSame, type Manifest, manifestOf, type Node, withoutEmptyRoots } from "./manifest.ts";
import type { Volume } from "./volume.ts";

/** A root may be a mount point, and a shell may stand in it, so it is emptied and never removed. */
async function clear(volume: Volume, path: string): Promise<void> {
  if (!ROOTS.includes(path)) return volume.remove(path);
  await volume.makeFolder(path);
  for (const [name] of await volume.list(path)) await volume.remove(childOf(path, name));
}

/** Returns the manifest after the pack, and adds the hard-linked files that it wrote to `linked`. */
async function applyPack(
  volume: Volume,
  base: Manifest,
  records: Records,
  linked: Map<string, Node>,
): Promise<Manifest> {
  const top = new Map(base.children);
  const open: { entry: Entry; children: Map<string, Node> }[] = [];
  const twins = new Map<string, string>();
  const siblings = (): Map<string, Node> => open.at(-1)?.children ?? top;

  async function finishFoldersWithout(path: string): Promise<void> {
    for (let folder = open.at(-1); folder && !isWithin(path, folder.entry.path); folder = open.at(-1)) {
      open.pop();
      const stat = await volume.finishFolder(folder.entry);
      siblings().set(nameOf(folder.entry.path), { stat, manifest: manifestOf(folder.children) });
    }
  }

  for await (const record of records) {
    const { entry } = record;
    const name = nameOf(entry.path);
    await finishFoldersWithout(entry.path);
    if (entry.kind === "deleted" || entry.emptied) {
      await clear(volume, entry.path);
      siblings().delete(name);
    }
    if (entry.kind === "folder") {
      await volume.makeFolder(entry.path);
      open.push({ entry, children: new Map(siblings().get(name)?.manifest?.children) });
    } else if (entry.kind !== "deleted") {
      const isLinked = entry.kind === "file" && entry.link !== "";
      const node = { stat: await volume.write(record, isLinked ? twins.get(entry.link) : undefined) };
      siblings().set(name, node);
      if (!isLinked) continue;
      twins.set(entry.link, entry.path);
      linked.set(entry.path, node);
    }
  }
  await finishFoldersWithout("");
  return withoutEmptyRoots(manifestOf(top), base);
}

/**
 * Writes packs to the volume, and returns the manifest of the checkpoint that they lead to from `base`. Only the paths
 * in the packs get new nodes, so a change to any other path still differs from the manifest.
 */
export async function applyPacks(volume: Volume, base: Manifest, packs: ByteReader): Promise<Manifest> {
  const linked = new Map<string, Node>();
  let manifest = base;
  while (!(await packs.atEnd())) {
    manifest = await applyPack(volume, manifest, volume.prepare(readPack(packs)), linked);
    checkCapacity(manifest, volume.capacity);
  }
  // Adding or removing a name moved the ctime of the names written before it.
  for (const [path, node] of linked) {
    const stat = await volume.stat(path);
    if (stat && looksSame(stat, node.stat)) node.stat = stat;
  }
  return manifest;
}
