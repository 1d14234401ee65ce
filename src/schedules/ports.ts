import type { ResourceSources } from "../catalog/plan-resources.ts";
import type { ModelPort } from "../core/ports/model.ts";
import type { SessionApi } from "../core/ports/session.ts";
import type { Keyring } from "../vaults/keyring.ts";

/** The RPC methods of a deployment's object. */
export interface DeploymentEndpoint {
  /** Durably promises a review in `delayMs` at the latest. A reason that is given again takes the new time. */
  wakeFor(reason: string, delayMs: number): Promise<void>;
  /** Reviews the deployment now, which keeps the promise that was made for `reason`. */
  review(reason: string): Promise<void>;
}

/** All that schedules need of the outside. */
export interface SchedulePorts {
  sources: ResourceSources;
  terms: ModelPort["terms"];
  /** Throws if the server has no usable key. */
  keyring: () => Keyring;
  session(id: string): Pick<SessionApi, "create" | "reviewRun">;
  deployment(id: string): DeploymentEndpoint;
}
