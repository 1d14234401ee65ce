// Miniflare fires no cron trigger. This stands in for the Worker's, at once and then each hour.
import { randomUUID } from "node:crypto";
import type { V4WorkerOptions } from "miniflare";
import { messageOf } from "../../src/core/errors.ts";
import type { Runtime } from "./runtime.ts";

const HOUR_MS = 60 * 60 * 1000;

/** Only this process knows the name, so no client can fire the trigger. */
const TRIGGER = randomUUID();
const TRIGGER_URL = `http://${TRIGGER}.invalid/`;

/** Calls `scheduled` on the Worker `name`. Miniflare's own proxy could, but it starts a thread at every server start. */
export function triggerWorker(name: string): V4WorkerOptions {
  return {
    name: TRIGGER,
    routes: [TRIGGER_URL],
    compatibilityDate: "2026-01-01",
    compatibilityFlags: ["service_binding_extra_handlers"],
    serviceBindings: { TARGET: name },
    modules: true,
    script: "export default { fetch: async (_, env) => new Response((await env.TARGET.scheduled()).outcome) }",
  };
}

export function runHourly({ miniflare }: Runtime): Disposable {
  let isStopped = false;
  const fire = async (): Promise<void> => {
    const outcome = await (await miniflare.dispatchFetch(TRIGGER_URL)).text();
    if (outcome !== "ok") throw new Error(outcome);
  };
  const run = (): void =>
    void fire().catch(
      (error: unknown) => isStopped || console.error(`The hourly clean-up failed: ${messageOf(error)}`),
    );
  const timer = setInterval(run, HOUR_MS).unref();
  run();
  return {
    [Symbol.dispose]() {
      isStopped = true;
      clearInterval(timer);
    },
  };
}
