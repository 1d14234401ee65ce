import { asUnavailable, RequestError } from "../../core/errors.ts";
import type { Author } from "../../core/log/records.ts";
import type { Env } from "../../env.ts";
import type { Store } from "../../store/store.ts";
import type { SessionFilter } from "./filter.ts";

/** The RPC methods of a namespace's fleet object. One that starts work returns once that is on durable record. */
export interface FleetEndpoint {
  stop(filter: SessionFilter, by: Author): Promise<void>;
  relist(): Promise<void>;
  /** Tells the sessions of a key or of the namespace that its cap has changed. */
  reviewCaps(owner: string, isCapped: boolean): Promise<void>;
  /** Whether one of those was last changed to have a cap. */
  isAnyCapped(owners: string[]): Promise<boolean>;
  /** Deletes the namespace, with all that it stored. */
  erase(by: Author): Promise<void>;
}

export function fleetObject({ FLEETS }: Env, { namespace }: Store): FleetEndpoint {
  const ask = async <Value>(call: (fleet: FleetEndpoint) => Promise<Value>): Promise<Value> => {
    if (!FLEETS)
      throw new RequestError("internal", "The Worker lacks the binding FLEETS. Copy it from Belay's wrangler.toml.");
    const fleet = FLEETS.getByName(namespace) as DurableObjectStub & FleetEndpoint;
    return call(fleet).catch(asUnavailable("The fleet's object is restarting. Try again."));
  };
  return {
    stop: (filter, by) => ask((fleet) => fleet.stop(filter, by)),
    relist: () => ask((fleet) => fleet.relist()),
    reviewCaps: (owner, isCapped) => ask((fleet) => fleet.reviewCaps(owner, isCapped)),
    isAnyCapped: (owners) => ask((fleet) => fleet.isAnyCapped(owners)),
    erase: (by) => ask((fleet) => fleet.erase(by)),
  };
}

/** Has the rows that an earlier release wrote given their states, in the background. */
export async function relistOutdated(store: Store, env: Env): Promise<void> {
  const [outdated] = await store.select(
    "SELECT 1 FROM sessions INDEXED BY sessions_by_state WHERE namespace = $namespace AND state IS NULL LIMIT 1",
  );
  if (outdated) await fleetObject(env, store).relist();
}
