import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { testTiers } from "../support/server.ts";
import { bash, call, until, useBelay } from "./support.ts";

const APP = call("write", {
  file_path: "/workspace/site/app.mjs",
  content: readFileSync("test/previews/app.mjs", "utf8"),
});
const SERVE = bash("cd site; export GREETING=hello; belay-preview 8000 node app.mjs 8000 127.0.0.1");
/** Older Docker engines give a container no IPv6, not even on loopback. */
const V6 = "$(grep -qw lo /proc/net/if_inet6 && echo ::1 || echo 127.0.0.1)";
const BRIEFLY_IDLE = { belay: { idle_timeout_s: 3 } };

/** A browser that has opened `link`. Every name under .localhost is loopback. */
async function browserAt(link: string) {
  const { host, port, origin, pathname, search } = new URL(link);
  const jar = { cookie: "" };
  const open = (path: string, { method = "GET", headers = {} } = {}) =>
    request({ host: "127.0.0.1", port, path, method, agent: false, headers: { host, ...jar, ...headers } });
  const send = async (path: string, { body = "", ...options } = {}) => {
    const [response] = await once(open(path, options).end(body), "response");
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  };
  const socket = async () => {
    const opened = new WebSocket(`ws://127.0.0.1:${port}/live`, "echo", { origin, headers: { host, ...jar } });
    await once(opened, "open");
    return opened;
  };
  const opened = await send(pathname + search);
  jar.cookie = opened.headers["set-cookie"]?.[0].split(";")[0] ?? "";
  return { origin, jar, opened, open, send, socket };
}

async function linkTo(session, port: number, more = {}) {
  return (await (await session.post("previews", { port, ...more })).json()).url;
}

