import { toMoney } from "../../protocol/budget.ts";
import type { Session, SessionUsage } from "../../protocol/sessions.ts";
import type { Totals } from "../log/records.ts";
import { type SessionState, statusOf, totalsAt } from "../log/state.ts";

export function timestamp(ms: number): string {
  return new Date(ms).toISOString();
}

export function usageView({ spent, activeMs, sandboxMs }: Totals): SessionUsage {
  const { usage, usd, assumed, unpriced } = spent;
  return {
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation: { ephemeral_5m_input_tokens: usage.cacheWrite, ephemeral_1h_input_tokens: 0 },
    ...(usage.searches ? { server_tool_use: { web_search_requests: usage.searches } } : {}),
    active_seconds: activeMs / 1000,
    ...(!unpriced && { list_cost: toMoney(usd) }),
    belay: {
      cost_usd: unpriced ? null : usd,
      assumed_cost_usd: assumed.usd,
      assumed_tokens: assumed.tokens,
      sandbox_seconds: sandboxMs / 1000,
    },
  };
}

export function sessionView(state: SessionState, now: number): Session {
  const { config, archivedAt, createdAt } = state;
  const usage = usageView(totalsAt(state, now));
  return {
    type: "session",
    id: config.id,
    status: statusOf(state),
    title: config.title,
    metadata: config.metadata,
    agent: config.agent,
    environment_id: config.environment.id,
    belay: config.settings,
    usage,
    stats: { active_seconds: usage.active_seconds, duration_seconds: ((archivedAt ?? now) - createdAt) / 1000 },
    created_at: timestamp(createdAt),
    updated_at: timestamp(state.changed.at),
    archived_at: archivedAt === null ? null : timestamp(archivedAt),
    async_tools: { type: "disabled" },
    budget: config.budget,
    deployment_id: config.deploymentId ?? null,
    outcome_evaluations: [],
    resources: config.resources,
    vault_ids: config.vaultIds,
  };
}
