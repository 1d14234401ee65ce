import { asUnavailable } from "../../core/errors.ts";
import type { Env } from "../../env.ts";
import { type Answer, valueOf } from "../../runtime/rpc.ts";
import type { DeliveryQuery } from "./inbox.ts";
import type { TriggerDelivery, TriggerDeliveryPage } from "./schemas.ts";
import type { Arrival } from "./source.ts";

/** The RPC methods that a trigger's object has besides a deployment's. Each may be repeated. */
export interface TriggerEndpoint {
  /** Returns once the delivery is durable. */
  receive(arrival: Arrival): Promise<Answer<TriggerDelivery>>;
  listDeliveries(query: DeliveryQuery): Promise<Answer<TriggerDeliveryPage>>;
}

/** Some senders never try again, so one restart of the object is ridden out here. */
export async function askTrigger<Value>(
  env: Env,
  id: string,
  call: (trigger: TriggerEndpoint) => Promise<Answer<Value>>,
): Promise<Value> {
  const ask = (): Promise<Answer<Value>> => call(env.DEPLOYMENTS.getByName(id) as DurableObjectStub & TriggerEndpoint);
  return valueOf(await ask().catch(ask).catch(asUnavailable("The trigger is restarting. Try again.")));
}
