import { asUnavailable, RequestError } from "../../core/errors.ts";
import type { Env } from "../../env.ts";
import { objectName } from "../../store/namespace.ts";
import { ADMIN_KEY, type NamespacedCaller } from "./caller.ts";
import { parseRate } from "./settings.ts";

/** The object that counts the requests of one key or one namespace. */
export interface RateLimiterEndpoint {
  /** As `RequestWindow.admit`. */
  admit(perMinute: number): number | Promise<number>;
}

export class RateLimited extends RequestError {
  readonly retryAfterS: number;

  constructor(subject: string, perMinute: number, retryAfterS: number) {
    super(
      "rate_limited",
      `This ${subject} is limited to ${perMinute} requests a minute. Try again in ${retryAfterS} s.`,
    );
    this.retryAfterS = retryAfterS;
  }
}

export async function countAgainst(
  env: Env,
  subject: "key" | "namespace" | "sender",
  id: string,
  perMinute: number,
): Promise<void> {
  const admit = async (): Promise<number> =>
    (env.RATE_LIMITERS.getByName(id) as DurableObjectStub & RateLimiterEndpoint).admit(perMinute);
  const waitMs = await admit().catch(asUnavailable(`The ${subject}'s rate limit cannot be checked. Try again.`));
  if (waitMs > 0) throw new RateLimited(subject, perMinute, Math.ceil(waitMs / 1000));
}

/** Counts a request, or a socket's message, against its key and its namespace. One that cannot be counted is refused. */
export async function countRequest(env: Env, { key, token, namespace }: NamespacedCaller): Promise<void> {
  const perKey = parseRate(env.BELAY_REQUESTS_PER_MINUTE);
  // The tokens that BELAY_API_KEY made for one namespace must not use up its rate in another.
  if (perKey !== undefined) await countAgainst(env, "key", objectName(namespace.id, key.id), perKey);
  // An operator must be able to stop a namespace that is at its limit.
  const isOperator = key.id === ADMIN_KEY.id && !token;
  if (namespace.requests_per_minute !== null && !isOperator)
    await countAgainst(env, "namespace", namespace.id, namespace.requests_per_minute);
}
