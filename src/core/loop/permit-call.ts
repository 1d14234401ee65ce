import { policiesOf } from "../../protocol/agent-tools.ts";
import type { LoggedCall, Permission, SessionConfig } from "../log/records.ts";
import { judgeGrantRequest } from "../policy/grants.ts";
import type { Judge } from "../ports/rules.ts";

/** Judges a call once, before it is logged, so that no crash or deploy can change what a client was told about it. */
export async function permitCall(call: LoggedCall, config: SessionConfig, judge: Judge): Promise<LoggedCall> {
  if (call.kind === "invalid") return call;
  const permission = await permissionOf(call, config, judge);
  return permission.policy === "always_allow" && permission.decision === "allow" ? call : { ...call, permission };
}

async function permissionOf(
  { kind, name, input }: LoggedCall,
  config: SessionConfig,
  judge: Judge,
): Promise<Permission> {
  if (kind === "grant") return { policy: "always_ask", ...judgeGrantRequest(config, input) };
  const { tools, belay } = config.agent;
  const policy = policiesOf(tools).get(name) ?? "always_ask";
  return {
    policy,
    ...(await judge({ rules: belay.rules ?? [], policy, tool: name, builtIn: kind !== "client", input })),
  };
}
