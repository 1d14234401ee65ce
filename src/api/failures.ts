import type { Context } from "hono";
import { ApiError } from "../protocol/errors.ts";
import type { ApiEnv } from "./router.ts";
import { quoted } from "./validation.ts";

/** The SDK retries a 409 unless it is told not to, and none of Belay's passes by itself. */
const SHOULD_RETRY: Partial<Record<number, string>> = { 409: "false", 503: "true" };

function logFailure(error: Error, c: Context<ApiEnv>): void {
  const origin = error.cause instanceof Error ? error.cause : undefined;
  const entry = {
    level: "error",
    request_id: c.get("requestId"),
    method: c.req.method,
    path: c.req.path,
    message: error.message,
    cause: origin?.message,
    stack: error.stack,
  };
  console.error(JSON.stringify(entry));
}

export function answerFailure(error: Error, c: Context<ApiEnv>): Response {
  const requestId = c.get("requestId");
  const failure =
    error instanceof ApiError ? error : new ApiError(500, `Internal error. The server's log has it as ${requestId}.`);
  if (failure.status >= 500) logFailure(error, c);
  c.header("x-should-retry", SHOULD_RETRY[failure.status]);
  if (failure.status === 401) c.header("www-authenticate", "Bearer");
  return c.json(failure.toBody(requestId), failure.status);
}

/** The SDK's routes that Belay lacks. The group that matches is the feature's name. */
const LACKING = [
  /^\/v1\/(files|vaults|skills|deployments|deployment_runs|memory_stores|dreams|messages|models)(?:\/|$)/,
  /^\/v1\/(tunnels|user_profiles|organizations|compliance)(?:\/|$)/,
  /^\/v1\/sessions\/[^/]+\/(threads|resources)(?:\/|$)/,
  /^\/v1\/environments\/[^/]+\/(work)(?:\/|$)/,
];

export function missingRoute(method: string, path: string): ApiError {
  const route = `${method} ${quoted(path)}`;
  const feature = LACKING.map((pattern) => pattern.exec(path)?.[1]).find((name) => name !== undefined);
  if (feature) return new ApiError(400, `${route} is not supported: Belay has no ${feature} API.`);
  const hint = path.startsWith("/v1/v1/") ? "The base URL must not end in /v1." : "GET /openapi.json lists the routes.";
  return new ApiError(404, `There is no route ${route}. ${hint}`);
}
