import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic, { APIConnectionError, APIError } from "@anthropic-ai/sdk";
import { delayAfter } from "../../src/client/retry.ts";
import { messageOf } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import type { Server } from "./server.ts";

export function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause !== undefined ? rootCause(error.cause) : messageOf(error);
}

/** A template tag for a request's path, which escapes each value. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** The official SDK, pointed at a Belay server, with retries that outlast a restart and that the user can see. */
export class Api {
  readonly sdk: Anthropic;
  /** How long a response's body may stay silent. */
  readonly silenceMs: number;
  readonly #note: (text: string) => void;
  #reached = false;

  constructor(server: Server, note: (text: string) => void, silenceMs = LIMITS.cliMissedPings * LIMITS.streamPingMs) {
    // These are meant for Anthropic's own service, and the SDK reads some of them whatever it is passed.
    for (const name of Object.keys(process.env)) if (name.startsWith("ANTHROPIC_")) delete process.env[name];
    this.sdk = new Anthropic({
      baseURL: server.url,
      apiKey: server.apiKey,
      defaultHeaders: { "belay-namespace": server.namespace },
      maxRetries: 0,
      timeout: LIMITS.cliRequestMs,
      logLevel: "off",
    });
    this.silenceMs = silenceMs;
    this.#note = note;
  }

  /** Runs `attempt` until it succeeds. Every try gets the same `Idempotency-Key`, to pass on as request options. */
  async call<T>(attempt: (once: { headers: Record<string, string> }) => Promise<T>): Promise<T> {
    const once = { headers: { "Idempotency-Key": randomUUID() } };
    const backOff = this.backoff();
    for (;;) {
      try {
        const result = await attempt(once);
        this.#reached = true;
        return result;
      } catch (error) {
        await backOff(error);
      }
    }
  }

  get<T>(path: string, query?: object): Promise<T> {
    return this.call(() => this.sdk.get<T>(path, { query }));
  }

  post<T = object>(path: string, body?: object): Promise<T> {
    return this.call((once) => this.sdk.post<T>(path, { ...once, body }));
  }

  /** Every item of a list, with each page retried by itself. */
  async *list<Item>(path: string, filter: object = {}): AsyncGenerator<Item> {
    let page: string | undefined;
    do {
      const query = { limit: LIMITS.pageItems, ...filter, page };
      const { data, next_page } = await this.get<{ data: Item[]; next_page: string | null }>(path, query);
      yield* data;
      page = next_page ?? undefined;
    } while (page !== undefined);
  }

  session(id: string): Promise<Session> {
    return this.get(route`/v1/sessions/${id}`);
  }

  /** Makes a handler for one run of failures. It waits before the next try, or rethrows the error to give up. */
  backoff(): (error: unknown) => Promise<void> {
    let tries = 0;
    let firstFailureAt: number | undefined;
    return async (error) => {
      firstFailureAt ??= performance.now();
      const delayMs = retryDelayMs(error, ++tries, performance.now() - firstFailureAt);
      const lost = error instanceof APIConnectionError;
      // A server that has never answered is more likely a wrong address than a restart.
      if (delayMs === undefined || (lost && !this.#reached)) throw error;
      if (tries === 1) this.#note(lost ? "Lost the connection. Reconnecting…" : `${this.explain(error)} Trying again…`);
      await sleep(delayMs);
    };
  }

  lost(cause: unknown): Error {
    return new APIConnectionError({ cause: cause instanceof Error ? cause : undefined });
  }

  explain(error: unknown): string {
    if (error instanceof APIConnectionError) {
      const advice = this.#reached ? "" : " Check BELAY_URL, or start a server with `belay dev`.";
      return `Cannot reach ${this.sdk.baseURL} (${rootCause(error)}).${advice}`;
    }
    if (!(error instanceof APIError)) return messageOf(error);
    if (error.apiMessage === null) return `${this.sdk.baseURL} answered HTTP ${error.status}, and not as Belay does.`;
    return `${error.apiMessage} (HTTP ${error.status}${error.status === 401 ? "; check BELAY_API_KEY" : ""})`;
  }
}

/** How long to wait after the `tries`th failure in a row, or undefined to give up. */
export function retryDelayMs(error: unknown, tries: number, waitedMs: number): number | undefined {
  const patienceMs = LIMITS.cliReconnectMs - waitedMs;
  if (error instanceof APIConnectionError) return delayAfter(null, tries, patienceMs);
  if (!(error instanceof APIError)) return undefined;
  const status: unknown = error.status;
  const headers: unknown = error.headers;
  const isAnswer = typeof status === "number" && headers instanceof Headers;
  return isAnswer ? delayAfter({ status, headers }, tries, patienceMs) : undefined;
}
