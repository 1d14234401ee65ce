// Slack's Web API. Nothing is tried again here, since the trigger's outbox does that durably.

import type { z } from "zod";
import { RequestError } from "../../../../core/errors.ts";
import { LIMITS } from "../../../../limits.ts";
import { RetryLater, type SourceContext } from "../../source.ts";
import { SlackMessage } from "./receive.ts";
import type { secrets, settings, Thread } from "./schemas.ts";

export type Context = SourceContext<z.output<z.ZodObject<typeof settings>>, z.output<z.ZodObject<typeof secrets>>>;

const PAGE_MESSAGES = 200;

/** Slack's own trouble, or an installation that its owner can mend. The work waits for either. */
const TRANSIENT = new Set([
  "account_inactive",
  "fatal_error",
  "internal_error",
  "invalid_auth",
  "missing_scope",
  "not_authed",
  "org_login_required",
  "rate_limited",
  "ratelimited",
  "request_timeout",
  "service_unavailable",
  "team_added_to_org",
  "token_expired",
  "token_revoked",
]);

export function tokenOf({ secrets }: Context): string {
  if (!secrets.bot_token) throw new Error("This trigger has no source.bot_token yet.");
  return secrets.bot_token;
}

/** Throws if the same request may succeed later. */
export function unlessBusy(response: Response, what: string): Response {
  if (response.status !== 429 && response.status < 500) return response;
  void response.body?.cancel();
  const problem = `Slack answered ${what} with the status ${response.status}.`;
  const seconds = Number(response.headers.get("retry-after"));
  throw seconds > 0 ? new RetryLater(problem, seconds * 1000) : new Error(problem);
}

/** An `ok: false` that is not transient is thrown as a refusal. */
export async function call<Answer>(context: Context, method: string, args: Record<string, unknown>): Promise<Answer> {
  // Only some methods take JSON, and all take a form.
  const body = new URLSearchParams();
  for (const [name, value] of Object.entries(args)) {
    if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  const headers = { authorization: `Bearer ${tokenOf(context)}`, "content-type": "application/x-www-form-urlencoded" };
  const request = { method: "POST", headers, body: body.toString() };
  const response = unlessBusy(await context.fetch(`https://slack.com/api/${method}`, request), method);
  const answer = (await response.json()) as Answer & { ok: boolean; error?: string; needed?: string };
  if (answer.ok) return answer;
  const { error = "no reason", needed } = answer;
  const problem = `Slack refused ${method}: ${error}${needed ? `, since it needs ${needed}` : ""}.`;
  throw TRANSIENT.has(error) ? new Error(problem) : new RequestError("invalid", problem);
}

/** A thread's messages within `range`, oldest first. The one that starts it comes once, even if every page has it. */
export async function* messagesIn(
  context: Context,
  { channel, thread_ts: ts }: Thread,
  range: { oldest?: string; latest?: string } = {},
): AsyncGenerator<SlackMessage> {
  type Page = { messages: unknown[]; response_metadata?: { next_cursor?: string } };
  let cursor: string | undefined;
  for (let read = 0; read < LIMITS.slackThreadPages; read++) {
    const args = { channel, ts, ...range, limit: PAGE_MESSAGES, cursor };
    const page: Page = await call(context, "conversations.replies", args);
    for (const item of page.messages) {
      const message = SlackMessage.safeParse(item).data;
      if (message && (read === 0 || message.ts !== ts)) yield message;
    }
    cursor = page.response_metadata?.next_cursor;
    if (!cursor) return;
  }
  throw new RequestError("too_large", "The thread is too long to read.");
}
