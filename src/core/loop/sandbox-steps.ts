import { newId } from "../../protocol/ids.ts";
import type { LogRecord } from "../log/records.ts";
import type { SessionState } from "../log/state.ts";
import { SandboxLost } from "../ports/faults.ts";
import type { Runner, SandboxSpec } from "../ports/sandbox.ts";
import type { LoopPorts } from "./ports.ts";

export function newCheckpointId(): string {
  return newId("ckpt");
}

function specOf({ config }: SessionState): SandboxSpec {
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

export async function startSandbox({ log, sandbox }: LoopPorts): Promise<void> {
  // A number is never used twice, even if this start is cut off.
  const generation = log.state.sandbox.generation + 1;
  log.append([{ type: "sandbox.starting", generation }]);
  await log.sync();
  const { tier } = await sandbox.start(generation, specOf(log.state));
  log.append([{ type: "sandbox.started", generation, tier }]);
}

export async function restoreWorkspace(ports: LoopPorts): Promise<void> {
  const { log, workspace } = ports;
  const { base } = log.state.sandbox;
  const { checkpoint, layers } = log.state.workspace;
  if (checkpoint === null) throw new Error("There is no checkpoint to restore.");
  const runner = liveRunner(ports);
  await log.sync();
  await runner.restore({ base: base.checkpoint, id: checkpoint }, workspace.open(layers.slice(base.layers)));
  log.append([{ type: "sandbox.restored" }]);
}

/** Stores what changed, and returns the record, if any, that makes it the newest checkpoint. The caller commits it. */
export async function saveChanges({ log, workspace }: LoopPorts, runner: Runner): Promise<LogRecord[]> {
  const { checkpoint: base, layers } = log.state.workspace;
  const id = newCheckpointId();
  // Naming a base lets the runner forget what came before it, so the base must be durable.
  await log.sync();
  const pack = await runner.pack({ base, id });
  if (!pack) return [];
  return [{ type: "checkpoint.saved", id, source: "sandbox", ...(await workspace.save(layers, pack)) }];
}

export async function stopSandbox(ports: LoopPorts): Promise<void> {
  const runner = ports.log.state.sandbox.used ? attachedRunner(ports) : null;
  if (runner) ports.log.append(await saveChanges(ports, runner));
  await ports.log.sync();
  ports.log.append(await endSandbox(ports, "idle", null));
}

/** Destroys the sandbox, if there is one, and returns the record of that. The caller commits it. */
export async function endSandbox(
  { log, sandbox }: LoopPorts,
  reason: "idle" | "lost",
  message: string | null,
): Promise<LogRecord[]> {
  const { phase, generation } = log.state.sandbox;
  if (phase === "off") return [];
  await sandbox.destroy();
  return [{ type: "sandbox.stopped", generation, reason, message }];
}
