// What to do about each file. No I/O.
import { digestOf } from "./digest.ts";
import { type Kind, nameField } from "./kinds.ts";
import type { LockEntry } from "./lock.ts";
import type { Declared, Source } from "./project.ts";
import { type Remote, stampOf, versionOf } from "./remote.ts";
import { variableDigests } from "./secrets.ts";
import { type Body, bodyOf } from "./tree.ts";

/** Which resource a file stands for. */
export interface Match {
  source: Source;
  entry?: LockEntry;
  /** Undefined if there is none to update. */
  remote?: Remote;
  /** Resources with the same name that no existing file is matched to. */
  namesakes: Remote[];
  /** What someone did to the resource since it was applied. */
  drift?: "changed" | "archived";
}

export interface Step {
  action: "create" | "update" | "unchanged";
  body: Body;
  sent: Record<string, string>;
  /** Those that differ from what was last sent. */
  fields: string[];
}

/** What each file has become so far, by its path. */
export type Targets = Map<string, { id: string; version: unknown }>;

export const isSame = (a: Declared, b: Declared): boolean => a.kind === b.kind && a.path === b.path;

function withName(remotes: Iterable<Remote>, kind: Kind, name: string): Remote[] {
  return [...remotes].filter((each) => each.type === kind && each[nameField(kind)] === name && !each.archived_at);
}

/** Finds the resource that a request with a lost response created, among `free` ones, which are newest first. */
export function madeBy({ kind, pending }: LockEntry, free: Iterable<Remote>): Remote | undefined {
  return pending && withName(free, kind, pending.name).findLast(({ id }) => !pending.namesakes.includes(id));
}

/** `entries` are those of files that are still there. With `adopt`, a new file takes the newest resource of its name. */
export function matchAll(
  sources: Source[],
  entries: LockEntry[],
  remotes: Map<string, Remote>,
  adopt: boolean,
): Match[] {
  const taken = new Set(entries.map(({ id }) => id));
  const free = new Set(remotes.values().filter(({ id }) => !taken.has(id)));
  return sources.map((source): Match => {
    const entry = entries.find((each) => isSame(each, source));
    const known = remotes.get(entry?.id ?? "");
    if (known && !known.archived_at) {
      const drift = entry?.pending || entry?.seen === stampOf(known) ? undefined : "changed";
      return { source, entry, remote: known, namesakes: [], drift };
    }
    const namesakes = withName(free, source.kind, source.name);
    const remote = (entry && !entry.id ? madeBy(entry, free) : undefined) ?? (adopt ? namesakes[0] : undefined);
    if (remote) free.delete(remote);
    return { source, entry, remote, namesakes, drift: known && "archived" };
  });
}

export function stepFor({ source, entry, remote, drift }: Match, targets: Targets): Step {
  const body =
    source.kind === "skill"
      ? { files: source.digest, display_name: source.name }
      : bodyOf(source.tree, ({ path, part }) => targets.get(path)?.[part]);
  const sent = Object.fromEntries(Object.entries(body).map(([field, value]) => [field, digestOf(value)]));
  if (source.kind === "trigger") Object.assign(sent, variableDigests(body));
  if (!remote) return { action: "create", body, sent, fields: [] };
  const before = entry?.id === remote.id ? entry.sent : undefined;
  // A variable that is not set here counts as unchanged.
  const compared = Object.keys({ ...sent, ...before }).filter((field) => field in sent || !field.startsWith("$"));
  const fields = compared.filter((field) => before && sent[field] !== before[field]);
  const isSettled = before && fields.length === 0 && !drift && !entry?.pending;
  return { action: isSettled ? "unchanged" : "update", body, sent, fields };
}

/** Predicts the steps, assuming that each succeeds. A new version of one file changes those that refer to it. */
export function predictSteps(matches: Match[]): [Match, Step][] {
  const targets: Targets = new Map();
  return matches.map((match) => {
    const step = stepFor(match, targets);
    const { source, remote } = match;
    const version = remote && step.action === "unchanged" ? versionOf(remote) : "next";
    targets.set(source.path, { id: remote?.id ?? "new", version });
    return [match, step];
  });
}
