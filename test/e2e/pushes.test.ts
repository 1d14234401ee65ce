import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { defaultPushRules } from "../../src/features/repositories/push-rules.ts";
import { belay as run } from "../cli/user.ts";
import { PATIENCE } from "../dev/home.ts";
import { HOSTS, startCodeHost } from "../setup/code-host.ts";
import { testTiers } from "../support/server.ts";
import { bash, call, useBelay } from "./support.ts";

const REPOSITORY = "https://github.com/acme/app";
const ENDPOINT = `${REPOSITORY}.git/git-receive-pack`;
const TOKEN = "the-pushes-token-0123";
const DONE = { text: "done" };
const ASK = call("request_network", { method: "POST", url: ENDPOINT, reason: "To push the fix to the branch fix." });

const inClone = (command: string) => bash(`cd /workspace/app; { ${command}; } 2>&1; echo "exit $?"`);
/** Git sends a push of over 1 MiB in chunks, after a probe. */
const commit = (bytes: number) => `head -c ${bytes} /dev/urandom > data; git add data; git commit -qm Fix`;

describe.each(testTiers().filter((tier) => tier !== "isolate"))("pushes on the %s tier", (tier) => {
  let host;
  const rig = useBelay(tier, {
    async settings() {
      host = Object.assign(await startCodeHost(), { token: TOKEN });
      return { BELAY_EGRESS_HOSTS: JSON.stringify(Object.fromEntries(HOSTS.map((name) => [name, host.url]))) };
    },
  });
  afterAll(() => host.close());

  const config = { type: "cloud", networking: { type: "limited", allowed_hosts: HOSTS } };
  const resources = [{ type: "github_repository", url: REPOSITORY, authorization_token: TOKEN }];
  const outputs = async (session) => (await session.results()).map(({ text }) => text.trim());

  test("an approval shows a push, and lets that one through, once", async () => {
    const main = host.git("rev-parse main");
    const script = [
      ASK,
      inClone(`${commit(3_000_000)}; git rev-parse HEAD; git push origin HEAD:fix`),
      ASK,
      inClone("git push origin HEAD:main"),
      inClone(`${commit(10)}; git push origin HEAD:fix`),
      inClone("git push origin HEAD~:refs/heads/fix"),
      DONE,
      inClone("git push origin HEAD~:refs/heads/fix"),
      DONE,
    ];
    const rules = [{ action: "ask", host: "github.com", access: "write" }];
    const session = await rig.open(script, { config }, { resources }, { belay: { rules } });
    const [tool_use_id] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    const [early, refused] = await outputs(session);
    const fix = refused.slice(0, 40);
    expect(early).toContain("Run git push first");
    expect(refused).toMatch(/remote: .*Call the tool request_network.*\[remote rejected\] HEAD -> fix.*exit 1/s);
    const asked = (await session.events("agent.tool_use")).at(-1);
    const push = { updates: [{ ref: "refs/heads/fix", old: null, new: fix }] };
    expect(asked.belay).toEqual({
      reason: `The push to ${REPOSITORY}.git would create refs/heads/fix (${fix}).`,
      push,
    });

    vi.stubEnv("XDG_STATE_HOME", rig.belay.home);
    onTestFinished(() => void vi.unstubAllEnvs());
    const shown = async () => (await run("approvals")).stdout.replaceAll(/[\s┆]/g, "");
    await expect.poll(shown, PATIENCE).toContain(`wouldcreaterefs/heads/fix(${fix})`);
    await run("approvals", "allow", session.id, tool_use_id);
    await session.idle();
    expect([host.git("rev-parse main"), host.git("rev-parse fix")]).toEqual([main, fix]);
    host.git("update-ref -d refs/heads/fix");
    await session.turn();
    expect((await outputs(session)).slice(3).map((text) => /exit (\d)/.exec(text)[1])).toEqual(["1", "1", "0", "1"]);
    const requests = (await session.events("belay.egress")).flatMap((event) => event.requests);
    expect(requests.filter(({ safe, refusal }) => !safe && refusal === null)).toMatchObject([
      { url: ENDPOINT, approved_by: tool_use_id, push },
    ]);
  });

  test("by default, commits go onto a person's branch, and a push that would drop one of them asks", async () => {
    host.git("branch topic main");
    const message = '"$(seq 300) $n"';
    const script = [
      inClone(`${commit(3_000_000)}; for n in 1 2 3; do git commit -q --allow-empty -m ${message}; done`),
      inClone("git push origin HEAD:topic"),
      inClone("git commit -q --amend --allow-empty -m Other; git push --force origin HEAD:topic"),
      DONE,
    ];
    const rules = defaultPushRules(REPOSITORY, "topic");
    const session = await rig.open(script, { config }, { resources, belay: { rules } });
    await session.turn();
    const [, ahead, forced] = await outputs(session);
    expect(ahead).toContain("exit 0");
    expect(forced).toMatch(/needs approval.*exit 1/s);
    expect(host.git("log -1 --format=%s topic")).toMatch(/300 3$/);
  });

  test("a session's default rules free agent/*, and neither the API nor a run key gets around them", async () => {
    const before = host.git("for-each-ref");
    const rules = defaultPushRules(REPOSITORY);
    const api = (method, path, body = "{}") =>
      `curl -s -o /dev/null -w '%{http_code} ' -X ${method} -d '${body}' https://api.github.com/repos/acme/app/${path}`;
    const script = [
      inClone(`${commit(10)}; git push origin HEAD:agent/fix`),
      inClone("git tag v1; git push origin HEAD:agent/more v1"),
      inClone("git push origin :agent/fix"),
      inClone([api("POST", "pulls"), api("PATCH", "pulls/1", '{"title":"a"}'), api("PUT", "pulls/1/merge")].join("; ")),
      DONE,
    ];
    const session = await rig.open(script, { config }, { resources, belay: { rules } });
    await session.turn();
    expect(await outputs(session)).toEqual([
      expect.stringContaining("exit 0"),
      expect.stringMatching(/needs approval.*exit 1/s),
      expect.stringMatching(/denies a push that would delete refs\/heads\/agent\/fix.*exit 1/s),
      expect.stringMatching(/^200 200 403 /),
    ]);
    expect(host.git("for-each-ref").replace(/.*refs\/heads\/agent\/fix\n/, "")).toBe(before);
    expect(host.git("log -1 --format=%s agent/fix")).toBe("Fix");

    const { client } = rig.belay;
    const { secret } = await client.post("/v1/belay/keys", { body: { name: "runner", scopes: ["run"] } });
    const runner = client.withOptions({ apiKey: secret });
    for (const belay of [null, { rules: null }, { rules: rules.slice(1) }]) {
      await expect(runner.beta.sessions.update(session.id, { belay })).rejects.toMatchObject({ status: 403 });
    }
    const { agent } = await client.beta.sessions.retrieve(session.id);
    const body = { at: (await session.events("agent.message")).at(-1).id, agent: agent.id };
    const fork = await runner.post(`/v1/belay/sessions/${session.id}/fork`, { body });
    expect(fork.belay.rules).toEqual(rules);
    const exported = await (await session.fetch("export")).bytes();
    const headers = { "x-api-key": secret, "content-type": "application/x-tar" };
    const copy = await fetch(`${rig.belay.url}/v1/belay/sessions/import`, { method: "POST", headers, body: exported });
    expect(await copy.json()).toMatchObject({ belay: { rules } });
    expect((await client.beta.sessions.update(session.id, { belay: { rules: null } })).belay).toEqual({});
  });
});
