import type { Rule } from "../../core/agent.ts";
import { isRefName } from "../../core/pushes.ts";
import { LIMITS } from "../../limits.ts";
import { addressOf } from "./schemas.ts";

/**
 * A session's `belay.rules` for work that nobody watches: push to `agent/*`, ask for anything else, never delete.
 * `ownBranch` is free too, but for a forced push, since people's commits are on it. Pass a pull request's head only if
 * it is in this repository, and is not its default branch.
 */
export function defaultPushRules(repositoryUrl: string, ownBranch?: string): Rule[] {
  const { host } = addressOf(repositoryUrl);
  const own = `refs/heads/${ownBranch ?? ""}`;
  const free = ["agent/*", ...(isRefName(own) && own.length < LIMITS.rulePatternChars ? [own] : [])];
  return [
    { action: "ask", host, git_refs: ["*", ...free.map((pattern) => `!${pattern}`)] },
    { action: "ask", host, git_refs: ["*", "!agent/*"], git_changes: ["force"] },
    { action: "deny", host, git_refs: ["*"], git_changes: ["delete"] },
  ];
}
