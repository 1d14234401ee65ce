import type { SessionState } from "../log/state.ts";
import { SandboxLost } from "../ports/faults.ts";
import type { Runner, SandboxSpec } from "../ports/sandbox.ts";
import type { LoopPorts } from "./ports.ts";

export function specOf({ config }: SessionState): SandboxSpec {
  const { tier, instance, idle_timeout_s } = config.environment.settings;
  return { tier, instance, idleTimeoutMs: idle_timeout_s * 1000 };
}

/** The runner of the generation that the log shows as live, unless it is known to be gone. */
export function attachedRunner({ log, sandbox }: LoopPorts): Runner | null {
  const { generation, tier } = log.state.sandbox;
  return tier === null ? null : sandbox.attach({ generation, tier }, specOf(log.state));
}

export function liveRunner(ports: LoopPorts): Runner {
  const runner = attachedRunner(ports);
  if (!runner) throw new SandboxLost("The sandbox is no longer running.");
  return runner;
}
