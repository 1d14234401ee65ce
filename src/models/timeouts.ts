import { LIMITS } from "../limits.ts";
import type { ModelName } from "./names.ts";
import { type ModelSettings, readEndpoint, readModelFacts } from "./settings.ts";
import type { Timeouts } from "./watch.ts";

export const DEFAULT_TIMEOUTS: Timeouts = { stallMs: LIMITS.modelStallMs, callMs: LIMITS.modelCallMs };

/**
 * A compatible server may send nothing while it reads the prompt or composes a call, so its silence proves nothing.
 * One that is reached by plain HTTP is the operator's own, and may run on a CPU.
 */
export function timeoutsOf(settings: ModelSettings, name: ModelName): Timeouts {
  const { provider, server } = name;
  const { stall_timeout_s, call_timeout_s } = readModelFacts(settings, name);
  const isOwn = provider === "compat" && /^http:/i.test(readEndpoint(settings, { provider, server }).baseURL);
  const usualCallMs = isOwn ? LIMITS.localModelCallMs : LIMITS.modelCallMs;
  const callMs = call_timeout_s ? call_timeout_s * 1000 : Math.max(usualCallMs, (stall_timeout_s ?? 0) * 1000);
  const usualStallMs = provider === "compat" ? callMs : LIMITS.modelStallMs;
  return { callMs, stallMs: stall_timeout_s ? stall_timeout_s * 1000 : usualStallMs };
}
