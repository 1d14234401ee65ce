import { randomUUID } from "node:crypto";
import path from "node:path";
import type { V4MiniflareOptions, V4WorkerOptions } from "miniflare";
import type { Tier } from "../../src/core/config.ts";
import { settingProblems } from "../../src/settings.ts";
import { hasCode } from "../../src/util/error-code.ts";
import { bundleWorker } from "./bundle.ts";
import { type Bindings, loadWorkerConfig } from "./config.ts";
import { consoleBinding, type SignInLinks } from "./console.ts";
import { runHourly, triggerWorker } from "./hourly.ts";
import { migrate } from "./migrate.ts";
import { projectPath } from "./project.ts";
import { LOOPBACK, publicInternet, type Runtime, startRuntime } from "./runtime.ts";
import type { Settings } from "./settings.ts";
import { lockState, storagePath } from "./state.ts";
import type { WorkerEntry } from "./worker-entry.ts";

interface ServerOptions {
  /** 0 picks a free one. */
  port: number;
  /** The folder that holds all that lasts. */
  state: string;
  tier: Tier;
  settings: Settings;
  links?: SignInLinks;
  /** Replaces `src/worker.ts`. It must export the class `Session`, and for the local tier `LocalGateway`. */
  entry?: WorkerEntry;
}

export interface Server {
  url: string;
  /** Resolves, with the reason, if the runtime cannot be kept running. The server must still be closed. */
  failed: Promise<Error>;
  /** Stops the runtime and every sandbox. */
  close(): Promise<void>;
}

type TierOptions = Pick<V4MiniflareOptions, "containerEngine"> &
  Pick<V4WorkerOptions, "unsafeDirectSockets"> &
  Bindings;

const LOCAL_GATEWAY = "LocalGateway";

/** Starts what the tier needs beside the Worker, and gives the options that connect the two. */
async function startTier(
  tier: Tier,
  storage: string,
  started: AsyncDisposableStack,
  gatewayUrl: () => Promise<URL>,
): Promise<TierOptions> {
  switch (tier) {
    case "container": {
      const { prepareDocker, removeLeftoverContainers } = await import("./docker.ts");
      const { socketPath, image, egressImage } = await prepareDocker();
      await removeLeftoverContainers(storage);
      const container = { images: [{ name: "sandbox", image }] };
      return {
        containerEngine: { localDocker: { socketPath, containerEgressInterceptorImage: egressImage } },
        durableObjects: { SESSIONS: { className: "Session", useSQLite: true, container } },
      };
    }
    case "local": {
      const { findBrowser, startLocalSandboxHost } = await import("../local-sandbox/index.ts");
      const token = randomUUID();
      const host = await startLocalSandboxHost({ url: gatewayUrl, token });
      started.defer(() => host.close());
      return {
        bindings: { LOCAL_GATEWAY_TOKEN: token, ...("problem" in findBrowser() && { BELAY_BROWSER: "off" }) },
        serviceBindings: { LOCAL_SANDBOX: host.binding },
        unsafeDirectSockets: [{ host: LOOPBACK, entrypoint: LOCAL_GATEWAY, proxy: true }],
      };
    }
    case "isolate":
      return {};
  }
}

/** Runs Belay on loopback. Its migrations are applied before it listens. A failed start leaves nothing running. */
export async function startServer({ port, state, tier, settings, links, entry }: ServerOptions): Promise<Server> {
  const problems = settingProblems(settings);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  await using started = new AsyncDisposableStack();
  started.use(await lockState(state));
  const storage = path.resolve(storagePath(state));

  const [script, config] = await Promise.all([
    bundleWorker(entry ?? { main: projectPath("src/worker.ts"), alias: {} }),
    loadWorkerConfig(),
  ]);
  await migrate(config, storage);
  // The sandbox host and the runtime each need the other's address. An alarm may use a sandbox before both are up.
  const ready = Promise.withResolvers<Runtime>();
  const gatewayUrl = async (): Promise<URL> =>
    (await ready.promise).miniflare.unsafeGetDirectURL(config.name, LOCAL_GATEWAY);
  const ofTier = await startTier(tier, storage, started, gatewayUrl);

  const { options } = config;
  const worker: V4WorkerOptions = {
    ...options,
    name: config.name,
    unsafeDirectSockets: ofTier.unsafeDirectSockets ?? [],
    modulesRoot: projectPath(),
    modules: [{ type: "ESModule", path: projectPath("worker.js"), contents: script }],
    bindings: { ...options.bindings, ...settings, ...ofTier.bindings },
    durableObjects: { ...options.durableObjects, ...ofTier.durableObjects },
    serviceBindings: {
      ...options.serviceBindings,
      ...ofTier.serviceBindings,
      PUBLIC_INTERNET: publicInternet(),
      CONSOLE: consoleBinding(links),
    },
  };
  const runtime = await startRuntime({
    port,
    resourcePersistencePath: storage,
    containerEngine: ofTier.containerEngine,
    workers: [worker, triggerWorker(config.name)],
  }).catch((error: unknown) => {
    if (!hasCode(error, "ERR_ADDRESS_IN_USE")) throw error;
    throw new Error(`Port ${port} on ${LOOPBACK} is in use. Stop what uses it, or choose another with --port.`);
  });
  ready.resolve(started.use(runtime));

  started.use(runHourly(runtime));

  const running = started.move();
  return { url: runtime.url, failed: runtime.failed, close: () => running.disposeAsync() };
}
