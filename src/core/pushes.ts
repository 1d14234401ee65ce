// What a git push changes, and what the rules on refs say about that.
import { LIMITS } from "../limits.ts";
import type { RefChange, Rule } from "./agent.ts";

export interface RefUpdate {
  /** In full, such as `refs/heads/main`. */
  ref: string;
  /** The id of the object that the ref points to. Null if the push creates the ref. */
  old: string | null;
  /** Null if the push deletes the ref. */
  new: string | null;
  /** The push does not show that `new` descends from `old`, so it may drop commits. */
  forced?: true;
}

/** With no updates, it is the probe that git sends ahead of a large push. */
export interface Push {
  updates: RefUpdate[];
  /** Those of `git push --push-option`. */
  options?: string[];
}

/** What `git check-ref-format` refuses. */
const BAD_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|[/.]$|\.lock(\/|$)/u;

export function isRefName(name: string): boolean {
  return name.startsWith("refs/") && !BAD_REF.test(name);
}

/** A pattern names branches, unless it starts with `refs/` or is `*`. */
function inFull(pattern: string): string {
  if (pattern === "*") return "refs/*";
  return pattern.startsWith("refs/") ? pattern : `refs/heads/${pattern}`;
}

/** As in a refspec, there is at most one `*`. A `!` in front makes the pattern an exception. */
export function isRefPattern(pattern: string): boolean {
  return isRefName(inFull(pattern.replace(/^!/, "")).replace("*", "x"));
}

function matches(pattern: string, ref: string): boolean {
  const [start = "", end] = pattern.split("*");
  return end === undefined ? ref === start : ref.startsWith(start) && ref.slice(start.length).endsWith(end);
}

/** Some servers ignore the case of refs. So case does not get a ref out of a rule, or into an exception. */
function coversRef(patterns: string[], ref: string): boolean {
  const named = patterns.filter((pattern) => !pattern.startsWith("!"));
  const excepted = patterns.filter((pattern) => pattern.startsWith("!"));
  if (excepted.some((pattern) => matches(inFull(pattern.slice(1)), ref))) return false;
  return named.length === 0 || named.some((pattern) => matches(inFull(pattern).toLowerCase(), ref.toLowerCase()));
}

function changeOf(update: RefUpdate): RefChange {
  if (update.new === null) return "delete";
  if (update.old === null) return "create";
  return update.forced ? "force" : "update";
}

export function coversUpdate({ git_refs, git_changes }: Rule, update: RefUpdate): boolean {
  const isCovered = (change: RefChange): boolean =>
    change === changeOf(update) || (change === "update" && !!update.forced);
  return git_refs !== undefined && coversRef(git_refs, update.ref) && (git_changes?.some(isCovered) ?? true);
}

function describeUpdate(update: RefUpdate): string {
  const ids = [update.old, update.new].filter((id) => id !== null);
  const [verb, warning] = update.forced ? ["update", ", which may drop commits"] : [changeOf(update), ""];
  return `${verb} ${update.ref} (${ids.join(" to ")}${warning})`;
}

/** All that a push does, on one line. A ref has no spaces and an option is quoted, so neither can pass for more. */
export function describePush({ updates, options = [] }: Push): string {
  const parts = [
    ...updates.map(describeUpdate),
    ...options.map((option) => `send the option ${JSON.stringify(option)}`),
  ];
  return parts.join(", ") || "change no ref";
}

/** Git lists refs in no fixed order. */
export function isSamePush(one: Push, other: Push): boolean {
  const keyOf = ({ updates, options = [] }: Push): string =>
    JSON.stringify([updates.map((update) => `${update.ref} ${update.old} ${update.new}`).sort(), options]);
  return keyOf(one) === keyOf(other);
}

export interface RefusedPush {
  url: string;
  push: Push;
}

/** The pushes that were refused and have not gone through since, oldest first. */
export function withPushes(
  refused: RefusedPush[],
  requests: readonly { url: string; push?: Push; refusal: string | null }[],
): RefusedPush[] {
  return requests.reduce((earlier, { url, push, refusal }) => {
    if (!push) return earlier;
    const others = earlier.filter((other) => other.url !== url || !isSamePush(other.push, push));
    return refusal === null ? others : [...others, { url, push }].slice(-LIMITS.refusedPushes);
  }, refused);
}
