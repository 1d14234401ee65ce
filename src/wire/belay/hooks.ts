// Where sources send their events. A request has no key: the trigger's id finds the namespace, and its source verifies it.

import { Hono } from "hono";
import { isRefusal, RequestError } from "../../core/errors.ts";
import { isId } from "../../core/ids.ts";
import { countAgainst } from "../../features/keys/rate-limit.ts";
import { askTrigger } from "../../features/triggers/client.ts";
import { configured, findTrigger, sourceOf } from "../../features/triggers/rows.ts";
import { SOURCES } from "../../features/triggers/sources/index.ts";
import { Keyring } from "../../features/vaults/keyring.ts";
import { LIMITS } from "../../limits.ts";
import { inNamespace } from "../../store/namespace.ts";
import { serverStore } from "../../store/store.ts";
import { bodyWithin } from "../http/posts.ts";
import type { ApiEnv } from "../http/router.ts";

export const hookRoutes = new Hono<ApiEnv>();

function noSuchTrigger(): RequestError {
  return new RequestError("not_found", "There is no trigger at this address.");
}

hookRoutes.post(
  "/hooks/:id",
  async (c, next) => {
    const id = c.req.param("id");
    if (!isId("trig", id)) throw noSuchTrigger();
    // Each address has a count of its own, so that a stranger who knows the URL cannot shut the source out.
    const sender = `${id} ${c.req.header("cf-connecting-ip") ?? ""}`;
    await countAgainst(c.env, "sender", sender, LIMITS.deliveriesPerMinute).catch((error: unknown) => {
      // Some sources never send an event again, so one that cannot be counted is let in.
      if (isRefusal(error)) throw error;
    });
    await next();
  },
  bodyWithin(LIMITS.deliveryBodyBytes),
  async (c) => {
    const stored = await findTrigger(serverStore(c.env), c.req.param("id"));
    if (stored?.trigger.archived_at !== null) throw noSuchTrigger();
    const { trigger, namespace } = stored;
    const body = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true }).decode(await c.req.arrayBuffer());
    const { arrival, response } = await sourceOf(SOURCES, trigger.source).receive(
      { headers: c.req.raw.headers, body },
      configured(new Keyring(c.env.BELAY_VAULT_KEY), stored, Date.now()),
    );
    if (!arrival) return response ?? c.body(null, 204);
    const delivery = await askTrigger(inNamespace(c.env, namespace), trigger.id, (object) => object.receive(arrival));
    return response ?? c.json({ type: delivery.type, id: delivery.id });
  },
);
