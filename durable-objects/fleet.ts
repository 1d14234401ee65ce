import { DurableObject } from "cloudflare:workers";
import { FLEET_MIGRATIONS } from "../migrations/fleet/index.ts";
import type { Author } from "../src/core/log/records.ts";
import type { Env } from "../src/env.ts";
import type { SessionFilter } from "../src/features/fleet/filter.ts";
import { FLEET_METHODS } from "../src/features/fleet/index.ts";
import type { FleetEndpoint } from "../src/features/fleet/object.ts";
import { Sweeps } from "../src/features/fleet/sweeps.ts";
import { deploymentObject } from "../src/features/runs/object.ts";
import { forgetCaps, isAnyCapped, noteCap } from "../src/features/spending/capped-owners.ts";
import { BackgroundWork } from "../src/runtime/background-work.ts";
import { sessionClient } from "../src/runtime/rpc.ts";
import { inNamespace } from "../src/store/namespace.ts";
import { migrate, objectDatabase } from "../src/store/sqlite.ts";
import { Store } from "../src/store/store.ts";
import { nameOf, ObjectAlarm } from "./alarm.ts";
import { clock } from "./platform.ts";

/** Hosts the work on many sessions of the namespace that it is named for. */
export class Fleet extends DurableObject<Env> implements FleetEndpoint {
  readonly #database = objectDatabase(this.ctx.storage);
  readonly #alarm: ObjectAlarm = new ObjectAlarm(this.ctx, {
    label: "namespace",
    start: (alarmAt) => this.#background.open(alarmAt, () => migrate(this.#database, FLEET_MIGRATIONS, "this fleet")),
    ring: () => this.#background.ring(),
  });
  readonly #background: BackgroundWork = new BackgroundWork(this.#alarm, clock, () => ({ outbox: this.#sweeps.task }));
  readonly #namespaced = inNamespace(this.env, nameOf(this.ctx));
  readonly #sweeps = new Sweeps({
    store: new Store(this.#namespaced, nameOf(this.ctx)),
    database: this.#database,
    clock,
    session: (id) => sessionClient(this.#namespaced, id, FLEET_METHODS),
    deployment: (id) => deploymentObject(this.#namespaced, id),
  });

  override alarm(info?: AlarmInvocationInfo): Promise<void> {
    return this.#alarm.ring(info);
  }

  stop(filter: SessionFilter, by: Author): Promise<void> {
    return this.#begin(() => this.#sweeps.stop(filter, by));
  }

  relist(): Promise<void> {
    return this.#begin(() => this.#sweeps.relist());
  }

  reviewCaps(owner: string, isCapped: boolean): Promise<void> {
    return this.#begin(() => {
      noteCap(this.#database, owner, isCapped);
      this.#sweeps.reviewCaps(owner);
    });
  }

  async isAnyCapped(owners: string[]): Promise<boolean> {
    await this.#open();
    return isAnyCapped(this.#database, owners);
  }

  erase(by: Author): Promise<void> {
    return this.#begin(() => {
      forgetCaps(this.#database);
      this.#sweeps.erase(by);
    });
  }

  async #open(): Promise<void> {
    await this.#alarm.start();
    this.#background.requireOpen();
  }

  async #begin(enqueue: () => void): Promise<void> {
    await this.#open();
    enqueue();
    this.#background.schedule();
  }
}
