import { Lifecycle } from "agents/lifecycle";
import { DurableObject } from "cloudflare:workers";
import { DEPLOYMENT_MIGRATIONS } from "../migrations/deployment/index.ts";
import type { Env } from "../src/env.ts";
import { schedulePorts } from "../src/schedules/client.ts";
import type { DeploymentEndpoint } from "../src/schedules/ports.ts";
import { review } from "../src/schedules/review.ts";
import { Wakeups } from "../src/schedules/wakeups.ts";
import { objectDatabase } from "../src/storage/database.ts";
import { migrate } from "../src/storage/migrate.ts";
import { BackgroundWork } from "./background-work.ts";

/** Hosts one deployment's alarm. */
export class Deployment extends DurableObject<Env> implements DeploymentEndpoint {
  readonly #database = objectDatabase(this.ctx.storage);
  readonly #wakeups = new Wakeups(this.#database, () => review(schedulePorts(this.env), this.lifecycle.name));
  readonly #background: BackgroundWork = new BackgroundWork(() => ({ review: this.#wakeups }));
  readonly lifecycle: Lifecycle<Env> = Lifecycle.install(this).use(this.#background);

  onStart(): void {
    migrate(this.#database, DEPLOYMENT_MIGRATIONS);
    // The stored alarm may be gone.
    this.#background.schedule();
    void this.lifecycle.jobs.rearm();
  }

  async wakeFor(reason: string, delayMs: number): Promise<void> {
    await this.lifecycle.start();
    this.#wakeups.add(reason, Date.now() + delayMs);
    this.#background.schedule();
  }

  async review(reason: string): Promise<void> {
    await this.lifecycle.start();
    await this.#wakeups.run(reason);
    this.#background.schedule();
  }
}
