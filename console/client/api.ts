import { messageOf } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { sleep } from "../../src/util/deadline.ts";
import { persistedStore, Store } from "./store.ts";
import { inWords } from "./wording.ts";

/** Tries of a write whose outcome is unknown, all under one idempotency key. */
const WRITE_TRIES = 4;

export const apiKey = persistedStore("belay.key");
/** The namespace that `BELAY_API_KEY` chose to work in. Null for the key's own. */
export const namespace = persistedStore("belay.namespace");
/** Why the sign-in page is shown, if there is more to say than that nobody has signed in. */
export const signInProblem = new Store<string | null>(null);
/** Counts this page's writes, so that whatever is on screen can be read again. */
export const writes = new Store(0);

export type Params = Record<string, string | number | undefined>;

export interface Page<Item> {
  data: Item[];
  next_page: string | null;
}

/** An error response from the server. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** What went wrong, for a person: the API's paths and routes are for programs. */
export function problemOf(error: unknown): string {
  return error instanceof ApiError ? inWords(error.message) : messageOf(error);
}

/** Whether trying again would get the same answer. */
export function isFinal(error: unknown): boolean {
  return error instanceof ApiError && error.status < 500 && error.status !== 429;
}

export function withParams(path: string, params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given).toString()}`;
}

interface Init extends RequestInit {
  headers?: Record<string, string>;
}

function credentials(): Record<string, string> {
  return { "x-api-key": apiKey.value ?? "", ...(namespace.value !== null && { "belay-namespace": namespace.value }) };
}

/** A large file on a slow line outlasts the deadline of other requests. */
export const UNHURRIED = { signal: new AbortController().signal };

/** Rejects unless the answer is a success. A key that stops working signs the browser out. */
export async function request(path: string, init: Init = {}, as = credentials()): Promise<Response> {
  const headers = new Headers({ ...init.headers, ...as });
  const signal = init.signal ?? AbortSignal.timeout(LIMITS.consoleRequestMs);
  const response = await fetch(path, { ...init, headers, signal }).catch((cause: unknown) => {
    throw new Error("Belay cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const body = (await response.json().catch(() => null)) as { error?: { message?: string } } | null;
  const message = body?.error?.message ?? `Belay answered with status ${response.status}.`;
  if (response.status === 401 && as["x-api-key"] === apiKey.value) {
    signInProblem.set("Your key no longer works on this server.");
    apiKey.set(null);
  }
  throw new ApiError(response.status, message);
}

export async function get<Body>(path: string, params: Params = {}): Promise<Body> {
  return (await (await request(withParams(path, params))).json()) as Body;
}

/** The start of a list: at least `count` items, if it has as many. */
export async function list<Item>(path: string, params: Params, count: number): Promise<Page<Item>> {
  const data: Item[] = [];
  let page: string | undefined;
  do {
    const answer: Page<Item> = await get(path, { ...params, page });
    data.push(...answer.data);
    page = answer.next_page ?? undefined;
  } while (page !== undefined && data.length < count);
  return { data, next_page: page ?? null };
}

/** The idempotency keys of writes whose outcome is unknown, so that pressing the button again doubles nothing. */
const unsettled = new Map<string, string>();

/** A write that may or may not have been done. */
export class UnknownOutcome extends Error {
  readonly write: string;

  constructor(write: string, cause: unknown) {
    super(`${messageOf(cause)} It is safe to try again.`, { cause });
    this.write = write;
  }

  /** From now on, the same write is a new request. Under the old key, the server would only repeat its old answer. */
  forget(): void {
    unsettled.delete(this.write);
  }
}

/** Sends a write until it is answered. Writes with the same `fingerprint` are tries of one write. */
async function write(path: string, init: Init, fingerprint = ""): Promise<Response> {
  // Every try goes to the namespace in which the user asked.
  const as = credentials();
  const id = JSON.stringify([as, init.method, path, fingerprint]);
  const key = unsettled.get(id) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unsettled.delete(id);
  try {
    for (let tries = 1; ; tries++) {
      try {
        const response = await request(path, { ...init, headers: { ...init.headers, "idempotency-key": key } }, as);
        // An answer can also be lost halfway.
        await response.clone().arrayBuffer();
        return response;
      } catch (error) {
        if (isFinal(error)) throw error;
        if (tries === WRITE_TRIES) {
          unsettled.set(id, key);
          throw new UnknownOutcome(id, error);
        }
        await sleep(LIMITS.consoleRetryMs * tries);
      }
    }
  } finally {
    writes.set(writes.value + 1);
  }
}

export async function post<Body>(path: string, params: object = {}): Promise<Body> {
  const body = JSON.stringify(params);
  const response = await write(path, { method: "POST", headers: { "content-type": "application/json" }, body }, body);
  return (await response.json()) as Body;
}

/** A `multipart/form-data` POST. */
export async function postForm<Body>(path: string, body: FormData): Promise<Body> {
  const parts = [...body].map(([name, part]) => [
    name,
    typeof part === "string" ? part : [part.name, part.size, part.lastModified],
  ]);
  const init = { ...UNHURRIED, method: "POST", body };
  return (await (await write(path, init, JSON.stringify(parts))).json()) as Body;
}

/** For `catch`. */
export function nullIfGone(error: unknown): null {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}

/** What is gone already counts as removed: an earlier try may have done it. */
export async function remove(path: string): Promise<void> {
  await write(path, { method: "DELETE" }).catch(nullIfGone);
}

export async function send(sessionId: string, ...events: object[]): Promise<void> {
  await post(`/v1/sessions/${sessionId}/events`, { events });
}

export function userMessage(text: string): object {
  return { type: "user.message", content: [{ type: "text", text }] };
}
