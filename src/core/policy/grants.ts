// A host rule that asks makes the gateway refuse. The model then calls `request_network`, and its approval is a grant.

import { LIMITS } from "../../limits.ts";
import type { SessionConfig } from "../log/records.ts";
import type { Grant } from "../log/state.ts";
import type { JsonObject } from "../ports/model.ts";
import type { Verdict } from "../ports/rules.ts";
import { hostRulesOf, judgeRequest } from "./host-rules.ts";
import { mcpRefusal, networkOf, networkRefusal } from "./network.ts";

type Target = Pick<Grant, "method" | "url">;

const DENIED = "A rule of the agent (belay.rules) denies this request.";

/** The request in the one spelling that grants are compared in. Null if it is not an HTTP request. */
export function targetOf({ method, url }: JsonObject | Target): Target | null {
  const parsed = typeof url === "string" && url.length <= LIMITS.grantUrlChars ? URL.parse(url) : null;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) return null;
  if (typeof method !== "string" || !/^[A-Za-z-]{1,32}$/.test(method)) return null;
  return { method: method.toUpperCase(), url: parsed.origin + parsed.pathname + parsed.search };
}

/** Nobody is asked to approve what would be refused anyway. */
export function judgeGrantRequest(config: SessionConfig, input: JsonObject): Verdict {
  const target = targetOf(input);
  if (!target) return { decision: "deny", reason: "Give an HTTP method, and a whole http or https URL." };
  const url = new URL(target.url);
  const denies = (safe: boolean): boolean => judgeRequest(hostRulesOf(config), { ...target, safe }, url) === "deny";
  const refusal = networkRefusal(networkOf(config), url) ?? (denies(true) && denies(false) ? DENIED : null);
  return refusal ? { decision: "deny", reason: refusal } : { decision: "ask", reason: null };
}

/** Why a request may not leave, or else the grant, if any, that it uses up. */
export function judgeOutbound(
  { config, grants }: { config: SessionConfig; grants: readonly Grant[] },
  request: Target & { safe: boolean; mcp_server?: string | undefined },
  now: number,
): { refusal: string | null; grant?: Grant } {
  const url = new URL(request.url);
  const demand = judgeRequest(hostRulesOf(config), request, url);
  const isMcp = request.mcp_server !== undefined;
  const closed = (isMcp ? mcpRefusal : networkRefusal)(networkOf(config), url);
  const refusal = closed ?? (demand === "deny" ? DENIED : null);
  // An MCP call has been put to its own permission policy.
  if (refusal || !demand || isMcp) return { refusal };
  const target = targetOf(request);
  const grant = grants.find(
    ({ method, url: granted, at }) => method === target?.method && granted === target.url && now - at < LIMITS.grantMs,
  );
  if (grant) return { refusal: null, grant };
  return {
    refusal: "This request needs approval. Call the tool request_network with its method and URL, then send it again.",
  };
}
