import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { getCACertificates } from "node:tls";
import type { V4MiniflareOptions, V4WorkerOptions } from "miniflare";
import { tether } from "../../bin/tether.js";
import { LIMITS } from "../../src/limits.ts";
import { hasCode } from "../../src/util/error-code.ts";
import { convertV4MiniflareOptions, Log, LogLevel, Miniflare } from "./miniflare.ts";
import { startUpLog } from "./start-up-log.ts";

export const LOOPBACK = "127.0.0.1";

// Kill workerd with this process, or it would outlive a SIGKILL and keep the port. Miniflare does not expose its child.
subscribe("child_process", (message) => {
  const { process: child } = message as { process: ChildProcess };
  child.once("spawn", () => {
    if (child.spawnfile.endsWith("workerd")) tether(child, "KILL");
  });
});

/** Miniflare's signal handlers exit at once, before the sandboxes have stopped. Signals are the caller's. */
function withoutSignalHandlers(create: () => Miniflare): Miniflare {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  const before = new Set(signals.flatMap((signal) => process.listeners(signal)));
  const miniflare = create();
  for (const signal of signals) {
    for (const listener of process.listeners(signal)) if (!before.has(listener)) process.off(signal, listener);
  }
  return miniflare;
}

/** Miniflare starts a dead workerd again without end, and only logs it when that fails. */
function watchRestarts(giveUp: (error: Error) => void): Pick<V4MiniflareOptions, "log" | "unsafeHandleRuntimeRestart"> {
  class FailureLog extends Log {
    override error(error: Error): void {
      if (hasCode(error, "ERR_RUNTIME_FAILURE")) giveUp(error);
      else super.error(error);
    }
  }
  let crashes = 0;
  let lastCrashAt = 0;
  return {
    log: new FailureLog(LogLevel.WARN),
    unsafeHandleRuntimeRestart() {
      crashes = Date.now() - lastCrashAt < LIMITS.runtimeCrashMemoryMs ? crashes + 1 : 1;
      lastCrashAt = Date.now();
      if (crashes < LIMITS.runtimeCrashes) return;
      giveUp(new Error(`The Workers runtime crashed ${crashes} times in a row. Sessions resume at the next start.`));
    },
  };
}

/** A binding that checks the address it connects to, so no name can lead it to this machine or its network. */
export function publicInternet(): NonNullable<V4WorkerOptions["serviceBindings"]>[string] {
  // On Windows, workerd finds no CA certificates by itself.
  const trustedCertificates = getCACertificates(process.platform === "win32" ? "default" : "extra");
  return { network: { allow: ["public"], tlsOptions: { trustBrowserCas: true, trustedCertificates } } };
}

export interface Runtime extends AsyncDisposable {
  miniflare: Miniflare;
  url: string;
  /** Resolves, with the reason, if workerd cannot be kept running. */
  failed: Promise<Error>;
}

/** Starts workerd on loopback, with nothing that calls Cloudflare. It ends with this process at the latest. */
export async function startRuntime(options: V4MiniflareOptions): Promise<Runtime> {
  const failure = Promise.withResolvers<Error>();
  const startUp = startUpLog();
  const converted = convertV4MiniflareOptions({
    ...options,
    ...watchRestarts(failure.resolve),
    handleStructuredLogs: startUp.print,
    host: LOOPBACK,
    cf: false,
    logRequests: false,
  });
  const miniflare = withoutSignalHandlers(() => new Miniflare(converted));
  try {
    const { origin } = await miniflare.ready;
    startUp.end();
    return { miniflare, url: origin, failed: failure.promise, [Symbol.asyncDispose]: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose().catch(() => {
      // `dispose` cleans up, and then throws the same error again.
    });
    const thrown = startUp.uncaught(error);
    throw thrown === undefined ? error : new Error(thrown, { cause: error });
  }
}
