import type { Clock } from "../core/ports/clock.ts";
import type { Outside } from "../egress/route.ts";
import { Outbox } from "../outbox/outbox.ts";
import type { Task } from "../session/tasks.ts";
import type { Database } from "../storage/database.ts";
import { WebhookSender, type WebhookTopic } from "../webhooks/sender.ts";
import { handOver } from "./announcements.ts";
import type { SchedulePorts } from "./ports.ts";
import { review } from "./review.ts";
import { Wakeups } from "./wakeups.ts";

interface SchedulePlatform {
  id: string;
  database: Database;
  clock: Clock;
  outside: Outside;
}

export type ScheduleTasks = { review: Wakeups; outbox: Task };

/** All that a deployment's object does. A slow webhook holds up no slot, because each is a task of its own. */
export function scheduleTasks(ports: SchedulePorts, { id, database, clock, outside }: SchedulePlatform): ScheduleTasks {
  const { sources, keyring } = ports;
  const outbox = new Outbox<WebhookTopic>(database, clock, (topic, key) => sender.deliver(topic, key), {
    owner: { deployment_id: id },
    isForeign: () => true,
  });
  const isLeaving = (): boolean => false;
  const sender: WebhookSender = new WebhookSender({ db: sources.db, keyring, outside, clock, outbox, isLeaving });
  return {
    review: new Wakeups(id, database, async () => {
      const next = await review(ports, id);
      await handOver(sources.db, id, (event) => sender.announce(event));
      return next;
    }),
    outbox: { dueAt: () => outbox.dueAt(), run: () => outbox.drain() },
  };
}
