import { comparePaths, isWithin } from "../paths.ts";
import { hidesOlder } from "./entry.ts";
import type { PackRecord } from "./records.ts";

interface Cursor {
  records: AsyncGenerator<PackRecord>;
  head: PackRecord | undefined;
}

async function advance(cursor: Cursor): Promise<void> {
  const next = await cursor.records.next();
  cursor.head = next.done ? undefined : next.value;
}

/** The newest record at the lowest path. */
function lowest(cursors: readonly Cursor[]): PackRecord | undefined {
  let found: PackRecord | undefined;
  for (const { head } of cursors) {
    if (head && (!found || comparePaths(head.entry.path, found.entry.path) < 0)) found = head;
  }
  return found;
}

/** Moves every cursor past `path`, and past all under it that a newer pack hides. */
async function pass(cursors: readonly Cursor[], path: string): Promise<void> {
  let hidden = false;
  for (const cursor of cursors) {
    if (hidden) {
      while (cursor.head && isWithin(cursor.head.entry.path, path)) await advance(cursor);
    } else if (cursor.head?.entry.path === path) {
      hidden = hidesOlder(cursor.head.entry);
      await advance(cursor);
    }
  }
}

/**
 * The records of one pack that does what `packs`, oldest first, do in turn. With `lowestLayer`, nothing lies under
 * them, so deletions are dropped. Every pack is read to its end, where it may still prove damaged.
 */
export async function* mergePacks(
  packs: readonly AsyncGenerator<PackRecord>[],
  lowestLayer: boolean,
): AsyncGenerator<PackRecord> {
  const cursors = packs.map((records): Cursor => ({ records, head: undefined })).reverse();
  try {
    await Promise.all(cursors.map(advance));
    for (let record = lowest(cursors); record; record = lowest(cursors)) {
      const { entry, content } = record;
      const hides = cursors.some(({ head }) => head?.entry.path === entry.path && hidesOlder(head.entry));
      const emptied = entry.kind === "folder" && hides && !lowestLayer;
      if (entry.kind !== "deleted" || !lowestLayer) yield { entry: { ...entry, emptied }, content };
      await pass(cursors, entry.path);
    }
  } finally {
    await Promise.allSettled(packs.map((records) => records.return(undefined)));
  }
}
