import { app } from "./api/app.ts";
import type { Env } from "./env.ts";

export { RateLimiter } from "../durable-objects/rate-limiter.ts";
export { Capacity } from "../durable-objects/capacity.ts";
export { Session } from "../durable-objects/session.ts";
export { Gateway, LocalGateway } from "./egress/entrypoints.ts";

export default { fetch: app.fetch } satisfies ExportedHandler<Env>;
