import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { HOSTS, startCodeHost } from "../setup/code-host.ts";
import { isUnderDocker, testTiers } from "../support/server.ts";
import { storedTexts } from "../support/stored-texts.ts";
import { bash, sessionHandle, useBelay, useSharedBelay } from "./support.ts";

const DONE = { text: "done" };
const TOKEN = "dummy-token-0123456789";
const NEXT_TOKEN = "dummy-token-abcdefghij";
const login = (token: string) => btoa(`x-access-token:${token}`);

const networking = { type: "limited", allowed_hosts: ["github.com", "api.github.com"], allow_package_managers: true };
const repository = (name: string, more = {}) => ({
  type: "github_repository",
  url: `https://github.com/acme/${name}`,
  ...more,
});

describe("setup on the isolate tier", () => {
  const rig = useSharedBelay("isolate");

  test("belay.setup runs until its first failure, and what needs programs is refused", async () => {
    const setup = "export A=1; cd /tmp\necho ready > state; nosuch; echo late > state";
    const session = await rig.open([bash("cat /tmp/state; echo $PWD$A"), DONE], { belay: { setup } });
    await session.turn();
    expect((await session.results())[0].text).toBe("ready\n/workspace\n");
    expect((await session.events("session.error"))[0].error.message).toMatch(/nosuch: command not found/);

    const config = { type: "cloud", networking, packages: { npm: ["greeter"] } };
    await expect(rig.open([], { config })).rejects.toThrow(/400.*config.packages.npm: needs the container or local/);
  });
});

describe.each(testTiers().filter((tier) => tier !== "isolate"))("setup on the %s tier", (tier) => {
  let host;
  const rig = useBelay(tier, {
    async settings() {
      host = await startCodeHost();
      return { BELAY_EGRESS_HOSTS: JSON.stringify(Object.fromEntries(HOSTS.map((name) => [name, host.url]))) };
    },
  });
  beforeEach(() => void Object.assign(host, { hits: [], token: TOKEN }));
  afterAll(() => host.close());

  const open = (script, resources, packages = {}, belay = {}) =>
    rig.open(script, { config: { type: "cloud", networking, packages }, belay }, { resources });
  const outputs = async (session) => (await session.results()).map(({ text }) => text.trim());
  const errors = async (session) => (await session.events("session.error")).map(({ error }) => error);

  async function expectNoTrace(session) {
    const seen = [
      JSON.stringify([await session.events(), rig.model.requests]),
      await (await session.fetch("workspace/?format=tar")).text(),
      rig.belay.output,
      ...storedTexts(rig.belay.home),
    ];
    const forms = ["dummy-token", login(TOKEN), login(NEXT_TOKEN)];
    expect(seen.filter((text) => forms.some((form) => text.includes(form))).length).toBe(0);
  }

  test("Token in a clone URL reaches logs: git push and the API work, and the token is nowhere", async () => {
    const api = (name: string) => `curl -s https://api.github.com/repos/acme/${name}/pulls`;
    const session = await open(
      [
        bash("cd app; git status -sb; cat version; echo mine > version; git commit -qam mine; env > ../env"),
        DONE,
        bash(`git push -q; ${api("APP")}; ${api("app-other")}`),
        DONE,
      ],
      [repository("app", { authorization_token: TOKEN, checkout: { type: "branch", name: "feature/one" } })],
    );
    const { id: at } = await session.turn();
    expect(JSON.stringify(rig.model.requests[0])).toContain("https://github.com/acme/app at");

    // A fork has the clone and the token, also once its parent is gone.
    const fork = sessionHandle(rig.belay, (await (await session.post("fork", { at })).json()).id);
    await rig.belay.client.beta.sessions.delete(session.id);
    await fork.turn();
    const [status, pushed] = await outputs(fork);
    expect(status).toBe("## feature/one...origin/feature/one\nthird");
    expect(pushed).toContain(`saw Bearer ${"*".repeat(TOKEN.length)}\nsaw undefined`);
    expect(host.git("log -1 --format=%s feature/one")).toBe("mine");
    expect(host.hits.filter(({ url }) => url.endsWith("/git-upload-pack"))).toHaveLength(1);
    await expectNoTrace(fork);
  });

  test.skipIf(isUnderDocker)(
    "each failed clone ends a turn with its own error, until it has a new token or is removed",
    async () => {
      const sha = host.git("rev-parse main~");
      const session = await open(
        [bash("ls; cat /mnt/old/version public/version app/version"), DONE],
        [
          repository("app", { authorization_token: NEXT_TOKEN }),
          repository("forbidden"),
          repository("missing"),
          repository("public", { mount_path: "branch", checkout: { type: "branch", name: "it's-gone" } }),
          repository("public.git", { mount_path: "/mnt/old", checkout: { type: "commit", sha } }),
          repository("public"),
        ],
      );
      const { sessions } = rig.belay.client.beta;
      const [app, ...others] = (await sessions.retrieve(session.id)).resources;
      const session_id = session.id;
      await session.turn("go", "retries_exhausted");
      const updated = await sessions.resources.update(app.id, { session_id, authorization_token: TOKEN });
      expect(updated.updated_at > app.updated_at).toBe(true);
      for (const { id } of others.slice(0, 3)) {
        await session.turn("go", "retries_exhausted");
        await sessions.resources.delete(id, { session_id });
      }
      await session.turn();
      const kinds = ["authentication", "forbidden", "not_found", "checkout"];
      expect((await errors(session)).map(({ type }) => type)).toEqual(kinds.map((kind) => `repository_${kind}_error`));
      expect(await outputs(session)).toEqual(["app\npublic\nfirst\nsecond\nsecond"]);
      await expectNoTrace(session);
    },
  );

  test("packages and belay.setup are there again after the sandbox is killed", async () => {
    const check = bash("greet; wave; cat ~/greeting; pwd; ls");
    const packages = { npm: ["greeter@1"], pip: ["waver>=1,<2"] };
    const session = await open([check, DONE, check, DONE], [], packages, { setup: "cd ~\ngreet > greeting" });
    await session.turn();
    await session.post("faults", { kill: "sandbox" });
    await session.turn();
    const said = expect.stringMatching(
      /^hello from npm\nhello from pip\nhello from npm\n\/workspace(\s+\[The sandbox was replaced.*)?$/s,
    );
    expect([await errors(session), await outputs(session)]).toEqual([[], [said, said]]);
    expect(await session.events("belay.sandbox_started")).toHaveLength(2);
  });

  test.skipIf(isUnderDocker)(
    "a package that cannot be installed names its cause, and its name stays data",
    async () => {
      const session = await open([bash("ls -A ~ /workspace"), DONE], [], { pip: ["a'; touch ran; '$(touch ran)"] });
      await session.turn();
      expect((await errors(session))[0].message).toMatch(/pip packages could not be installed.*touch ran/s);
      expect((await outputs(session))[0]).not.toContain("ran");
    },
  );
});
