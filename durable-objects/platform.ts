import type { Clock } from "../src/core/ports/clock.ts";
import type { Env } from "../src/env.ts";
import { libraryOf } from "../src/features/files/library.ts";
import { fleetObject } from "../src/features/fleet/object.ts";
import { refreshInWorker } from "../src/features/mcp/token-refresher.ts";
import { OwnSettings } from "../src/features/namespaces/own-settings.ts";
import { BUILD_METHODS } from "../src/features/prepared/builder.ts";
import { deploymentObject } from "../src/features/runs/object.ts";
import { createModels } from "../src/models/index.ts";
import { createCapacity } from "../src/runtime/capacity/client.ts";
import { gatewayFor, outsideOf } from "../src/runtime/gateway.ts";
import { type RUNTIME_METHODS, runtimeClient } from "../src/runtime/methods.ts";
import type { Platform } from "../src/runtime/parts.ts";
import { type ClientOf, sessionClient } from "../src/runtime/rpc.ts";
import { serveSandbox } from "../src/sandbox/egress/gateway.ts";
import { createSandbox } from "../src/sandbox/index.ts";
import { inNamespace, parseObjectName } from "../src/store/namespace.ts";
import { objectDatabase } from "../src/store/sqlite.ts";
import { Store } from "../src/store/store.ts";
import { currentEnvironment } from "../src/wire/anthropic/catalog/start-session.ts";

export const clock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => scheduler.wait(ms, { signal }),
  random: () => Math.random(),
};

/** Plugs Cloudflare into the ports of one session. */
export function cloudflarePlatform(
  ctx: DurableObjectState,
  bindings: Env,
  name: string,
  session: ClientOf<typeof RUNTIME_METHODS>,
): Platform {
  const { namespace, id } = parseObjectName(name);
  const env = inNamespace(bindings, namespace);
  const store = new Store(env, namespace);
  const own = new OwnSettings(store, env, clock);
  return {
    id,
    clock,
    database: objectDatabase(ctx.storage),
    sync: () => ctx.storage.sync(),
    store,
    settings: env,
    model: own.models(createModels),
    sandbox: createSandbox({
      container: ctx.container,
      local: env.LOCAL_SANDBOX,
      namespace,
      sessionId: id,
      storage: ctx.storage.kv,
      hasBrowser: env.BELAY_BROWSER !== "off",
      gateway: (generation) => gatewayFor(ctx, { namespace, sessionId: id, generation }),
      serve: (generation, request) => serveSandbox(request, { ...outsideOf(env), sessionId: id, generation, session }),
    }),
    capacity: createCapacity(env, namespace, id, () => own.maxSandboxes()),
    outside: outsideOf(env),
    refreshTokens: refreshInWorker(store),
    toolEnv: { ...bindings },
    files: libraryOf(store, env),
    builder: (buildId) => sessionClient(env, buildId, BUILD_METHODS),
    currentEnvironment: (environmentId) => currentEnvironment(store, environmentId),
    peer: (peerId) => runtimeClient(env, peerId),
    isAnyCapped: (owners) => fleetObject(env, store).isAnyCapped(owners),
    reportRun: (deploymentId) => deploymentObject(env, deploymentId).wakeFor(id, 0),
  };
}
