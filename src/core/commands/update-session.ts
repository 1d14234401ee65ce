import { type Budget, budgetUsd } from "../../protocol/budget.ts";
import { CodedError } from "../../protocol/coded-error.ts";
import { ApiError } from "../../protocol/errors.ts";
import { checkMcpSetup } from "../../protocol/mcp.ts";
import { patchMetadata } from "../../protocol/metadata.ts";
import { patchSettings } from "../../protocol/run-settings.ts";
import { checkServerToolNames } from "../../protocol/server-tools.ts";
import type { Log } from "../log/log.ts";
import type { ConfigChanges } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";
import { closedByBelay, POLICY_TIGHTENED } from "../loop/notices.ts";
import type { PromptBuilder } from "../loop/ports.ts";
import { loosenedField, raisedLimit } from "../policy/loosening.ts";
import type { Actor } from "../ports/receipts.ts";
import type { SessionPatch } from "../ports/session.ts";
import { refuseIfArchived, refuseIfRunning } from "./manage-session.ts";
import { settle } from "./settle.ts";

export function updateSession(
  log: Log,
  patch: SessionPatch,
  { actor, now, buildPrompt }: { actor: Actor; now: number; buildPrompt: PromptBuilder },
): void {
  refuseIfArchived(log.state);
  const { config } = log.state;
  const changes = changesOf(log.state, patch, buildPrompt);
  if (Object.keys(changes).length === 0) return;
  const next = { ...config, ...changes };
  const loosened = loosenedField(config, next);
  if (loosened && !actor.isAdmin)
    throw new ApiError(403, `${loosened}: only an admin key may loosen a session's policy.`);
  // Fewer days are a way to delete, and more are a way round the operator's rule.
  if (next.settings.retention_days !== config.settings.retention_days && !actor.isAdmin)
    throw new ApiError(403, "belay.retention_days: only an admin key may change how long a session is kept.");
  log.append([{ type: "session.updated", changes, by: { id: actor.id, name: actor.name } }]);
  if (loosenedField(next, config) === "agent.tools") closeAllowedCalls(log);

  if (!raisedLimit(config, next)) return;
  const before = log.state;
  for (const [thread, { held, status }] of before.threads.entries()) {
    if (held && status === "idle") log.append([{ type: "turn.resumed" }], thread);
  }
  settle(log, before, now);
}

/** A call that waits behind an approval was judged by the policy of its time, which has just been tightened. */
function closeAllowedCalls(log: Log): void {
  for (const [thread, { calls }] of log.state.threads.entries()) {
    const allowed = calls.filter(
      ({ kind, needsApproval }) => !needsApproval && kind !== "client" && kind !== "delegate",
    );
    log.append(
      allowed.map((call) => closedByBelay(call, POLICY_TIGHTENED)),
      thread,
    );
  }
}

function changesOf(state: SessionState, patch: SessionPatch, buildPrompt: PromptBuilder): ConfigChanges {
  const { config } = state;
  const changes: ConfigChanges = {};
  const differs = (next: unknown, current: unknown): boolean =>
    next !== undefined && JSON.stringify(next) !== JSON.stringify(current);

  if (differs(patch.vaultIds, config.vaultIds)) {
    throw new ApiError(
      400,
      "vault_ids: a change is not supported once a session exists. To revoke a credential, archive it.",
    );
  }
  const metadata = patchMetadata(config.metadata, patch.metadata);
  const settings = patchSettings(config.settings, patch.settings);
  if (differs(metadata, config.metadata)) changes.metadata = metadata;
  if (differs(settings, config.settings)) changes.settings = settings;
  if (differs(patch.title, config.title)) changes.title = patch.title;
  if (differs(patch.budget, config.budget)) {
    if (patch.budget) checkNewBudget(state, patch.budget);
    changes.budget = patch.budget;
  }
  const { tools = config.agent.tools, mcpServers = config.agent.mcp_servers } = patch;
  if (differs(tools, config.agent.tools) || differs(mcpServers, config.agent.mcp_servers)) {
    refuseIfRunning(state, "change its tools");
    changes.agent = { ...config.agent, tools, mcp_servers: mcpServers };
    checkMcpSetup(changes.agent, "agent.");
    checkServerToolNames(changes.agent);
    changes.prompt = buildPrompt(changes.agent, { ...config, ...changes });
  }
  return changes;
}

function checkNewBudget({ config, spent }: SessionState, budget: Budget): void {
  if (!config.budget) {
    throw new CodedError(400, "budget_create_only", "budget: only a session that has a budget can be given another.");
  }
  if (budgetUsd(budget) <= spent.usd) {
    throw new CodedError(400, "budget_not_raised", `budget: the session has already spent $${spent.usd.toFixed(4)}.`);
  }
}
