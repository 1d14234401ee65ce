import type { Budget } from "../../src/protocol/budget.ts";
import type { SessionSettingsParams } from "../../src/protocol/run-settings.ts";
import type { Api } from "./api.ts";

/** The bounds that pause a session. */
export interface Bounds {
  budget?: Budget;
  maxTokens?: number;
  maxActiveS?: number;
}

/** The fields of a new or updated session. A bound that was not given is left as it is. */
export function paramsOf(bounds: Bounds): { budget?: Budget; belay?: SessionSettingsParams } {
  const { budget, maxTokens: max_tokens, maxActiveS: max_active_s } = bounds;
  const limited = (max_tokens ?? max_active_s) !== undefined;
  return { ...(budget && { budget }), ...(limited && { belay: { limits: { max_tokens, max_active_s } } }) };
}

/** A session that a bound had paused goes on by itself once that is raised. */
export async function changeBounds(api: Api, sessionId: string, bounds: Bounds): Promise<void> {
  const params = paramsOf(bounds);
  if (Object.keys(params).length > 0) await api.call((once) => api.sdk.beta.sessions.update(sessionId, params, once));
}
