import { createCapacity } from "../src/capacity/client.ts";
import { createPins } from "../src/catalog/pins.ts";
import { indexSession, unindexSession } from "../src/catalog/session-index.ts";
import type { Clock } from "../src/core/ports/clock.ts";
import type { SessionApi } from "../src/core/ports/session.ts";
import { gatewayFor, outsideOf } from "../src/egress/entrypoints.ts";
import { serveSandbox } from "../src/egress/gateway.ts";
import type { Env } from "../src/env.ts";
import { logLine } from "../src/logging.ts";
import { refreshInWorker } from "../src/mcp/token-refresher.ts";
import { memoryAccess } from "../src/memory/access.ts";
import { createModels } from "../src/models/index.ts";
import { createSandbox } from "../src/sandbox/index.ts";
import { reportToDeployment, schedulePorts } from "../src/schedules/client.ts";
import { sessionObject } from "../src/session/client.ts";
import { libraryOf } from "../src/session/library.ts";
import type { Platform } from "../src/session/parts.ts";
import { retentionDaysOf } from "../src/session/retention-setting.ts";
import { objectDatabase } from "../src/storage/database.ts";
import { collectorOf } from "../src/trace/collector.ts";
import { vaultAccess } from "../src/vaults/access.ts";

export const clock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => scheduler.wait(ms, { signal }),
  random: () => Math.random(),
};

/** A mistake in such a setting sends nothing and deletes nothing, and stops no session. */
function unlessFaulty<Value>(id: string, read: () => Value | null): Value | null {
  try {
    return read();
  } catch (error) {
    logLine("warn", "A setting is ignored.", { session_id: id }, error);
    return null;
  }
}

/** Plugs Cloudflare into the ports of one session. */
export function cloudflarePlatform(ctx: DurableObjectState, env: Env, id: string, session: SessionApi): Platform {
  return {
    id,
    clock,
    database: objectDatabase(ctx.storage),
    sync: () => ctx.storage.sync(),
    bucket: env.BUCKET,
    model: createModels(env),
    sandbox: createSandbox({
      container: ctx.container,
      local: env.LOCAL_SANDBOX,
      sessionId: id,
      gateway: (generation) => gatewayFor(ctx, { sessionId: id, generation }),
      serve: (generation, request) => serveSandbox(request, { ...outsideOf(env), sessionId: id, generation, session }),
    }),
    capacity: createCapacity(env, id),
    vaults: vaultAccess(env),
    outside: outsideOf(env),
    refreshTokens: refreshInWorker,
    toolEnv: { ...env },
    webhookDb: env.DB,
    collector: unlessFaulty(id, () => collectorOf(env)),
    retentionDays: unlessFaulty(id, () => retentionDaysOf(env)),
    files: libraryOf(env),
    memories: memoryAccess(env.DB, id),
    pins: createPins(env.DB, id),
    peer: (peerId) => sessionObject(env, peerId),
    index: { put: (row) => indexSession(env.DB, row), remove: () => unindexSession(env.DB, id) },
    reportRun: (deploymentId) => reportToDeployment(schedulePorts(env), deploymentId),
  };
}
