import { isRefusal, RequestError, StepFailed } from "../../core/errors.ts";
import { isId } from "../../core/ids.ts";
import { RateLimited } from "../../features/keys/rate-limit.ts";
import { logLine } from "../../logging.ts";
import { errorBody, type ErrorStatus, httpStatus } from "./errors.ts";
import type { ApiContext } from "./router.ts";
import { quoted } from "./validation.ts";

/** The SDK retries a 409 unless told not to, and retrying never resolves one of Belay's. */
const SHOULD_RETRY: Partial<Record<number, string>> = { 409: "false", 503: "true" };

function logFailure(error: unknown, c: ApiContext): void {
  const { method, path } = c.req;
  const session_id = path.split("/").find((name) => isId("sesn", name));
  logLine("error", "A request failed.", { request_id: c.var.requestId, session_id, method, path }, error);
}

function asRequestError(error: unknown, requestId: string): RequestError {
  if (error instanceof RequestError) return error;
  if (error instanceof StepFailed) return error.asRequestError();
  return new RequestError("internal", `Internal error. The server's log has it as ${requestId}.`);
}

/** Logs a failure that is the server's, and returns what the client may know of it. */
function report(error: unknown, c: ApiContext): { status: ErrorStatus; body: object } {
  const requestId = c.var.requestId;
  const failure = asRequestError(error, requestId);
  if (!isRefusal(failure)) logFailure(error, c);
  return { status: httpStatus(failure), body: c.var.dialect?.errorBody(failure) ?? errorBody(failure, requestId) };
}

export function answerFailure(error: unknown, c: ApiContext): Response {
  const { status, body } = report(error, c);
  c.header("x-should-retry", SHOULD_RETRY[status]);
  if (status === 401) c.header("www-authenticate", "Bearer");
  if (error instanceof RateLimited) c.header("retry-after", String(error.retryAfterS));
  return c.json(body, status);
}

/** The same failure inside a stream or a socket, whose status has been sent already. */
export function failureJson(error: unknown, c: ApiContext): string {
  return JSON.stringify(report(error, c).body);
}

/** The SDK's routes that Belay lacks. The group that matches is the feature's name. */
const LACKING = [
  /^\/v1\/(dreams|messages|models)(?:\/|$)/,
  /^\/v1\/(tunnels|user_profiles|organizations|compliance)(?:\/|$)/,
];

export function missingRoute(method: string, path: string): RequestError {
  const route = `${method} ${quoted(path)}`;
  const feature = LACKING.map((pattern) => pattern.exec(path)?.[1]).find((name) => name !== undefined);
  if (feature) return new RequestError("invalid", `${route} is not supported: Belay has no ${feature} API.`);
  const hint = path.startsWith("/v1/v1/") ? "The base URL must not end in /v1." : "GET /openapi.json lists the routes.";
  return new RequestError("not_found", `There is no route ${route}. ${hint}`);
}
