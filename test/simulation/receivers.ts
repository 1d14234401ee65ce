// A webhook and a trace collector, which fail now and then. Each may be told twice, and must be told everything.

import assert from "node:assert/strict";
import { createWebhook } from "../../src/features/webhooks/endpoints.ts";
import { WebhookCreate } from "../../src/features/webhooks/schemas.ts";
import { requestWith, type World } from "../world/world.ts";
import { ANY_SECRET } from "./secrets.ts";
import type { Witness } from "./witness.ts";

const HOOK = "https://hooks.example.com/";
const COLLECTOR = "https://otel.example.com/";

export class Receivers {
  /** The bodies that the webhook has taken. */
  readonly #hooks = new Set<string>();
  readonly #spanIds = new Set<string>();
  #failureRate = 0.15;
  readonly world: World;

  constructor(world: World) {
    this.world = world;
    Object.assign(world.settings, {
      OTEL_EXPORTER_OTLP_ENDPOINT: COLLECTOR,
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    });
  }

  async prepare() {
    const { store, settings } = this.world;
    await createWebhook(
      store,
      settings,
      WebhookCreate.parse({ url: HOOK, events: ["session.status_idled"] }),
      requestWith(),
    );
  }

  mend() {
    this.#failureRate = 0;
  }

  answer(request: Request) {
    return request.url === HOOK || request.url.startsWith(COLLECTOR) ? this.#take(request) : undefined;
  }

  async #take(request: Request) {
    if (this.world.random() < this.#failureRate) return new Response(null, { status: 503 });
    const body = await request.text();
    if (ANY_SECRET.test(body)) this.world.errors.push(new Error(`A secret is in a request to ${request.url}.`));
    if (request.url === HOOK) this.#hooks.add(body);
    else
      for (const { traceId, spanId } of JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
        this.#spanIds.add(traceId + spanId);
    return new Response(null, { status: 204 });
  }

  /** At rest. `spans` are those that the session's route shows. */
  check(witness: Witness, spans) {
    const told = [...this.#hooks].map((body) => JSON.parse(body).data).filter(({ id }) => id === witness.host.id);
    assert.deepEqual(
      told.map(({ belay }) => String(belay.event_id)).toSorted(),
      witness
        .own("session.status_idle")
        .map(({ id }) => String(id))
        .toSorted(),
      "The webhook was not told of each idle event, in one form.",
    );
    const missing = spans.filter(({ traceId, spanId }) => !this.#spanIds.has(traceId + spanId));
    assert.deepEqual(
      missing.map(({ name }) => name),
      [],
      "A span did not reach the collector.",
    );
  }
}
