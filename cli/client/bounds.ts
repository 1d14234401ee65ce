import type { Budget } from "../../src/wire/anthropic/schemas/budget.ts";
import type { SessionSettingsParams } from "../../src/wire/anthropic/schemas/run-settings.ts";
import type { Api } from "./api.ts";

/** The bounds that pause a session, and what it may reach beyond its environment's network. */
export interface Bounds {
  budget?: Budget;
  maxTokens?: number;
  maxActiveS?: number;
  allowHost?: string[];
  allowRegistries?: true;
}

/** The fields of a new or updated session. A bound that was not given is left as it is. */
export function paramsOf(bounds: Bounds): { budget?: Budget; belay?: SessionSettingsParams } {
  const { budget, maxTokens: max_tokens, maxActiveS: max_active_s, allowHost, allowRegistries } = bounds;
  const belay = {
    ...((max_tokens ?? max_active_s) !== undefined && { limits: { max_tokens, max_active_s } }),
    ...(allowHost && { allowed_hosts: [...new Set(allowHost)] }),
    ...(allowRegistries && { allow_package_managers: true }),
  };
  return { ...(budget && { budget }), ...(Object.keys(belay).length > 0 && { belay }) };
}

/** A session that a bound had paused goes on by itself once that is raised. Hosts are added to those that it has. */
export async function changeBounds(api: Api, sessionId: string, bounds: Bounds): Promise<void> {
  const allowHost = bounds.allowHost && [
    ...((await api.session(sessionId)).belay.allowed_hosts ?? []),
    ...bounds.allowHost,
  ];
  const params = paramsOf({ ...bounds, allowHost });
  if (Object.keys(params).length > 0) await api.call((once) => api.sdk.beta.sessions.update(sessionId, params, once));
}
