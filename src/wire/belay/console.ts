import { Hono } from "hono";
import { RequestError } from "../../core/errors.ts";
import type { ApiContext, ApiEnv } from "../http/router.ts";

export const consoleRoutes = new Hono<ApiEnv>();

/** The page holds a key and shows what models and tools wrote. It can neither parse HTML nor reach another host. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "frame-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The frame that shows an agent's HTML. It has no origin, runs only the console's script, and can load nothing. */
const FRAME_POLICY = [
  "sandbox allow-scripts",
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'unsafe-inline'",
  "img-src data:",
  "font-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'self'",
].join("; ");

const HEADERS = {
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

async function serve(c: ApiContext, name: string): Promise<Response> {
  const file = await c.env.CONSOLE?.fetch(new Request(new URL(`/${encodeURIComponent(name)}`, c.req.url), c.req.raw));
  if (file === undefined || file.status === 404) throw new RequestError("not_found", "The console has no such file.");
  const policy = name === "frame.html" ? FRAME_POLICY : POLICY;
  const headers = { ...Object.fromEntries(file.headers), ...HEADERS, "content-security-policy": policy };
  return new Response(file.body, { status: file.status, headers });
}

consoleRoutes.get("/", (c) => serve(c, "index.html"));
consoleRoutes.get("/console/:name", (c) => serve(c, c.req.param("name")));
