import { cors } from "hono/cors";
import { createMiddleware } from "hono/factory";
import { LIMITS } from "../limits.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ApiEnv } from "./router.ts";
import { quoted } from "./validation.ts";

/** As a browser writes it in `Origin`. */
function parseOrigin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !text.includes("*")) return url.origin;
  throw new ApiError(
    500,
    `BELAY_CORS_ORIGINS must be * alone, or origins such as https://app.example.com, with commas between. It has: ${quoted(text)}`,
  );
}

function parseOrigins(setting: string): "*" | string[] {
  return setting === "*" ? setting : (setting.match(/[^\s,]+/g) ?? []).map(parseOrigin);
}

/** No credential is ever a cookie, so pages are not allowed to send any, and may read every header. */
export const allowOrigins = createMiddleware<ApiEnv>(async (c, next) => {
  const setting = String(c.env.BELAY_CORS_ORIGINS ?? "").trim();
  if (setting === "" || c.req.header("origin") === undefined) return next();
  return cors({
    origin: parseOrigins(setting),
    allowMethods: ["GET", "POST", "PUT", "DELETE"],
    exposeHeaders: ["*"],
    maxAge: LIMITS.corsPreflightMs / 1000,
  })(c, next);
});
