import { afterAll, describe, expect, test, vi } from "vitest";
import { belay } from "../cli/user.ts";
import { HOSTS, startCodeHost } from "../setup/code-host.ts";
import { testTiers } from "../support/server.ts";
import { storedTexts } from "../support/stored-texts.ts";
import { bash, message, sessionHandle, until, useBelay } from "./support.ts";

const DONE = { text: "done" };
const APP = "https://github.com/acme/app";
const networking = { type: "limited", allowed_hosts: ["github.com"], allow_package_managers: true };

describe.each(testTiers())("a prepared environment on the %s tier", (tier) => {
  let host;
  const rig = useBelay(tier, {
    async settings() {
      host = Object.assign(await startCodeHost(), { token: "the-builds-token-0123" });
      return { BELAY_EGRESS_HOSTS: JSON.stringify(Object.fromEntries(HOSTS.map((name) => [name, host.url]))) };
    },
  });
  afterAll(() => host.close());
  const hitsOf = (path) => host.hits.filter(({ url }) => url.includes(path));

  async function define(settings, packages?) {
    const { client } = rig.belay;
    const tools = [{ type: "agent_toolset_20260401" }];
    const agent = await client.beta.agents.create({ name: "a", model: rig.model.model, tools });
    const config = { type: "cloud", networking, packages };
    const environment = await client.beta.environments.create({ name: "e", config, belay: settings });
    const route = `/v1/belay/environments/${environment.id}/builds`;
    return {
      ...environment,
      builds: async () => (await client.get(route)).data,
      rebuild: () => client.post(route),
      async open(params = {}) {
        const { id } = await client.beta.sessions.create({
          agent: agent.id,
          environment_id: environment.id,
          ...params,
        });
        return sessionHandle(rig.belay, id);
      },
    };
  }

  /** Has the session run the command, and returns its output. */
  async function run(session, command: string) {
    rig.model.script = [bash(command), DONE];
    await session.turn();
    return (await session.results()).at(-1).text.trim();
  }

  test("is built once, through a kill, for sessions that arrive together and keep their own files", async () => {
    const prepare = "curl -s https://github.com/repos/once > dependency; echo $MODE > mode; sleep 2";
    const environment = await define({ prepare, env: { MODE: "a b" } });
    const sessions = await Promise.all([environment.open(), environment.open()]);
    await sessions[0].fetch("workspace/mode", { method: "PUT", body: "uploaded\n" });
    rig.model.script = () => DONE;
    await Promise.all(sessions.map((session) => session.send(message("go"))));
    await until(async () => (await sessions[1].events("belay.build_awaited")).length > 0);
    await rig.belay.restart();
    await Promise.all(sessions.map((session) => session.idle()));
    expect(await sessions[0].events("belay.sandbox_started")).toEqual([]);
    expect(await Promise.all(sessions.map((session) => session.file("mode")))).toEqual(["uploaded\n", "a b\n"]);

    const installs = hitsOf("/repos/once").length;
    await rig.belay.client.beta.environments.update(environment.id, { name: "renamed" });
    for (const session of [await environment.open(), await environment.open()])
      expect(await run(session, 'cat dependency; echo "$MODE"; echo spoiled > dependency')).toBe("saw undefined\na b");
    expect(hitsOf("/repos/once")).toHaveLength(installs);
    const builds = await environment.builds();
    expect(builds).toMatchObject([{ status: "ready", error: null }]);

    for (const route of ["", "/events", "/events/stream"])
      await expect(rig.belay.client.get(`/v1/sessions/${builds[0].id}${route}`)).rejects.toMatchObject({ status: 404 });
    expect(await sessionHandle(rig.belay, builds[0].id).file("mode")).toBe(404);

    const headers = { "x-api-key": rig.belay.apiKey, "content-type": "application/x-tar" };
    const body = await (await sessions[0].fetch("export")).bytes();
    const copy = await fetch(`${rig.belay.url}/v1/belay/sessions/import`, { method: "POST", headers, body });
    const imported = sessionHandle(rig.belay, (await copy.json()).id);
    expect([await imported.file("mode"), await imported.file("dependency")]).toEqual(["uploaded\n", "saw undefined\n"]);
  });

  test("is built, and its sandbox set up, for a client that warms a session", async () => {
    const session = await (await define({ prepare: "echo built > base", setup: "cp base copy" })).open();
    expect((await session.post("warm", { eagerly: true })).status).toBe(400);
    expect(await (await session.post("warm", { only_if_likely: true })).json()).toMatchObject({ has_sandbox: false });
    expect(await (await session.fetch("warm", { method: "POST" })).json()).toMatchObject({ has_sandbox: true });
    await until(async () => (await session.file("copy")) === "built\n");
    expect(await run(session, "cat copy")).toBe("built");
    expect(await session.events("belay.sandbox_started")).toHaveLength(1);
  });

  test("does not use a failed build, tries again for the next session, and keeps the last good one", async () => {
    let status = 404;
    host.answer = (url) => (url === "/flaky" ? status : undefined);
    const environment = await define({ prepare: "echo half > half; curl -fsS https://github.com/flaky" });
    const failed = await environment.open();
    expect(await run(failed, "ls")).not.toContain("half");
    const cause = /belay\.prepare failed[^]*404/;
    expect(await failed.events("session.error")).toMatchObject([{ error: { message: expect.stringMatching(cause) } }]);
    expect(JSON.stringify(rig.model.requests.at(-1))).toMatch(cause);

    status = 200;
    expect(await run(await environment.open(), "ls")).toBe("half");
    status = 404;
    vi.stubEnv("BELAY_URL", rig.belay.url).stubEnv("BELAY_API_KEY", rig.belay.apiKey);
    expect(await belay("builds", environment.id, "--new")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(cause),
    });
    expect((await belay("builds", environment.id)).stdout).toMatch(/failed.*\n.*ready.*\n.*failed/);
    expect(await run(await environment.open(), "ls")).toBe("half");
    expect(await environment.builds()).toMatchObject([
      { error: expect.stringMatching(cause) },
      { status: "ready" },
      { status: "failed" },
    ]);
  });

  test.skipIf(tier === "isolate")("installs packages once", async () => {
    const environment = await define({}, { npm: ["greeter"], pip: ["waver"] });
    expect(await run(await environment.open(), "greet; wave")).toBe("hello from npm\nhello from pip");
    host.hits.length = 0;
    expect(await run(await environment.open(), "greet; wave")).toBe("hello from npm\nhello from pip");
    expect(host.hits).toEqual([]);
  });

  test.skipIf(tier === "isolate")(
    "gives a private repository, up to date, only to a session that can clone it",
    async () => {
      const [built, own] = [host.token, "the-sessions-token-0123"];
      const prepare = "cd app; cp version installed; echo spoiled > version; git ls-remote origin >/dev/null";
      const environment = await define({ prepare, repositories: [{ url: APP, authorization_token: built }] });
      expect(environment.belay.repositories).toEqual([{ url: APP, mount_path: "/workspace/app", checkout: null }]);
      await rig.belay.client.beta.environments.update(environment.id, { belay: { repositories: [{ url: APP }] } });
      await environment.rebuild();
      await until(async () => (await environment.builds())[0].status !== "building");
      expect(await environment.builds()).toMatchObject([{ error: null }]);

      const stranger = await environment.open();
      await stranger.turn("go", "retries_exhausted");
      const [{ error }] = await stranger.events("session.error");
      expect([error.type, await stranger.file("app/installed")]).toEqual(["repository_authentication_error", 404]);

      host.token = own;
      host.git("branch -f main feature/one");
      const look = "cd /workspace/app; cat installed version; git status -sb; git branch --format='%(refname:short)'";
      const resource = { type: "github_repository", url: `${APP}.git`, authorization_token: own };
      expect(await run(await environment.open({ resources: [resource] }), look)).toBe(
        "second\nthird\n## main...origin/main\n?? installed\nmain",
      );
      const checkout = { type: "commit", sha: host.git("rev-parse main~2") };
      const older = await environment.open({ resources: [{ ...resource, checkout }] });
      expect(await run(older, look)).toMatch(/^second\nfirst\n## HEAD/);

      const [{ id }] = (await rig.belay.client.beta.sessions.retrieve(stranger.id)).resources;
      await rig.belay.client.beta.sessions.resources.update(id, { session_id: stranger.id, authorization_token: own });
      rig.model.script = () => DONE;
      await stranger.turn();
      expect(await stranger.file("app/installed")).toBe("second\n");
      expect(storedTexts(rig.belay.home).filter((text) => text.includes(built))).toEqual([]);
    },
  );
});
