import { StepFailed } from "../../src/core/errors.ts";
import { sleep } from "../world/time.ts";

/** Services whose calls fail, before or after they took effect. */
const STORAGE = /^\w+ (bucket|builder|d1|files|index|peer|spending|webhooks)\./;
const SANDBOX = /^\w+ (runner\.|capacity\.|sandbox\.start)/;
/** A run passes these only a few times, so they get more than their share of kills. */
const RARE = /^\w+ (sandbox\.start|runner\.(restore|pack)|bucket\.put|ports\.relay|model\.call|builder\.|snapshots\.)/;
const RAREST = /^after builder\./;

/**
 * What may go wrong before and after each durable write and outside call. Every run draws its own rates, so some are
 * calm enough to get deep and others are storms. `tally` counts the kills by place.
 */
export function randomFaults(random: () => number, tally: Map<string, number>) {
  const rate = (most: number) => most * random() ** 2;
  const rates = { object: rate(0.04), sandbox: rate(0.03), both: rate(0.02), failure: rate(0.1), stall: rate(0.03) };
  const happens = (fault: string, weight = 1) => random() < weight * rates[fault];

  return async (place: string, host) => {
    await sleep(random() * (happens("stall") ? 4000 : 8));
    const both = happens("both");
    if (both || happens("sandbox")) await host.sandbox.destroy();
    if (both || happens("object", RAREST.test(place) ? 20 : RARE.test(place) ? 5 : 1)) {
      tally.set(place, (tally.get(place) ?? 0) + 1);
      host.kill({ losingUnsynced: random() < 0.7 });
    } else if (happens("failure")) {
      if (STORAGE.test(place)) throw new Error("The service is down.");
      if (SANDBOX.test(place)) throw new StepFailed("The answer was lost.", { retryable: true });
    }
  };
}

/** The same for a deployment's object. */
export function scheduleFaults(random: () => number) {
  const rate = 0.2 * random() ** 2;
  return async (place: string, kill: () => void) => {
    await sleep(random() * 8);
    // The worst moments are rare by chance: a session has taken a delivery or a chat a reply, and no record says so.
    if (random() >= (/^after (takeDelivery|fetch)$/.test(place) ? 0.4 : rate)) return;
    if (random() < 0.5) throw new Error("The service is down.");
    kill();
  };
}
