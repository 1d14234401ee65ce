import { env, exports } from "cloudflare:workers";
import { expect } from "vitest";
import { message, PATIENT, TOOLSET } from "./inputs.ts";
import { call, KEY, sessionParams, sessions } from "./support.ts";

export const objectOf = (id) => env.SESSIONS.getByName(id);
export const send = (id, ...events) => sessions.events.send(id, { events });
export const history = (id, query = {}) => Array.fromAsync(sessions.events.list(id, query));
export const untilIdle = (id) => expect.poll(async () => (await sessions.retrieve(id)).status, PATIENT).toBe("idle");

/** With no tools, the demo model answers at once with one message. */
export async function newSession(tools = []) {
  return (await sessions.create(await sessionParams({ tools }))).id;
}

export async function turn(id, text) {
  await send(id, message(text));
  await untilIdle(id);
}

/** A session whose turn stays in a command until it is interrupted. */
export async function busySession() {
  const id = await newSession([TOOLSET]);
  await send(id, message("$ sleep 600"));
  await expect.poll(() => history(id, { include: "belay", types: ["belay.sandbox_started"] }), PATIENT).toHaveLength(1);
  return id;
}

export function requestStream(id, query = "", headers = {}) {
  return call(`/v1/sessions/${id}/events/stream?${query}`, { headers: { "x-api-key": KEY, ...headers } });
}

export function requestSocket(id, query = "") {
  const headers = { "x-api-key": KEY, upgrade: "websocket" };
  return exports.default.fetch(`http://localhost/v1/belay/sessions/${id}/ws?${query}`, { headers });
}

/** Yields each event with its `cursor`, as a socket does. */
export async function openStream(id, query = "", headers = {}) {
  const response = await requestStream(id, query, headers);
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  return parseStream(response.body);
}

async function* parseStream(body) {
  let rest = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    const frames = (rest + chunk).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const [, cursor, type, json] = /^(?:id: (.+)\n)?event: (.+)\ndata: ([^\n]+)$/.exec(frame);
      const event = JSON.parse(json);
      expect(event.type).toBe(type);
      if (type !== "ping") yield cursor ? { cursor, ...event } : event;
    }
  }
}

export async function openSocket(id, query = "") {
  const { webSocket: socket } = await requestSocket(id, query);
  const closed = Promise.withResolvers();
  const listening = new AbortController();
  const { signal } = listening;
  const events = new ReadableStream({
    start(controller) {
      socket.addEventListener("message", ({ data }) => controller.enqueue(JSON.parse(data)), { signal });
      socket.addEventListener("close", () => controller.close(), { signal });
    },
    cancel() {
      listening.abort();
      socket.close(1000);
    },
  });
  socket.addEventListener("close", ({ code }) => closed.resolve(code));
  socket.accept();
  return Object.assign(events, { socket, closeCode: closed.promise });
}
