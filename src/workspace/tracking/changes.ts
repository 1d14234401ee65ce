import { createHash } from "node:crypto";
import { StepFailed } from "../../core/ports/faults.ts";
import { LIMITS } from "../../limits.ts";
import { randomToken } from "../../protocol/ids.ts";
import { tap } from "../bytes.ts";
import { type Entry, isTooLong, newEntry } from "../pack/entry.ts";
import type { PackRecord } from "../pack/records.ts";
import { childOf, comparePaths, quote } from "../paths.ts";
import { EMPTY, type Manifest, manifestOf, type Node } from "./manifest.ts";
import type { Stat, Volume } from "./volume.ts";

export function pathTooLong(path: string): StepFailed {
  const limit = LIMITS.pathBytes;
  const message = `${quote(`/${path}`)} cannot be saved: a path may have ${limit} bytes. Delete it, or move it higher up.`;
  return new StepFailed(message, { retryable: false });
}

function entryOf(path: string, { kind, mode, mtimeUs, target }: Stat, link = target): Entry {
  if (isTooLong(path, link)) throw pathTooLong(path);
  return newEntry(kind, path, { mode, mtimeUs, link });
}

function changedNames(old: Manifest, next: Manifest): string[] {
  const names = new Set([...old.children.keys(), ...next.children.keys()]);
  return [...names].filter((name) => old.children.get(name) !== next.children.get(name)).sort(comparePaths);
}

/**
 * The records that turn `base` into `scanned`. Files may have changed again since the scan, so the new nodes of
 * `scanned` are corrected to say what was really packed.
 */
export function changesBetween(volume: Volume, base: Manifest, scanned: Manifest): AsyncGenerator<PackRecord> {
  // Packs get merged, so their tags must differ.
  const salt = randomToken(12);

  /** Returns whether the file was still there. */
  async function* packFile(path: string, node: Node): AsyncGenerator<PackRecord, boolean> {
    const file = await volume.open(path);
    if (!file) return false;
    try {
      const { stat } = file;
      const hash = file.racy ? createHash("sha256") : undefined;
      const content = hash ? tap(file.content, (chunk) => hash.update(chunk)) : file.content;
      yield { entry: entryOf(path, stat, stat.linkId && salt + stat.linkId), content };
      node.stat = stat;
      node.digest = hash?.digest("base64");
      return true;
    } finally {
      file.close();
    }
  }

  async function* packFolder(folder: string, old: Manifest, next: Manifest): AsyncGenerator<PackRecord> {
    if (old === next) return;
    for (const name of changedNames(old, next)) {
      const path = childOf(folder, name);
      const node = next.children.get(name);
      if (node && node.stat.kind !== "file") {
        yield { entry: entryOf(path, node.stat), content: [] };
        if (node.manifest) yield* packFolder(path, old.children.get(name)?.manifest ?? EMPTY, node.manifest);
      } else if (!node || !(yield* packFile(path, node))) {
        next.children.delete(name);
        yield { entry: newEntry("deleted", path), content: [] };
      }
    }
    Object.assign(next, manifestOf(next.children));
  }

  return packFolder("", base, scanned);
}
