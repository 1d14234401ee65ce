import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { findBrowser } from "../../cli/local-sandbox/browser.ts";
import { LIMITS } from "../../src/limits.ts";
import { belay, startProcess, valuesOf } from "../cli/user.ts";
import { until, useBelay } from "../e2e/support.ts";
import { startCodeHost } from "../setup/code-host.ts";
import { startRegistry } from "../setup/registry.ts";
import { available } from "../support/programs.ts";
import { isUnderDocker, testTiers } from "../support/server.ts";

const REPOSITORY = ["--repository", "https://github.com/acme/public.git"];
const TLS = ["tls git", "tls curl", "tls node", "tls python3"];
const CHECKS = ["sandbox", ...TLS, "clone", "npm", "pip", "restore", "browser", "preview", "websocket", "model"];

const tier = testTiers().at(-1);
const isWhole = tier === "container" || (tier === "local" && available("a browser", findBrowser().problem));

describe.skipIf(!isWhole)("belay doctor --live", () => {
  let host, registry;
  /** What the way to the previews' origin turns away, as a proxy in front of it might. */
  let refused: RegExp | undefined;
  const proxy = createServer((visitor) => {
    visitor
      .on("error", () => {})
      .once("data", (head) => {
        if (refused?.test(String(head))) return void visitor.end("HTTP/1.1 403 No\r\n\r\nBlocked");
        const server = connect(Number(new URL(rig.belay.url).port), "127.0.0.1").on("error", () => {});
        server.write(head);
        visitor.pipe(server).pipe(visitor);
      });
  });
  const rig = useBelay(tier, {
    async settings() {
      [host, registry] = await Promise.all([startCodeHost(), startRegistry()]);
      await once(proxy.listen(0, "127.0.0.1"), "listening");
      const hosts = { "github.com": host.url, "registry.npmjs.org": registry.url, "pypi.org": registry.url };
      // Between them, the tiers try both kinds of origin: one for each preview, and a shared one.
      const BELAY_PREVIEW_URL = `http://${tier === "container" ? "*" : "previews"}.localhost:${proxy.address().port}`;
      return { BELAY_EGRESS_HOSTS: JSON.stringify(hosts), BELAY_PREVIEW_URL };
    },
  });
  afterAll(() => [host, registry, proxy].forEach((server) => server.close()));

  beforeEach(() => {
    vi.stubEnv("BELAY_URL", rig.belay.url).stubEnv("BELAY_API_KEY", rig.belay.apiKey);
    Object.assign(rig.model, { script: [{ text: "Ready." }], requests: [] });
    [refused, registry.isDown] = [undefined, false];
  });

  async function expectNothingLeft() {
    const { sessions, agents, environments } = rig.belay.client.beta;
    expect((await sessions.list({ include_archived: true })).data).toEqual([]);
    expect((await agents.list()).data).toEqual([]);
    expect((await environments.list()).data.filter(({ name }) => name !== "own")).toEqual([]);
  }

  async function environment(settings): Promise<string[]> {
    const { id } = await rig.belay.client.beta.environments.create({ name: "own", belay: settings });
    return ["--environment", id];
  }

  /** An environment in which each of these programs is a script. */
  function replacing(programs: Record<string, string>) {
    const lines = Object.entries(programs).map(([name, script]) => `echo '#!/bin/bash\n${script}' > ${name}`);
    return environment({ setup: `mkdir -p ~/.local/bin; cd ~/.local/bin; ${lines.join("; ")}; chmod +x *` });
  }

  /** The exit code, and `STATUS: MESSAGE` for each check that did not pass. */
  async function doctor(...args: string[]) {
    const { code, stdout, stderr } = await belay("doctor", "--live", "--json", ...args);
    const verdicts = valuesOf(stdout).slice(-CHECKS.length);
    expect(verdicts.map(({ check }) => check)).toEqual(CHECKS);
    expect(verdicts.filter(({ status, advice }) => status === "error" && !advice)).toEqual([]);
    expect(stdout + stderr).not.toContain("belay_preview_");
    await expectNothingLeft();
    const others = verdicts.filter(({ status }) => status !== "ok");
    return { code, stderr, others: Object.fromEntries(others.map((v) => [v.check, `${v.status}: ${v.message}`])) };
  }

  const matching = (patterns: Record<string, RegExp>) =>
    Object.fromEntries(Object.entries(patterns).map(([check, pattern]) => [check, expect.stringMatching(pattern)]));

  test("passes on a sound server, with one bounded call of the cheapest model", async () => {
    expect(await doctor(...REPOSITORY)).toEqual({
      code: 0,
      others: {},
      stderr: expect.stringContaining("costs money"),
    });
    expect(rig.model.requests.map(({ body }) => [body.model, body.tools])).toEqual([["claude-haiku-5-5", undefined]]);
    expect(rig.model.requests[0].body.max_tokens).toBeLessThan(LIMITS.doctorModelTokens);
  }, 120_000);

  test.skipIf(isUnderDocker)(
    "names each thing that fails or hangs, and goes on",
    async () => {
      [refused, registry.isDown] = [/upgrade: websocket/, true];
      rig.model.script = [{ status: 529, message: "Come back later" }];
      const broken = await replacing({
        sha256sum: "head -c9 /dev/urandom | /usr/bin/sha256sum",
        "belay-browser": "curl https://github.com/hang; sleep 100",
      });
      const timers = vi.spyOn(globalThis, "setTimeout");
      const examined = doctor(...broken);
      await until(() => host.hits.some(({ url }) => url === "/hang"));
      const [missDeadline] = timers.mock.calls.findLast(([, ms]) => ms === LIMITS.doctorCheckMs);
      timers.mockRestore();
      missDeadline();
      const { code, others } = await examined;
      expect([code, others]).toEqual([
        1,
        matching({
          clone: /^error: .*Hello-World.* not found/s,
          npm: /^error: .*503/s,
          pip: /^error: .*six/s,
          restore: /^error: A file came back changed/,
          browser: /^error: It took more than 300 s/,
          websocket: /^error: A WebSocket got HTTP 403/,
          model: /^error: .*Come back later/,
        }),
      ]);
    },
    120_000,
  );

  test("skips only what needs a program that distrusts the gateway, or a preview that is out of reach", async () => {
    refused = /./;
    const distrusting = 'for name in $(compgen -e | grep -E "CERT|CA_?(BUNDLE|INFO)"); do export $name=/dev/null; done';
    const script = `${distrusting}; export SSL_CERT_DIR=/none GIT_SSL_CAPATH=/none; PATH=\${PATH#*:}; exec \${0##*/} "$@"`;
    const broken = await replacing({ git: script, curl: script, node: script, python3: script });
    const { others } = await doctor(...REPOSITORY, ...broken);
    expect(others).toEqual(
      matching({
        ...Object.fromEntries(TLS.map((check) => [check, /^error: .*(cert|\bCA\b)/is])),
        clone: /^skipped: .*"tls git"/,
        npm: /^skipped: .*"tls node"/,
        pip: /^skipped: .*"tls python3"/,
        browser: /^error: .*(cert|\bCA\b)/is,
        preview: /^error: http:..[\w-]+.localhost:\d+ answered HTTP 403.*Blocked/,
        websocket: /^skipped: .*"preview"/,
      }),
    );
  }, 120_000);

  test("still calls the model when no sandbox starts", async () => {
    const missing = await environment({ tier: tier === "local" ? "container" : "local" });
    const { others } = await doctor(...missing);
    expect(others.sandbox).toMatch(/^error: .*tier/);
    expect(others.model).toBeUndefined();
    expect(others.restore).toMatch(/^skipped: .*"sandbox"/);
  });

  test.skipIf(isUnderDocker)("cleans up after Ctrl-C", async () => {
    const doctor = startProcess(["doctor", "--live", ...(await environment({ setup: "sleep 100" }))]);
    await until(async () => (await rig.belay.client.beta.sessions.list({ statuses: ["running"] })).data.length > 0);
    doctor.child.kill("SIGINT");
    expect(await doctor.ended).toMatchObject({ code: 130, stdout: expect.not.stringContaining("error") });
    await expectNothingLeft();
  });

  test.skipIf(isUnderDocker)("skips by name what the server lacks", async () => {
    await rig.belay.restart({ ANTHROPIC_API_KEY: "", BELAY_ANTHROPIC_BASE_URL: "" });
    const { code, others } = await doctor(...(await environment({ tier: "isolate" })));
    expect([code, CHECKS.filter((check) => !(check in others))]).toEqual([0, ["sandbox", "tls curl", "restore"]]);
    expect(others).toMatchObject({
      "tls git": "skipped: The sandbox has no git.",
      model: "skipped: The server has no model provider.",
    });
  });
});
