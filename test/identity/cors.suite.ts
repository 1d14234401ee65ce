import { describe, expect, it } from "vitest";
import { newSession } from "../api/feeds.ts";
import { expectRefusal, KEY } from "../api/support.ts";
import { as, hideErrorLog } from "./support.ts";

const PAGE = "https://app.example.com";
const LISTED = "http://localhost:5173, HTTPS://App.example.com:443/";
const PREFLIGHT = { "access-control-request-method": "POST", "access-control-request-headers": "x-api-key" };

const fromPage = (origin, BELAY_CORS_ORIGINS, secret, method, path, headers = {}) =>
  as(secret, method, path, undefined, { headers: { origin, ...headers }, bindings: { BELAY_CORS_ORIGINS } });

describe("CORS", () => {
  it.each([
    [undefined, PAGE, null],
    [LISTED, PAGE, PAGE],
    [LISTED, `${PAGE}.example.org`, null],
    [LISTED, "http://app.example.com", null],
    [LISTED, "null", null],
    ["*", PAGE, "*"],
  ])("set to %j, answers %s with %j, in preflights and errors too", async (setting, origin, allowed) => {
    const responses = [
      await fromPage(origin, setting, null, "OPTIONS", "/v1/sessions", PREFLIGHT),
      await fromPage(origin, setting, KEY, "GET", "/v1/agents"),
      await fromPage(origin, setting, null, "GET", "/v1/agents"),
      await fromPage(origin, setting, KEY, "GET", "/v1/nothing"),
    ];
    expect(responses.map(({ status }) => status)).toEqual([setting ? 204 : 401, 200, 401, 404]);
    for (const { headers } of responses) expect(headers.get("access-control-allow-origin")).toBe(allowed);
  });

  it("lets a page send its headers and read Belay's, but send no cookie", async () => {
    const { headers } = await fromPage(PAGE, LISTED, null, "OPTIONS", "/v1/sessions", PREFLIGHT);
    expect(Object.fromEntries(headers)).toMatchObject({
      "access-control-allow-headers": "x-api-key",
      "access-control-allow-methods": "GET,POST,PUT,DELETE",
      "access-control-expose-headers": "*",
      vary: expect.stringContaining("Origin"),
    });
    expect(headers.has("access-control-allow-credentials")).toBe(false);
  });

  it("keeps a stream's type and a socket's upgrade", async () => {
    const id = await newSession();
    const stream = await fromPage(PAGE, LISTED, KEY, "GET", `/v1/sessions/${id}/events/stream`);
    expect(Object.fromEntries(stream.headers)).toMatchObject({
      "content-type": "text/event-stream",
      "access-control-allow-origin": PAGE,
    });
    await stream.body.cancel();
    const upgrade = await fromPage(PAGE, LISTED, KEY, "GET", `/v1/belay/sessions/${id}/ws`, { upgrade: "websocket" });
    expect(upgrade.status).toBe(101);
    upgrade.webSocket.accept();
    upgrade.webSocket.close(1000);
  });

  it.each(["app.example.com", `${PAGE}/path`, "https://*.example.com", `*,${PAGE}`, "null"])(
    "names the setting when it is %s",
    async (setting) => {
      hideErrorLog();
      await expectRefusal(fromPage(PAGE, setting, KEY, "GET", "/v1/agents"), 500, "BELAY_CORS_ORIGINS must be");
    },
  );
});
