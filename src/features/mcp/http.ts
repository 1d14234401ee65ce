import type { OutboundRequest } from "../../core/log/records.ts";
import type { Redactor } from "../../core/redactor.ts";
import { LIMITS } from "../../limits.ts";
import { harnessFetch } from "../../sandbox/egress/harness-fetch.ts";
import type { Outside } from "../../sandbox/egress/route.ts";
import { peekBody } from "../../util/peek.ts";
import type { HttpExcerpt } from "../vaults/mcp-schemas.ts";

/** Workers send none by default, and some firewalls refuse a request without one. */
export const USER_AGENT = "Belay (MCP)";

/** Sends one request, if the network policy lets it, and follows no redirect. Throws with the reason if it gets no answer. */
export type Send = (url: string, init: RequestInit, options?: { safe: boolean }) => Promise<Response>;

/** The start of a response. It is redacted before it is cut, since half a secret would not be recognised. */
export async function excerptOf(response: Response, redactor: Redactor): Promise<HttpExcerpt> {
  const { head, complete } = await peekBody(response, LIMITS.tokenAnswerBytes);
  const text = head.toString();
  const cut = (whole: string): string => redactor.redact(whole).slice(0, LIMITS.mcpExcerptChars).toWellFormed();
  return {
    status_code: response.status,
    content_type: cut(response.headers.get("content-type") ?? ""),
    body: cut(text),
    body_truncated: !complete || text.length > LIMITS.mcpExcerptChars,
  };
}

export function describeAnswer({ status_code, body }: HttpExcerpt): string {
  return `answered HTTP ${status_code}${body.trim() === "" ? "." : `: ${body.trim()}`}`;
}

export function isAuthFailure(status: number | undefined): boolean {
  return status === 401 || status === 403;
}

/** Sends from the Worker, with `admit` in place of a session's gateway. */
export function sendOutside(outside: Outside, admit: Admit): Send {
  const fetchOutside = harnessFetch({ admitOwn: admit }, outside);
  return (url, init) => fetchOutside(new Request(url, init));
}

/** Checks and logs the request to the token endpoint. Returns the reason to refuse it, or null. */
export type Admit = (request: OutboundRequest) => Promise<string | null>;
