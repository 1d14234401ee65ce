import { DurableObject } from "cloudflare:workers";
import { DEPLOYMENT_MIGRATIONS } from "../migrations/deployment/index.ts";
import { TRIGGER_MIGRATIONS } from "../migrations/trigger/index.ts";
import { RequestError } from "../src/core/errors.ts";
import { isId } from "../src/core/ids.ts";
import type { Env } from "../src/env.ts";
import type { DeploymentEndpoint } from "../src/features/runs/object.ts";
import { type ScheduleTasks, scheduleTasks } from "../src/features/schedules/tasks.ts";
import type { TriggerEndpoint } from "../src/features/triggers/client.ts";
import { TriggerHost } from "../src/features/triggers/host.ts";
import type { DeliveryQuery } from "../src/features/triggers/inbox.ts";
import type { TriggerDelivery, TriggerDeliveryPage } from "../src/features/triggers/schemas.ts";
import type { Arrival } from "../src/features/triggers/source.ts";
import { BackgroundWork } from "../src/runtime/background-work.ts";
import { outsideOf } from "../src/runtime/gateway.ts";
import { type Answer, answerOf } from "../src/runtime/rpc.ts";
import { inNamespace, parseObjectName } from "../src/store/namespace.ts";
import { migrate, objectDatabase } from "../src/store/sqlite.ts";
import { Store } from "../src/store/store.ts";
import { schedulePorts } from "../src/wire/anthropic/catalog/plan-run.ts";
import { triggerPorts } from "../src/wire/anthropic/catalog/triggers.ts";
import { nameOf, ObjectAlarm } from "./alarm.ts";
import { clock } from "./platform.ts";

/** What a deployment and a trigger both are to their object. */
interface Tenant {
  name: string;
  migrations: readonly string[];
  tasks: ScheduleTasks;
  wakeFor(reason: string, at: number): void;
  /** Only a trigger has one. */
  trigger?: TriggerHost;
}

function tenantOf(ctx: DurableObjectState, bindings: Env): Tenant {
  const { namespace, id } = parseObjectName(nameOf(ctx));
  const env = inNamespace(bindings, namespace);
  const store = new Store(env, namespace);
  const database = objectDatabase(ctx.storage);
  const platform = { id, database, sync: () => ctx.storage.sync(), clock, outside: outsideOf(env) };
  if (isId("trig", id)) {
    const trigger = new TriggerHost(triggerPorts(store, env), platform);
    const wakeFor: Tenant["wakeFor"] = (reason, at) => trigger.wakeFor(reason, at);
    return { name: "this trigger", migrations: TRIGGER_MIGRATIONS, tasks: trigger.tasks, wakeFor, trigger };
  }
  const tasks = scheduleTasks(schedulePorts(store, env), platform);
  const wakeFor: Tenant["wakeFor"] = (reason, at) => tasks.review.add(reason, at);
  return { name: "this deployment", migrations: DEPLOYMENT_MIGRATIONS, tasks, wakeFor };
}

/** Hosts one deployment's alarm and outbox or, if its id is a trigger's, that trigger's deliveries. */
export class Deployment extends DurableObject<Env> implements DeploymentEndpoint, TriggerEndpoint {
  readonly #tenant = tenantOf(this.ctx, this.env);
  readonly #alarm: ObjectAlarm = new ObjectAlarm(this.ctx, {
    label: "deployment_id",
    start: (alarmAt) => {
      const { migrations, name } = this.#tenant;
      this.#background.open(alarmAt, () => migrate(objectDatabase(this.ctx.storage), migrations, name));
    },
    ring: () => this.#background.ring(),
  });
  readonly #background: BackgroundWork = new BackgroundWork(this.#alarm, clock, () => this.#tenant.tasks);

  override alarm(info?: AlarmInvocationInfo): Promise<void> {
    return this.#alarm.ring(info);
  }

  wakeFor(reason: string, delayMs: number): Promise<void> {
    return this.#serve((tenant) => tenant.wakeFor(reason, Date.now() + delayMs));
  }

  async review(reason: string): Promise<void> {
    await this.#serve(({ tasks }) => tasks.review.run(reason));
    this.#background.schedule();
  }

  receive(arrival: Arrival): Promise<Answer<TriggerDelivery>> {
    return this.#withTrigger((trigger) => trigger.receive(arrival));
  }

  listDeliveries(query: DeliveryQuery): Promise<Answer<TriggerDeliveryPage>> {
    return this.#withTrigger((trigger) => trigger.list(query));
  }

  #withTrigger<Value>(work: (trigger: TriggerHost) => Value): Promise<Answer<Value>> {
    return answerOf(() =>
      this.#serve(({ trigger }) => {
        if (!trigger) throw new RequestError("not_found", "There is no trigger with this id.");
        return work(trigger);
      }),
    );
  }

  /** The alarm is set in the same tick as what `work` writes. */
  async #serve<Value>(work: (tenant: Tenant) => Value): Promise<Value> {
    await this.#alarm.start();
    this.#background.requireOpen();
    const value = work(this.#tenant);
    this.#background.schedule();
    return value;
  }
}
