import { createHash } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { createMiddleware } from "hono/factory";
import { RequestError } from "../../core/errors.ts";
import { actorOf } from "../../features/keys/caller.ts";
import { LIMITS } from "../../limits.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import type { ApiContext, ApiEnv } from "./router.ts";
import { parseJsonText, quoted } from "./validation.ts";

const JSON_TYPE = "application/json";

export function bodyWithin(maxSize: number): MiddlewareHandler<ApiEnv> {
  const onError = (): never => {
    throw new RequestError("too_large", `The request body is larger than ${maxSize} bytes.`);
  };
  return bodyLimit({ maxSize, onError });
}

export const limitBody = bodyWithin(LIMITS.requestBodyBytes);

export function bodyStream(c: ApiContext): ReadableStream<Uint8Array> {
  return (c.req.raw.body ?? new Blob([]).stream()) as ReadableStream<Uint8Array>;
}

export function withoutParameters(contentType: string | undefined): string | undefined {
  return contentType?.split(";")[0]?.trim().toLowerCase();
}

/** `content` stands for the body, in telling a repeat of the request from a new one. */
export function identify({ req: request, var: { caller } }: ApiContext, content: Uint8Array | string): RequestIdentity {
  const key = request.header("idempotency-key") ?? null;
  if (key !== null && (key === "" || key.length > LIMITS.idempotencyKeyChars)) {
    throw new RequestError("invalid", `Idempotency-Key: must be 1 to ${LIMITS.idempotencyKeyChars} characters`);
  }
  const retries = request.header("x-stainless-retry-count") ?? "";
  return {
    actor: actorOf(caller),
    key,
    fingerprint: createHash("sha256").update(JSON.stringify(request.path)).update(content).digest("hex"),
    retries: /^\d{1,9}$/.test(retries) ? Number(retries) : 0,
  };
}

function decodeUtf8(body: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(body);
  } catch {
    throw new RequestError("invalid", "The request body is not valid UTF-8.");
  }
}

/** No body at all stands for `{}`. Any other body must say that it is JSON. */
function parseBody(body: Uint8Array, contentType: string | undefined): unknown {
  if (body.byteLength === 0) return {};
  if (withoutParameters(contentType) !== JSON_TYPE) {
    const sent = contentType === undefined ? "is missing" : `is ${quoted(contentType)}`;
    throw new RequestError("invalid", `Content-Type: ${sent}, and must be ${JSON_TYPE}`);
  }
  return parseJsonText(decodeUtf8(body));
}

/** Reads a POST's body once, for both its identity and its JSON. It must follow `limitBody`. */
export const readPost = createMiddleware<ApiEnv>(async (c, next) => {
  const body = await c.req.raw.bytes();
  c.set("identity", identify(c, body));
  c.set("json", parseBody(body, c.req.header("content-type")));
  return next();
});
