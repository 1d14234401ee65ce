import { linkTargetOf, type Manifest } from "./manifest.ts";
import { isPlainPath, linksInside } from "./paths.ts";

/** What the agent did to one path. A fingerprint is missing where there is no file. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/** What differs, by path. */
export function changesOf(base: Manifest, target: Manifest): Change[] {
  return [...new Set([...base.keys(), ...target.keys()])]
    .sort()
    .map((path) => ({ path, before: base.get(path), after: target.get(path) }))
    .filter(({ before, after }) => before !== after);
}

export function withChanges(base: Manifest, changes: Change[]): Manifest {
  const manifest = new Map(base);
  for (const { path, after } of changes) {
    if (after === undefined) manifest.delete(path);
    else manifest.set(path, after);
  }
  return manifest;
}

export function kindOf({ before, after }: Change): "added" | "modified" | "deleted" {
  if (before === undefined) return "added";
  return after === undefined ? "deleted" : "modified";
}

/** Why a change may never be written, whatever the folder holds. */
export function refusalOf({ path, after }: Change): string | undefined {
  if (!isPlainPath(path)) return "it is not a path inside the folder";
  const target = after === undefined ? undefined : linkTargetOf(after);
  return target === undefined || linksInside(path, target) ? undefined : "it links out of the folder, or into .git";
}

/** Why a change may not replace `current`, the fingerprint of what the folder holds now. */
export function conflictOf({ before, after }: Change, current: string | undefined): string | undefined {
  if (current === before || current === after) return undefined;
  if (before === undefined) return "something that was not uploaded is in its place";
  return current === undefined ? "it was deleted here meanwhile" : "it was changed here meanwhile";
}
