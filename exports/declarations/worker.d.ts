// Written by hand, so that a team's compiler needs neither the Worker's source nor Cloudflare's types.
import type { BelayConfig } from "belay";

/** Belay's handlers, with a team's tools. Call it once, at the top level. It throws if the config has a mistake. */
export function createWorker(config: BelayConfig): {
  fetch(request: Request, env: object, context: object): Response | Promise<Response>;
  scheduled(controller: object, env: object): Promise<void>;
};
