import { hostOf } from "../../protocol/hosts.ts";
import type { Rule, Rules } from "../../protocol/rules.ts";
import type { SessionConfig } from "../log/records.ts";
import { agentsOf } from "../log/threads.ts";
import { covers } from "./network.ts";

interface JudgedRequest {
  method: string;
  safe: boolean;
}

/** Threads share a sandbox, whose requests cannot be told apart. So the host rules of each agent bind them all. */
export function hostRulesOf(config: Pick<SessionConfig, "agent">): Rules {
  return agentsOf(config).flatMap(({ belay }) => belay.rules ?? []);
}

function applies({ host, access, methods }: Rule, { method, safe }: JudgedRequest, url: URL): boolean {
  return (
    host !== undefined &&
    covers(host, hostOf(url)) &&
    (access === undefined || access === (safe ? "read" : "write")) &&
    (methods === undefined || methods.includes(method.toUpperCase()))
  );
}

/** What the rules demand of a request. Null leaves it to the environment's network, which rules never widen. */
export function judgeRequest(rules: Rules, request: JudgedRequest, url: URL): "ask" | "deny" | null {
  const actions = rules.filter((rule) => applies(rule, request, url)).map((rule) => rule.action);
  if (actions.includes("deny")) return "deny";
  return actions.includes("ask") ? "ask" : null;
}

/** Whether some request could need approval. */
export function asksAboutHosts(rules: Rules): boolean {
  return rules.some((rule) => rule.host !== undefined && rule.action === "ask");
}
