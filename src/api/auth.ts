import { createHash, timingSafeEqual } from "node:crypto";
import { createMiddleware } from "hono/factory";
import type { Settings } from "../env.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ApiEnv } from "./router.ts";

/** Anthropic's and OpenAI's keys, then Google's. */
const PROVIDER_KEY_PREFIXES = ["sk-", "AIza"];

/** Hashing first makes the time independent of the lengths too. */
function sameSecret(presented: string, secret: string | undefined): boolean {
  const digest = (text: string): Uint8Array => createHash("sha256").update(text).digest();
  // A secret that was piped in often ends in a newline, which no header can carry.
  return secret !== undefined && timingSafeEqual(digest(presented), digest(secret.trim()));
}

function isProviderKey(key: string, settings: Settings): boolean {
  const { ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, BELAY_COMPAT_API_KEY } = settings;
  const configured = [ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, BELAY_COMPAT_API_KEY];
  return (
    PROVIDER_KEY_PREFIXES.some((prefix) => key.startsWith(prefix)) ||
    configured.some((secret) => sameSecret(key, secret))
  );
}

/** An SDK may fill one header from its own environment, so a right key in either is enough. */
function presentedKeys(headers: Headers): string[] {
  const bearer = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  return [bearer ?? "", headers.get("x-api-key") ?? ""].filter((key) => key !== "");
}

function keyProblem(keys: string[], settings: Settings): string | undefined {
  if (!settings.BELAY_API_KEY?.trim()) {
    return "This server has no BELAY_API_KEY, so it refuses every request. Run: wrangler secret put BELAY_API_KEY";
  }
  if (keys.some((key) => sameSecret(key, settings.BELAY_API_KEY))) return undefined;
  if (keys.length === 0) return "Send this server's BELAY_API_KEY, as Authorization: Bearer KEY or as x-api-key: KEY.";
  if (!keys.some((key) => isProviderKey(key, settings))) return "The key is not this server's BELAY_API_KEY.";
  return (
    "That is a model provider's key, and Belay takes its own: the server's BELAY_API_KEY. " +
    "The Anthropic SDK sends ANTHROPIC_API_KEY by default, so pass BELAY_API_KEY to it as apiKey."
  );
}

export const requireKey = createMiddleware<ApiEnv>(async (c, next) => {
  const problem = keyProblem(presentedKeys(c.req.raw.headers), c.env);
  if (problem !== undefined) throw new ApiError(401, problem);
  c.set("actor", { id: "admin", name: "BELAY_API_KEY", isAdmin: true });
  await next();
});
