// An environment's setup runs again in each sandbox, on the restored files. This finds what it did to the agent's work.

import type { Layer, LayerChange, SetupHistory } from "../../core/ports/workspace.ts";
import { type Entry, newEntry } from "../pack/entry.ts";
import { fromText, isWithin, lineageOf, parentOf, ROOTS } from "../paths.ts";
import { FROM_OUTSIDE } from "../storage/merge-policy.ts";
import type { ObjectStore } from "../storage/objects.ts";
import { Tree, type TreeNode } from "../storage/tree.ts";
import { storeLayer } from "../storage/write-layer.ts";
import { pairsUnder } from "./diff.ts";
import { inPathOrder } from "./store-files.ts";

function identityOf(node: TreeNode | undefined): string {
  if (!node) return "";
  const { kind, mode, sha256, link } = node.entry;
  return kind === "symlink" ? `symlink ${link}` : `${kind} ${mode} ${sha256}`;
}

/** A path is the agent's if it has changed since the last setup, or before that one in a way that it did not cause. */
async function isAgents(history: Record<keyof SetupHistory, Tree>, path: string, now?: TreeNode): Promise<boolean> {
  const after = await history.after.find(path);
  if (identityOf(now) !== identityOf(after)) return true;
  const before = await history.before.find(path);
  const wasRewritten = identityOf(before) !== identityOf(after) || before?.entry.mtimeUs !== after?.entry.mtimeUs;
  return !wasRewritten && identityOf(now) !== identityOf(await history.first.find(path));
}

/** A database keeps its journal beside it, under its own name with a suffix. */
function isInUse(path: string, inUse: readonly string[]): boolean {
  return inUse.some((used) => isWithin(path, used) || path.startsWith(`${used}-`));
}

async function undoneEdits(
  [saved, setUp]: [Tree, Tree],
  history: Record<keyof SetupHistory, Tree>,
  inUse: readonly string[],
): Promise<Entry[]> {
  const entries = new Map<string, Entry>();
  for (const root of ROOTS) {
    let removed: string | undefined;
    for await (const { path, before, after } of pairsUnder([saved, setUp], root)) {
      if (path === root || (removed && isWithin(path, removed)) || identityOf(before) === identityOf(after)) continue;
      if (isInUse(path, inUse) || !(await isAgents(history, path, before))) continue;
      if (before?.entry.kind !== "folder") {
        if (inUse.some((used) => isWithin(used, path))) continue;
        removed = path;
      }
      entries.set(path, before?.entry ?? newEntry("deleted", path));
      for (const parent of lineageOf(parentOf(path)).filter((folder) => !entries.has(folder))) {
        const folder = [await setUp.find(parent), await saved.find(parent)].find((one) => one?.entry.kind === "folder");
        if (folder) entries.set(parent, folder.entry);
      }
    }
  }
  return inPathOrder(entries.values()).map((entry) => ({ ...entry, emptied: false }));
}

/** As `WorkspacePort.keepEdits`. The edits' content is stored already, so the layer has only entries. */
export async function keepEdits(
  objects: ObjectStore,
  files: { before: readonly Layer[]; after: readonly Layer[] },
  { first, before, after }: SetupHistory,
  inUse: readonly string[],
): Promise<LayerChange | null> {
  const open = (layers: readonly Layer[]): Promise<Tree> => Tree.open(objects, layers);
  const history = { first: await open(first), before: await open(before), after: await open(after) };
  const paths = inUse.map((path) => fromText(path.slice(1)));
  const entries = await undoneEdits(await Tree.openPair(objects, files.before, files.after), history, paths);
  if (entries.length === 0) return null;
  return storeLayer(objects, files.after, FROM_OUTSIDE, async function* () {
    for (const entry of entries) yield { type: "entry", entry };
  });
}
