// Any sender that signs as Standard Webhooks say: https://www.standardwebhooks.com

import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { messageOf, RequestError } from "../../../core/errors.ts";
import { fitsDepth, type Json } from "../../../core/json.ts";
import { LIMITS } from "../../../limits.ts";
import { parseKeepingIds } from "../../../util/parse-json.ts";
import { fitted } from "../quote.ts";
import type { Source } from "../source.ts";
import { FIELDS } from "./schemas.ts";

const { settings } = FIELDS.webhook;

function verify(headers: Headers, body: string, secrets: string[]): void {
  let problem = "";
  for (const secret of secrets) {
    try {
      new Webhook(secret).verify(body, Object.fromEntries(headers));
      return;
    } catch (error) {
      // The library goes on to parse a body whose signature is right.
      if (error instanceof SyntaxError) return;
      if (!(error instanceof WebhookVerificationError)) throw error;
      problem = messageOf(error);
    }
  }
  throw new RequestError("unauthenticated", `The request is not signed with this trigger's secret: ${problem}.`);
}

/** A body that is not JSON is taken as text. */
function parse(body: string): Json {
  try {
    const json = parseKeepingIds(body);
    return fitsDepth(json, LIMITS.deliveryDepth) ? json : body;
  } catch {
    return body;
  }
}

function threadAt(json: Json, pointer: string): string | null {
  let value = json;
  for (const token of pointer.split("/").slice(1)) {
    const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof value !== "object" || value === null || !Object.keys(value).includes(key)) return null;
    value = (value as Record<string, Json>)[key] ?? null;
  }
  if (value === null || value === "") return null;
  return typeof value === "string" ? value : JSON.stringify(value);
}

export const webhook: Source<typeof settings, Record<never, never>> = {
  type: "webhook",
  settings,
  secrets: {},
  needsSecret: true,

  async receive({ headers, body }, { settings: { thread_pointer }, signingSecrets }) {
    verify(headers, body, signingSecrets);
    const json = parse(body);
    return {
      arrival: {
        kind: "message",
        outsideId: headers.get("webhook-id") ?? "",
        summary: body,
        thread: thread_pointer ? threadAt(json, thread_pointer) : null,
        data: fitted(json),
      },
    };
  },

  admit: async (payload) => ({ type: "message", payload }),
};
