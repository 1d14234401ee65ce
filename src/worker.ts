import { D1_MIGRATIONS } from "../migrations/d1/index.ts";
import type { Env } from "./env.ts";
import { relistOutdated } from "./features/fleet/object.ts";
import { isPreviewHost } from "./features/previews/origins.ts";
import { servePreview } from "./features/previews/serve.ts";
import { deploymentObject } from "./features/runs/object.ts";
import { wakeOverdue } from "./features/schedules/client.ts";
import { logLine } from "./logging.ts";
import { runtimeClient } from "./runtime/methods.ts";
import { wakeExpired } from "./runtime/retention.ts";
import { parseRetentionDays } from "./runtime/settings.ts";
import { migrator } from "./store/migrate.ts";
import { DEFAULT_NAMESPACE, inNamespace } from "./store/namespace.ts";
import { sweep } from "./store/pending-deletes.ts";
import { serverStore, Store } from "./store/store.ts";

/** Batches of deletions in one hourly run. */
const HOURLY_SWEEPS = 100;

export { RateLimiter } from "../durable-objects/rate-limiter.ts";
export { Capacity } from "../durable-objects/capacity.ts";
export { Deployment } from "../durable-objects/deployment.ts";
export { Fleet } from "../durable-objects/fleet.ts";
export { Session } from "../durable-objects/session.ts";
export { Gateway, LocalGateway } from "./runtime/gateway.ts";
export { Previews } from "./features/previews/serve.ts";
export { TokenRefresher } from "./features/mcp/token-refresher.ts";

const migrate = migrator(D1_MIGRATIONS);

async function fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
  await migrate(serverStore(env));
  if (isPreviewHost(new URL(request.url), env.BELAY_PREVIEW_URL)) return servePreview(request, env);
  // The routes and their schemas are built at first use. An isolate that only hosts objects never needs them.
  const { app } = await import("./wire/app.ts");
  return app.fetch(request, env, ctx);
}

/** Uploads and deletions sweep too, but an expired file must also go when there are none. */
async function sweepAll(store: Store): Promise<void> {
  for (let sweeps = 0; sweeps < HOURLY_SWEEPS; sweeps++) {
    if (!(await sweep(store))) return;
  }
}

const HOURLY_CHORES: Record<string, (store: Store, env: Env) => Promise<void>> = {
  schedules: (store, env) => wakeOverdue(store, (id, namespace) => deploymentObject(inNamespace(env, namespace), id)),
  sweep: sweepAll,
  // Only `default` can have rows from before there were states.
  list: (_, env) => relistOutdated(new Store(env, DEFAULT_NAMESPACE), env),
  retention: (store, env) =>
    wakeExpired(store, parseRetentionDays(env.BELAY_RETENTION_DAYS), (id, namespace) =>
      runtimeClient(inNamespace(env, namespace), id),
    ),
};

async function scheduled(_: ScheduledController, env: Env): Promise<void> {
  const store = serverStore(env);
  await migrate(store);
  for (const [chore, run] of Object.entries(HOURLY_CHORES)) {
    try {
      await run(store, env);
    } catch (error) {
      logLine("error", "An hourly chore failed.", { chore }, error);
    }
  }
}

export default { fetch, scheduled } satisfies ExportedHandler<Env>;
