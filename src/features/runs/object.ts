// Each deployment and each trigger has a row in D1, and an object of the class `Deployment` that acts on it.

import { asUnavailable } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Env } from "../../env.ts";
import { LIMITS } from "../../limits.ts";
import { type Change, once } from "../../store/once.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import type { Store } from "../../store/store.ts";
import type { Keyring } from "../vaults/keyring.ts";
import { activeAs } from "./key.ts";

/** The RPC methods of that object. */
export interface DeploymentEndpoint {
  /** Durably schedules a review within `delayMs`. Calling again with the same reason replaces the time. */
  wakeFor(reason: string, delayMs: number): Promise<void>;
  /** Reviews now, and clears the wake-up for `reason`. */
  review(reason: string): Promise<void>;
}

export interface RunPorts {
  store: Store;
  /** Throws if the server has no usable key. */
  keyring: () => Keyring;
  deployment(id: string): DeploymentEndpoint;
}

export function deploymentObject(env: Env, id: string): DeploymentEndpoint {
  const stub = (): DeploymentEndpoint => env.DEPLOYMENTS.getByName(id) as DurableObjectStub & DeploymentEndpoint;
  const unavailable = asUnavailable("The deployment is restarting. Try again.");
  return {
    wakeFor: (reason, delayMs) => stub().wakeFor(reason, delayMs).catch(unavailable),
    review: (reason) => stub().review(reason).catch(unavailable),
  };
}

/** Pauses the schedules and triggers of a revoked key now. Any that is missed pauses before it would next act. */
export async function pauseRunsOf(ports: RunPorts, keyId: string): Promise<void> {
  const reason = newId("req");
  const objects = (await activeAs(ports.store, keyId)).map((id) => ports.deployment(id));
  await Promise.allSettled(objects.map((object) => object.wakeFor(reason, 0).then(() => object.review(reason))));
}

/**
 * D1 and the object's alarm share no transaction. So a later review is scheduled first, then D1 is written, and then
 * the object reviews at once. Wherever a kill cuts that short, the object ends up matching D1.
 */
export async function commitAndReview<Outcome>(
  ports: RunPorts,
  request: RequestIdentity,
  id: string,
  plan: () => Promise<Change<Outcome>>,
): Promise<Outcome> {
  const reason = newId("req");
  let isReviewScheduled = false;
  const beforeCommit = async (): Promise<void> => {
    await ports.deployment(id).wakeFor(reason, LIMITS.deploymentWriteMs);
    isReviewScheduled = true;
  };
  const outcome = await once(ports.store, request, async () => ({ ...(await plan()), beforeCommit }));
  // The change is committed and a review is scheduled, so a failure here only delays it.
  if (isReviewScheduled) await Promise.allSettled([ports.deployment(id).review(reason)]);
  return outcome;
}
