import type { Checkpoint } from "../../src/sandbox/workspace/schemas.ts";
import { scratchFile, scratchFolder } from "../folder/archive.ts";
import { Blobs } from "../folder/blobs.ts";
import { type Comparison, Snapshot } from "../folder/snapshot.ts";
import type { Api } from "./api.ts";
import { discardedPaths } from "./discards.ts";
import { newestEvent, storedEvents } from "./events.ts";
import { download, sessionRoute } from "./workspace.ts";

/**
 * The event at which the session had the files that its agent started from: the first model call. A fork copies it, and
 * the agent cannot alter it. Before any call, it is the newest event, if there is one.
 */
export async function baselineOf(api: Api, sessionId: string): Promise<string | undefined> {
  for await (const event of storedEvents(api, sessionId, { types: ["span.model_request_start"], limit: 1 }))
    return event.id;
  return (await newestEvent(api, sessionId))?.id;
}

/** Newest first. */
export async function checkpointIds(api: Api, sessionId: string): Promise<string[]> {
  const checkpoints = api.list<Checkpoint>(sessionRoute(sessionId, "checkpoints"), { order: "desc" });
  return Array.fromAsync(checkpoints, ({ id }) => id);
}

/** Downloads the session's files just after two events. Where one is undefined, it takes them as they are now. */
export async function compare(
  api: Api,
  sessionId: string,
  from: string | undefined,
  to?: string,
): Promise<Comparison & AsyncDisposable> {
  await using held = new AsyncDisposableStack();
  const scratch = held.use(await scratchFolder()).path;
  const snapshotAt = async (at: string | undefined): Promise<Snapshot> => {
    const tar = held.use(await scratchFile());
    await download(api, sessionId, { path: "", format: "tar", at }, tar);
    return Snapshot.of(tar, scratch);
  };
  const comparison = { start: await snapshotAt(from), end: await snapshotAt(to), blobs: new Blobs(scratch) };
  const kept = held.move();
  const discarded = (): Promise<Set<string>> => discardedPaths(api, sessionId, to);
  return { ...comparison, discarded, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
