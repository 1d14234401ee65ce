import type { Log } from "../log/log.ts";
import type { CapacityPort } from "../ports/capacity.ts";
import type { Clock } from "../ports/clock.ts";
import type { ModelPort } from "../ports/model.ts";
import type { Judge } from "../ports/rules.ts";
import type { SandboxPort } from "../ports/sandbox.ts";
import type { SecretsPort } from "../ports/secrets.ts";
import type { WorkspacePort } from "../ports/workspace.ts";

/** All that the loop touches. */
export interface LoopPorts {
  log: Log;
  clock: Clock;
  model: ModelPort;
  judge: Judge;
  capacity: CapacityPort;
  sandbox: SandboxPort;
  secrets: SecretsPort;
  workspace: WorkspacePort;
  /** Shows a piece of the reply to the attempt that started at `startSeq`. Nothing is stored. */
  preview(startSeq: number, text: string): void;
}
