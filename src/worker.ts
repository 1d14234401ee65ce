import { app } from "./api/app.ts";
import { sweep } from "./catalog/doomed.ts";
import type { Env } from "./env.ts";
import { LIMITS } from "./limits.ts";

export { RateLimiter } from "../durable-objects/rate-limiter.ts";
export { Capacity } from "../durable-objects/capacity.ts";
export { Session } from "../durable-objects/session.ts";
export { Gateway, LocalGateway } from "./egress/entrypoints.ts";

/** Uploads and deletions sweep too, but an expired file must also go when there are none. */
async function scheduled(_: ScheduledController, { DB, BUCKET }: Env): Promise<void> {
  for (let sweeps = 1; (await sweep(DB, BUCKET)) && sweeps < LIMITS.hourlySweeps; sweeps++);
}

export default { fetch: app.fetch, scheduled } satisfies ExportedHandler<Env>;
