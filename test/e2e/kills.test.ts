import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { isUnderDocker, testTiers } from "../support/server.ts";
import { bash, call, message, sessionHandle, until, useBelay } from "./support.ts";

const SITE = "shop.example.test";
const ONLINE = { config: { type: "cloud", networking: { type: "limited", allowed_hosts: [SITE] } } };

/** The requests that reached the site. It holds the answer to the first until the test gives it. */
let hits = [];
const site = createServer((request, response) => {
  if (hits.push({ line: `${request.method} ${request.url}`, response }) > 1) response.end("again");
});
await once(site.listen(0, "127.0.0.1"), "listening");
afterAll(() => site.close().closeAllConnections());
beforeEach(() => void (hits = []));

describe.each(testTiers())("a kill in the %s tier", (tier) => {
  const origin = `http://127.0.0.1:${site.address().port}`;
  const rig = useBelay(tier, { settings: async () => ({ BELAY_EGRESS_HOSTS: JSON.stringify({ [SITE]: origin }) }) });
  const drill = (kill) => async (session) => expect((await session.post("faults", { kill })).status).toBe(202);
  const kills = { sandbox: drill("sandbox"), "whole server": () => rig.belay.restart() };

  async function killDuringRequest(kill, curlOptions: string) {
    const command = `echo during >> f; curl -s ${curlOptions} https://${SITE}/order`;
    const session = await rig.open([bash("echo before > f"), bash(command), bash("cat f")], ONLINE);
    await session.send(message("go"));
    await until(() => hits.length);
    await kill(session);
    hits[0].response.end("real answer");
    await session.idle();
    const [, killed, after] = await session.results();
    return { killed, after, lines: hits.map(({ line }) => line) };
  }

  it.skipIf(tier === "isolate")("of the object leaves a slow request undisturbed, and its result real", async () => {
    const { killed, after, lines } = await killDuringRequest(drill("harness"), "-d pay");
    expect([killed.text, after.text.trim(), lines]).toEqual(["real answer", "before\nduring", ["POST /order"]]);
  });

  it("of the object leaves a job running, or reports it lost, and either wakes the idle session", async () => {
    const command = `curl -s -d pay https://${SITE}/order | tee f`;
    const session = await rig.open(
      [call("bash", { command, background: true }), { text: "soon" }, bash("cat f")],
      ONLINE,
    );
    await session.turn();
    await until(() => hits.length);
    await drill("harness")(session);
    hits[0].response.end("real answer");
    await until(async () => (await session.results()).length === 2);
    await session.idle();
    const news = (await session.events("belay.note")).find(({ topic }) => !topic);
    expect(news.text).toMatch(tier === "isolate" ? /was lost.*POST https:.*\/order/s : /real answer\n.*exit code 0/);
    expect(hits).toHaveLength(1);
    if (tier !== "isolate") expect(await session.file("f")).toBe("real answer");
  });

  describe.each(Object.entries(kills))("of the %s", (_, kill) => {
    it("never repeats an unsafe request", async () => {
      const { killed, after, lines } = await killDuringRequest(kill, "-d pay");
      expect(killed).toMatchObject({
        is_error: true,
        text: expect.stringMatching(/Outcome unknown.*POST https:.*\/order/s),
      });
      expect([after.text.trim(), lines]).toEqual(["before", ["POST /order"]]);
    });

    it("runs a call again that had only read, from the last checkpoint", async () => {
      const { killed, after, lines } = await killDuringRequest(kill, "");
      expect(killed.text).toMatch(/^again.*was run again/s);
      expect([after.text.trim(), lines]).toEqual(["before\nduring", ["GET /order", "GET /order"]]);
    });
  });

  it.skipIf(isUnderDocker)("leaves a fork whole, shell and all, after its parent is rewound and deleted", async () => {
    const parent = await rig.open([
      bash("mkdir a; cd a; export WORD=one; echo one > f"),
      { text: "first" },
      bash("echo $PWD $WORD $(cat f); export WORD=two; echo two > f; cd /"),
    ]);
    const { id: at } = await parent.turn();
    await parent.turn();
    const { id: environment_id } = await rig.belay.client.beta.environments.create({
      name: "other",
      belay: { tier: "isolate" },
    });
    const fork = sessionHandle(rig.belay, (await (await parent.post("fork", { at, environment_id })).json()).id);
    expect((await parent.post("rewind", { to: at })).status).toBe(200);
    await rig.belay.restart();

    await parent.turn();
    expect((await parent.results()).at(-1).text).toMatch(/^\/workspace\/a one one/);
    await rig.belay.client.beta.sessions.delete(parent.id);
    await fork.turn();
    expect((await fork.results()).at(-1).text).toMatch(/^\/workspace\/a one one/);
    expect(await fork.events("belay.sandbox_started")).toMatchObject([{ tier: "isolate" }]);
  });
});
