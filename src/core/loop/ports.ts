import type { SessionAgent } from "../../protocol/sessions.ts";
import type { Log } from "../log/log.ts";
import type { SessionConfig } from "../log/records.ts";
import type { MediaQuota } from "../media-quota.ts";
import type { CapacityPort } from "../ports/capacity.ts";
import type { Clock } from "../ports/clock.ts";
import type { ModelPort, Prompt } from "../ports/model.ts";
import type { Judge } from "../ports/rules.ts";
import type { SandboxPort } from "../ports/sandbox.ts";
import type { SecretsPort } from "../ports/secrets.ts";
import type { WorkspacePort } from "../ports/workspace.ts";

/** The prompt of a thread that runs `agent` in such a session. */
export type PromptBuilder = (agent: SessionAgent, session: Omit<SessionConfig, "prompt">) => Prompt;

/** All that the loop touches. */
export interface LoopPorts {
  log: Log;
  clock: Clock;
  model: ModelPort;
  media: MediaQuota;
  judge: Judge;
  buildPrompt: PromptBuilder;
  capacity: CapacityPort;
  sandbox: SandboxPort;
  secrets: SecretsPort;
  workspace: WorkspacePort;
  /** Shows a piece of the reply to the attempt that started at `startSeq`. Nothing is stored. */
  preview(thread: number, startSeq: number, text: string): void;
}
