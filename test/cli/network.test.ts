import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { bash, sessionHandle, useBelay } from "../e2e/support.ts";
import { belay, sessionOf } from "./user.ts";

const host = createServer((_, response) => response.end("reached"));
const HOSTS = ["a.test", "b.test", "registry.npmjs.org"];
const rig = useBelay("isolate", {
  async settings() {
    await once(host.listen(0, "127.0.0.1"), "listening");
    const origin = `http://127.0.0.1:${host.address().port}`;
    return { BELAY_EGRESS_HOSTS: JSON.stringify(Object.fromEntries(HOSTS.map((name) => [name, origin]))) };
  },
});

beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", rig.belay.home));
afterEach(() => void vi.unstubAllEnvs());
afterAll(() => void host.close());

const PROBE = bash(`for h in ${HOSTS.join(" ")}; do if curl -sf https://$h/ > /dev/null; then echo "got $h"; fi; done`);

function start(...options: string[]) {
  rig.model.script = Array.from({ length: 5 }, () => [PROBE, { text: "Done." }]).flat();
  return belay("run", "go", "--model", rig.model.model, ...options);
}

/** The hosts that one more turn reaches. */
async function reached(id: string) {
  const session = sessionHandle(rig.belay, id);
  await session.turn();
  return (await session.results()).at(-1).text.match(/(?<=^got ).*/gm) ?? [];
}

test("a session reaches the hosts that it was started with, and those that are added later", async () => {
  const { stdout } = await start("--allow-host", "A.test");
  const id = sessionOf(stdout);
  expect(stdout).toMatch(/--allow-host b.test/);
  const [first] = rig.model.requests.slice(-1).map((request) => JSON.stringify(request));
  expect(first).toContain("over HTTP and HTTPS: a.test.");
  expect(first).not.toContain("has changed what you may reach");

  await belay("attach", id, "--allow-host", "b.test", "--allow-registries");
  expect(await reached(id)).toEqual(HOSTS);
  expect(JSON.stringify(rig.model.requests.at(-1))).toMatch(/HTTPS: a.test\..*has changed what you may reach.*b.test/);

  const { id: offline } = await rig.belay.client.beta.environments.create({ name: "offline" });
  expect(await reached((await belay("fork", id, "--environment", offline)).stdout.trim())).toEqual([]);
  await rig.belay.client.beta.sessions.update(id, { belay: { allowed_hosts: null } });
  expect(await reached(id)).toEqual(["registry.npmjs.org"]);
});

test.each([[["--allow-host", "a.test"]], [["--allow-registries"]]])("%j takes an admin key", async (options) => {
  const id = sessionOf((await start()).stdout);
  vi.stubEnv("BELAY_API_KEY", (await belay("keys", "create", "ci", "--scopes", "read,run")).stdout.trim());
  const refused = { code: 1, stderr: expect.stringMatching(/belay\.allow.*admin/) };
  expect([await belay("attach", id, ...options), await start(...options)]).toMatchObject([refused, refused]);
});

test("a URL in place of a host is refused", async () => {
  expect((await start("--allow-host", "https://a.test/")).stderr).toContain("must be a host such as example.com");
});
