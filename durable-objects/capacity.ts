import { DurableObject } from "cloudflare:workers";
import { CAPACITY_MIGRATIONS } from "../migrations/capacity/index.ts";
import { Claims } from "../src/capacity/claims.ts";
import type { CapacityEndpoint } from "../src/capacity/client.ts";
import { mostSandboxes } from "../src/capacity/settings.ts";
import type { Env } from "../src/env.ts";
import { ApiError } from "../src/protocol/errors.ts";
import { sessionObject } from "../src/session/client.ts";
import { objectDatabase } from "../src/storage/database.ts";
import { migrate } from "../src/storage/migrate.ts";

/** Hosts the deployment's queue for sandboxes. It needs no alarm, because waiting sessions keep asking. */
export class Capacity extends DurableObject<Env> implements CapacityEndpoint {
  readonly #claims: Claims;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const database = objectDatabase(ctx.storage);
    migrate(database, CAPACITY_MIGRATIONS, "the queue for sandboxes");
    this.#claims = new Claims(database, mostSandboxes(env));
  }

  async claim(sessionId: string, generation: number): Promise<number> {
    const position = this.#claims.claim(sessionId, generation);
    if (this.#claims.isContended) this.#review();
    return position;
  }

  async release(sessionId: string, generation: number): Promise<void> {
    if (this.#claims.release(sessionId, generation)) this.#review();
  }

  #review(): void {
    const ask = (sessionId: string, isContended: boolean): Promise<boolean> =>
      sessionObject(this.env, sessionId)
        .reviewClaim(isContended)
        .catch((error: unknown) => !(error instanceof ApiError && error.status === 404));
    this.ctx.waitUntil(this.#claims.review(ask, Date.now()));
  }
}
