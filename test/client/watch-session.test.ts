import { once } from "node:events";
import { createServer } from "node:http";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { WatchError, watchSession } from "../../exports/client.ts";
import { framesOf } from "../../src/client/frames.ts";

const PING = 'event: ping\ndata: {"type":"ping"}\n\n';
const frame = (id, type = "agent.message") => `id: ${id}\nevent: ${type}\ndata: {"id":"${id}","text":"é\u2028"}\n\n`;
const sending = (text) => (response) => response.end(text);
const refusing = (status) => (response) => response.writeHead(status).end('{"error":{"message":"No."}}');
const LAST = sending(frame("z", "session.deleted"));

/** Watches a server that answers its nth request with the nth handler. */
async function scripted(handlers, options = {}) {
  const requests = [];
  const server = createServer((request, response) => handlers[requests.push(request) - 1](response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/`;
  const stream = watchSession({ baseURL, apiKey: "k", sessionId: "s", ...options });
  const cursors = async () => (await Array.fromAsync(stream)).flatMap(({ cursor }) => cursor ?? []);
  return { stream, cursors, requests };
}

it("resumes from its cursor with a fresh token after a cut in mid-frame, a 503 and an error frame", async () => {
  let tokens = 0;
  const { cursors, requests } = await scripted(
    [
      (response) => response.write(frame("a") + frame("b").slice(0, -4), () => response.socket.end()),
      refusing(503),
      sending(`${frame("b")}event: error\ndata: {}\n\n`),
      LAST,
    ],
    { apiKey: async () => `t${++tokens}` },
  );
  expect(await cursors()).toEqual(["a", "b", "z"]);
  const asked = requests.map(({ url, headers }) => `${/after=(\w+)/.exec(url)[1]} ${headers["x-api-key"]}`);
  expect(asked).toEqual(["start t1", "a t2", "a t3", "b t4"]);
});

it("puts frames together from chunks that end anywhere", async () => {
  const bytes = new TextEncoder().encode(frame("a") + PING + frame("b"));
  const frames = await Array.fromAsync(framesOf(ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte)))));
  expect(frames.map(({ data }) => JSON.parse(data).text)).toEqual(["é\u2028", undefined, "é\u2028"]);
});

it("takes a close for the end only when an archived session has nothing more", async () => {
  const [open, archived] = [sending('{"archived_at":null}'), sending('{"archived_at":"then"}')];
  const { cursors } = await scripted([sending(PING), open, sending(PING + frame("a")), sending(PING), archived]);
  expect(await cursors()).toEqual(["a"]);
});

it.each([
  ["a refusal", [refusing(401)], {}, "No. (HTTP 401)"],
  ["the end of its patience", [(response) => response.destroy()], { patienceMs: 0 }, "The connection to"],
])("throws on %s", async (_, handlers, options, message) => {
  const error = await (await scripted(handlers, options)).cursors().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(WatchError);
  expect(error.message).toContain(message);
});

it("stops waiting to retry when its signal aborts", async () => {
  const stop = new AbortController();
  const busy = (response) => response.writeHead(429, { "retry-after": "3600" }).end();
  const onRetry = () => setTimeout(() => stop.abort(new Error("Enough.")));
  const { cursors } = await scripted([busy], { signal: stop.signal, patienceMs: Infinity, onRetry });
  await expect(cursors()).rejects.toThrow("Enough.");
});

it("closes the connection when the loop is left", async () => {
  const closed = Promise.withResolvers();
  const { stream } = await scripted([(response) => response.on("close", () => closed.resolve("closed")).write(PING)]);
  expect((await stream.next()).value).toEqual({ kind: "connected" });
  await stream.return();
  expect(await closed.promise).toBe("closed");
});

it("bundles for a browser with no other package", async () => {
  const { metafile } = await build({ entryPoints: ["exports/client.ts"], bundle: true, write: false, metafile: true });
  expect(Object.keys(metafile.inputs).filter((file) => file.includes("node_modules"))).toEqual([]);
});
