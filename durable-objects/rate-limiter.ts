import { DurableObject } from "cloudflare:workers";
import type { Env } from "../src/env.ts";
import type { RateLimiterEndpoint } from "../src/identity/rate-limit.ts";
import { RequestWindow } from "../src/identity/request-window.ts";
import { objectDatabase } from "../src/storage/database.ts";

/** One for each key, so that every isolate counts in the same place. */
export class RateLimiter extends DurableObject<Env> implements RateLimiterEndpoint {
  readonly #window = new RequestWindow(objectDatabase(this.ctx.storage));

  admit(perMinute: number): number {
    return this.#window.admit(perMinute, Date.now());
  }
}