describe.each(testTiers().filter((tier) => tier !== "isolate"))("previews on the %s tier", (tier) => {
  const rig = useBelay(tier);

  async function serving(later = [], environment = {}) {
    const session = await rig.open([APP, SERVE, { text: "Look." }, ...later], environment);
    await session.turn();
    expect((await session.results())[1].text).toContain("Port 8000 is on offer");
    return { session, browser: await browserAt(await linkTo(session, 8000)) };
  }

  test("a visitor gets pages, streams and sockets, and the app gets nothing of Belay's", async () => {
    const second = bash(`node app.mjs 8001 ${V6} > /dev/null 2>&1 &
      until belay-preview 8001 2>/dev/null; do sleep 0.1; done; belay-preview 29471`);
    const { session, browser } = await serving([second, { text: "And that." }]);
    expect(browser.opened).toMatchObject({ status: 303, headers: { location: "/" } });
    expect((await browser.send("/")).text).toBe("hello from /workspace/site");
    expect((await browser.send("/gone")).status).toBe(410);
    const [packed] = await once(browser.open("/packed", { headers: { "accept-encoding": "gzip" } }).end(), "response");
    expect(packed.headers["content-encoding"]).toBe("gzip");
    expect(await text(packed.pipe(createGunzip()))).toBe("a".repeat(1000));

    const headers = { cookie: `a=1; ${browser.jar.cookie}`, origin: browser.origin, "belay-visit": "{}" };
    const seen = (await browser.send("/headers", { headers })).text;
    expect(JSON.parse(seen)).toMatchObject({ host: "localhost:8000", origin: "http://localhost:8000", cookie: "a=1" });
    expect(seen).not.toMatch(/belay/i);
    expect((await browser.send("/away")).headers).toMatchObject({
      location: `${browser.origin}/there`,
      "set-cookie": ["mine=1; Path=/"],
    });

    const upload = browser.open("/echo", { method: "POST" });
    upload.write("first");
    const [echo] = await once(upload, "response");
    expect(String(await once(echo, "data"))).toBe("first");
    upload.end("last");
    expect(await text(echo)).toBe("last");

    const socket = await browser.socket();
    for (const data of ['{"type":"ping"}', "words", Buffer.of(0, 255)]) {
      socket.send(data);
      expect(await once(socket, "message")).toEqual([Buffer.from(data), typeof data !== "string"]);
    }
    socket.close(4000);
    expect((await once(socket, "close"))[0]).toBe(4000);
    expect((await session.events("belay.preview_write")).map((event) => event.text.split(" (")[0])).toEqual([
      "POST /echo",
      "WebSocket messages to /live",
    ]);

    await session.turn();
    expect((await session.results())[2].text).toContain("Belay's own");
    expect((await (await session.fetch("previews")).json()).data).toEqual([
      { port: 8000, service: true },
      { port: 8001, service: false },
    ]);
    expect((await (await browserAt(await linkTo(session, 8001))).send("/")).text).toContain("hello");
    expect((await (await browserAt(await linkTo(session, 8002))).send("/")).text).toContain("Nothing listens");
  });

  test("a link opens one port, for its own pages, while it and its key last", async () => {
    const { session, browser } = await serving([], BRIEFLY_IDLE);
    const { url, apiKey } = rig.belay;
    const asAdmin = { "x-api-key": apiKey };
    for (const path of ["/", "/v1/agents", "/console/index.html", "/health"]) {
      const answer = await browser.send(path, { headers: { ...asAdmin, cookie: "" } });
      expect([answer.status, answer.text]).toEqual([401, expect.stringContaining("needs a link")]);
    }
    const other = await browserAt(await linkTo(session, 8001));
    expect((await other.send("/", { headers: browser.jar })).status).toBe(401);
    expect((await browser.send("/notes", { method: "POST", headers: { origin: other.origin } })).status).toBe(403);
    expect((await browser.send("/", { headers: { "service-worker": "script" } })).status).toBe(403);
    const token = browser.jar.cookie.split("=")[1];
    expect((await session.fetch("previews", { headers: { "x-api-key": token } })).status).toBe(401);

    const post = async (path: string, body = {}, headers = {}) => {
      const init = { method: "POST", headers: { ...asAdmin, "content-type": "application/json", ...headers } };
      return (await fetch(`${url}/v1/belay/${path}`, { ...init, body: JSON.stringify(body) })).json();
    };
    const key = await post("keys", { name: "viewer", scopes: ["run"] });
    const linkOfKey = async () =>
      (await post(`sessions/${session.id}/previews`, { port: 8000 }, { "x-api-key": key.secret })).url;
    const unopened = await linkOfKey();
    const closed = once(await (await browserAt(await linkOfKey())).socket(), "close");
    await post(`keys/${key.id}/revoke`);
    expect((await browserAt(unopened)).opened.status).toBe(401);
    expect((await closed)[0]).toBe(1001);
    const brief = await linkTo(session, 8000, { expires_in_s: 1 });
    await until(async () => (await browserAt(brief)).opened.status === 401);
  });

  test("the link works after a kill and an idle stop, an answered write survives, and a stop holds", async () => {
    const { session, browser } = await serving([bash("true"), { text: "Oh." }], BRIEFLY_IDLE);
    const socket = await browser.socket();
    const closed = once(socket, "close");
    expect((await browser.send("/notes", { method: "POST", body: "kept" })).text).toBe("noted");
    const hanging = browser.send("/hang", { method: "POST" });
    await until(async () => (await browser.send("/notes")).text === "keptunsaved");
    await session.post("faults", { kill: "sandbox" });
    expect(await hanging).toMatchObject({ status: 502, text: expect.stringContaining("may or may not") });
    await closed;
    expect((await browser.send("/notes")).text).toBe("kept");

    await session.post("faults", { kill: "harness" });
    await until(async () => (await session.events("belay.sandbox_stopped")).at(-1).reason === "idle");
    expect((await browser.send("/")).text).toBe("hello from /workspace/site");

    await session.post("stop", {});
    expect(await browser.send("/")).toMatchObject({ status: 409, text: expect.stringContaining("stopped") });
    await until(async () => (await session.events("belay.sandbox_stopped")).at(-1).reason === "stopped");
    await session.turn();
    const told = (await session.results())[2].text;
    expect(told).toContain("POST /hang (from a visitor");
    expect(told).not.toContain("POST /notes");
    expect((await browser.send("/notes")).text).toBe("kept");
  });

  test("visitors that vanish keep no sandbox up, in a namespace too", async () => {
    const { url, client } = rig.belay;
    const namespace = await client.post("/v1/belay/namespaces", { body: { name: "customer" } });
    const body = { name: "theirs", scopes: ["admin"], namespace_id: namespace.id };
    const { secret: apiKey } = await client.post("/v1/belay/keys", { body });
    const own = rig.belay;
    rig.belay = { url, apiKey, client: client.withOptions({ apiKey }) };
    const { session, browser } = await serving([], BRIEFLY_IDLE).finally(() => (rig.belay = own));

    const [events] = await once(browser.open("/events").end(), "response");
    expect(String(await once(events, "data"))).toBe("data: first\n\n");
    const socket = await browser.socket();
    const stops = async () => (await session.events("belay.sandbox_stopped")).length;
    const before = await stops();
    events.destroy();
    socket.terminate();
    await until(async () => (await stops()) > before);
  });

  test("belay-preview says why a service did not start, replaces one, and stops it", async () => {
    const commands = [
      "belay-preview 8001 'echo broken; exit 3'",
      `export GREETING='"$(a)\`'; belay-preview 8000 'node app.mjs 8000 ${V6}'; curl -s localhost:8000`,
      "belay-preview --stop 8000; belay-preview 8000",
    ];
    const { session } = await serving([...commands.map(bash), { text: "Done." }]);
    await session.turn();
    expect((await session.results()).slice(2).map((result) => result.text)).toEqual([
      expect.stringMatching(/the command ended.*broken.*Exit code 1/s),
      expect.stringContaining('"$(a)` from /workspace/site'),
      expect.stringMatching(/no longer on offer.*Nothing listens/s),
    ]);
    expect((await (await session.fetch("previews")).json()).data).toEqual([]);
  });

  test("a service that needs another comes back after a kill, also if it is started first", async () => {
    const needy = "belay-preview 8001 'curl -fs localhost:8000 && exec node app.mjs 8001 127.0.0.1'";
    const slow = "belay-preview 8000 'sleep 0.5; exec node app.mjs 8000 127.0.0.1'";
    const { session } = await serving([bash(`${needy} && ${slow}`), { text: "Done." }]);
    await session.turn();
    await session.post("faults", { kill: "sandbox" });
    expect((await (await browserAt(await linkTo(session, 8001))).send("/")).text).toContain("hello");
    expect(await session.events("session.error")).toEqual([]);
  });

  test("the isolate tier is refused by name", async () => {
    const session = await rig.open([], { belay: { tier: "isolate" } });
    const response = await session.post("previews", { port: 8000 });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("isolate tier")]);
  });
});
