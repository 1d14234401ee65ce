// Requests to GitHub's REST API. A failure is a refusal if trying again cannot help.

import type { z } from "zod";
import { shortened } from "../../core/content.ts";
import { isRefusal, messageOf, RequestError } from "../../core/errors.ts";
import { LIMITS } from "../../limits.ts";
import { type Outside, tryRoute } from "../../sandbox/egress/route.ts";
import { within } from "../../util/deadline.ts";
import { parseKeepingIds } from "../../util/parse-json.ts";

/** The wait that GitHub asks for after a rate limit that names none. */
const DEFAULT_PAUSE_MS = 60_000;

/** It must follow no redirect. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export function fetchVia({ hosts, sendMapped, sendPublic }: Outside): Fetch {
  return async (url, init) => {
    const route = tryRoute(new URL(url), hosts);
    if ("refusal" in route) throw new RequestError("invalid", route.refusal);
    return (route.mapped ? sendMapped : sendPublic)(new Request(route.url, { ...init, redirect: "manual" }));
  };
}

/** GitHub Enterprise Server has its API on its own host. */
export function apiRoot(host: string): string {
  return host === "github.com" ? "https://api.github.com" : `https://${host}/api/v3`;
}

export class RateLimited extends RequestError {
  readonly delayMs: number;

  constructor(message: string, delayMs: number) {
    super("unavailable", message);
    this.delayMs = delayMs;
  }
}

/** Null unless the answer is a rate limit, which may be a 403 like any other but for its words. */
function pauseAfter({ status, headers }: Response, text: string): number | null {
  if (status !== 403 && status !== 429) return null;
  const seconds = Number(headers.get("retry-after"));
  if (seconds > 0) return seconds * 1000;
  const resetMs = Number(headers.get("x-ratelimit-reset")) * 1000 - Date.now();
  if (headers.get("x-ratelimit-remaining") === "0" && resetMs > 0) return resetMs;
  return status === 429 || /rate limit/i.test(text) ? DEFAULT_PAUSE_MS : null;
}

function parseJson(text: string): unknown {
  try {
    return parseKeepingIds(text);
  } catch {
    return null;
  }
}

function failureOf(host: string, response: Response, text: string): RequestError {
  const { message, errors } = Object(parseJson(text)) as { message?: unknown; errors?: unknown };
  const details = Array.isArray(errors) ? errors.map((error: { message?: unknown } | null) => error?.message) : [];
  const words = [message, ...details].filter((part) => typeof part === "string").join(": ");
  const said = `${host} answered ${response.status}${words ? `: ${shortened(words, LIMITS.webhookErrorChars)}` : ""}`;
  const sentence = said.replace(/\.?$/, ".");
  const pauseMs = pauseAfter(response, text);
  if (pauseMs !== null) return new RateLimited(sentence, pauseMs);
  if (response.status >= 500) return new RequestError("unavailable", sentence);
  return new RequestError(response.status === 404 ? "not_found" : "invalid", sentence);
}

/** One host's API, as one token sees it. */
export class GitHubApi {
  readonly #fetch: Fetch;
  readonly #host: string;
  readonly #token: string | null;

  constructor(fetch: Fetch, host: string, token: string | null) {
    this.#fetch = fetch;
    this.#host = host;
    this.#token = token;
  }

  get<Shape extends z.ZodType>(path: string, shape: Shape): Promise<z.output<Shape>> {
    return this.send("GET", path, undefined, shape);
  }

  /** For a list that pages by cursor. `path` has a query. Only the cursor is taken from the link, never its address. */
  async *pages<Shape extends z.ZodType>(path: string, shape: Shape): AsyncGenerator<z.output<Shape>> {
    for (let query = ""; ;) {
      const { value, headers } = await this.#exchange("GET", path + query, undefined, shape);
      yield value;
      const next = /<([^>]*)>; *rel="next"/.exec(headers.get("link") ?? "")?.[1] ?? "";
      const cursor = URL.parse(next)?.searchParams.get("cursor");
      if (!cursor) return;
      query = `&cursor=${encodeURIComponent(cursor)}`;
    }
  }

  async send<Shape extends z.ZodType>(
    method: string,
    path: string,
    body: object | undefined,
    shape: Shape,
  ): Promise<z.output<Shape>> {
    return (await this.#exchange(method, path, body, shape)).value;
  }

  async #exchange<Shape extends z.ZodType>(
    method: string,
    path: string,
    body: object | undefined,
    shape: Shape,
  ): Promise<{ value: z.output<Shape>; headers: Headers }> {
    const host = this.#host;
    const headers = {
      accept: "application/vnd.github+json",
      "user-agent": "Belay",
      ...(body && { "content-type": "application/json" }),
      ...(this.#token !== null && { authorization: `Bearer ${this.#token}` }),
    };
    const exchange = async (signal: AbortSignal): Promise<[Response, string]> => {
      const init = { method, headers, signal, body: body ? JSON.stringify(body) : null };
      const response = await this.#fetch(apiRoot(host) + path, init);
      return [response, await response.text()];
    };
    const [response, text] = await within({ what: "It", ms: LIMITS.foreignAnswerMs }, exchange).catch(
      (error: unknown) => {
        throw isRefusal(error) ? error : new RequestError("unavailable", `${host} did not answer. ${messageOf(error)}`);
      },
    );
    if (!response.ok) throw failureOf(host, response, text);
    const parsed = shape.safeParse(parseJson(text));
    if (parsed.success) return { value: parsed.data, headers: response.headers };
    throw new RequestError("unavailable", `${host} gave an answer that is not one of GitHub's.`);
  }
}
