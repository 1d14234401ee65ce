import { env } from "cloudflare:workers";
import { expect, vi } from "vitest";
import { call, KEY } from "../api/support.ts";

/** Sends a request as the holder of `secret`. */
export function as(secret, method, path, body?, { headers = {}, bindings = {} } = {}): Promise<Response> {
  const init = {
    method,
    body: body && JSON.stringify(body),
    headers: { ...(secret && { authorization: `Bearer ${secret}` }), "content-type": "application/json", ...headers },
  };
  return call(path, init, bindings);
}

export async function ok(attempt) {
  const response = await attempt;
  const body = await response.json();
  expect({ status: response.status, body }).toMatchObject({ status: 200 });
  return body;
}

export const newKey = (...scopes) => ok(as(KEY, "POST", "/v1/belay/keys", { name: scopes.join("+"), scopes }));
export const revoke = (key) => ok(as(KEY, "POST", `/v1/belay/keys/${key.id}/revoke`));
export const askForToken = (secret, id, params = {}) => as(secret, "POST", `/v1/belay/sessions/${id}/tokens`, params);
export const newToken = async (secret, id, params = {}) => (await ok(askForToken(secret, id, params))).token;
export const sendAs = (secret, id, events, options = {}) =>
  as(secret, "POST", `/v1/sessions/${id}/events`, { events }, options);

/** A socket as a browser opens it if `secret` is a token. `ask` sends events, and resolves to the answer. */
export async function socketAs(secret, id, bindings = {}) {
  const isToken = secret.startsWith("belay_token_");
  const path = `/v1/belay/sessions/${id}/ws${isToken ? `?access_token=${secret}` : ""}`;
  const options = { headers: { upgrade: "websocket" }, bindings };
  const { webSocket: socket } = await as(isToken ? null : secret, "GET", path, undefined, options);
  const frames = [];
  let answer = Promise.withResolvers();
  socket.addEventListener("message", ({ data }) => {
    const frame = JSON.parse(data);
    frames.push(frame);
    if (frame.type === "error" || frame.type === "belay.accepted") answer.resolve(frame);
  });
  const closeCode = new Promise((resolve) => socket.addEventListener("close", ({ code }) => resolve(code)));
  socket.accept();
  function ask(events, key = crypto.randomUUID()) {
    answer = Promise.withResolvers();
    socket.send(JSON.stringify({ events, idempotency_key: key }));
    return answer.promise;
  }
  return { frames, closeCode, ask, close: () => socket.close(1000) };
}

export function skipAhead(ms) {
  const now = Date.now.bind(Date);
  vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
}

export const hideErrorLog = () => vi.spyOn(console, "error").mockImplementation(() => {});

export async function dumpTables() {
  const selects = ["keys", "tokens", "receipts"].map((table) => env.DB.prepare(`SELECT * FROM ${table}`));
  return JSON.stringify(await env.DB.batch(selects));
}
