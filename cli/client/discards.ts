// The files alone cannot tell an edit of the user's uncommitted lines from a reset and a rewrite, so this reads the
// calls.

import type { ChangedFiles, FileChange } from "../../src/sandbox/workspace/schemas.ts";
import type { Api } from "./api.ts";
import { storedEvents } from "./events.ts";
import { sessionRoute } from "./workspace.ts";

const GIT = /\bgit(?:\s+(?:-[Cc]\s+(?:"[^"]*"|'[^']*'|[^\s"']\S*)|--?[a-bd-z]\S*))*\s+([a-z][^\n;&|]*)/g;
/** The commands that can put a file back as git has it. */
const DISCARDS = [
  /^(stash|clean|restore|revert|read-tree|checkout-index|rm)\b/,
  /^checkout\b(?!\s+(-q\s+)?-q?[bB]\s+\S+\s*$)/,
  /^(reset|switch|apply|submodule)\b.*\s(--hard|--merge|--force|--discard-changes|--reverse|-\w*[fR])/,
  /^(show|cat-file)\b.*:.*>/,
];

export function mayDiscard(command: string): boolean {
  const uses = command.replaceAll("\\\n", " ").matchAll(GIT);
  return uses.some(([, words = ""]) => DISCARDS.some((pattern) => pattern.test(words)));
}

/** The events at which a repository's index was written, as it is by a reset, a checkout or a stash. */
async function indexWrites(api: Api, sessionId: string): Promise<Set<string>> {
  const changes = api.list<ChangedFiles>(sessionRoute(sessionId, "changes"), { contains: ".git/index" });
  return new Set(await Array.fromAsync(changes, ({ event_id }) => event_id));
}

/** The first and the last event of each call that may have discarded work, in order. */
async function spansOf(api: Api, sessionId: string, last?: string): Promise<{ from: string; to?: string }[]> {
  const writes = await indexWrites(api, sessionId);
  const spans = new Map<string, { from: string; to?: string }>();
  /** Open calls that do not name git. If the index changes under one, a script has run git in some way. */
  const scripts = new Set<string>();
  const callOfJob = new Map<string, string>();
  const open = (call: string): unknown => spans.set(call, { from: call, to: last });
  const close = (call = "", to: string): void => {
    scripts.delete(call);
    if (spans.has(call)) spans.set(call, { from: call, to });
  };
  for await (const event of storedEvents(api, sessionId, { threads: "all" })) {
    if (event.type === "agent.tool_use" && typeof event.input.command === "string") {
      if (mayDiscard(event.input.command)) open(event.id);
      else if (event.input.command.search(GIT) === -1) scripts.add(event.id);
    }
    if (writes.has(event.id)) scripts.forEach(open);
    if (event.type === "agent.tool_result") close(event.tool_use_id, event.id);
    if (event.type === "belay.job_started") callOfJob.set(event.job_id, event.tool_use_id);
    if (event.type === "belay.job_ended") close(callOfJob.get(event.job_id), event.id);
    if (event.id === last) break;
  }
  return [...spans.values()];
}

/** The paths that changed under such a call, up to the event `last`, unless a later one put them back. */
export async function discardedPaths(api: Api, sessionId: string, last?: string): Promise<Set<string>> {
  const removed = new Map<string, string | null | undefined>();
  for (const span of await spansOf(api, sessionId, last)) {
    for await (const { path, before, after } of api.list<FileChange>(sessionRoute(sessionId, "diff"), span)) {
      if (!removed.has(path)) removed.set(path, before?.sha256);
      else if (removed.get(path) === after?.sha256) removed.delete(path);
    }
  }
  return new Set(removed.keys());
}
