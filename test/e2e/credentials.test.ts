import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { OTHER_SITE, SITE, startSite } from "../egress/site.ts";
import { isUnderDocker, testTiers } from "../support/server.ts";
import { storedTexts } from "../support/stored-texts.ts";
import { bash, message, sessionHandle, textOf, until, useBelay } from "./support.ts";

const DONE = { text: "done" };
/** With characters that JSON and forms must escape. */
const SECRET = 'dummy/0123456789"&=+abcdef';
const MASK = "*".repeat(SECRET.length);
const LOGIN = btoa(`ci:${SECRET}`);
const TRACES = /dummy.{1,3}0123|abcdef(?!\w)/;

const bearer = (route: string, flags = "", host = SITE) =>
  `curl -s ${flags} -H "Authorization: Bearer $TOKEN" 'https://${host}/${route}'`;

describe.each(testTiers())("credentials on the %s tier", (tier) => {
  const isLinux = tier !== "isolate";
  let site;
  const rig = useBelay(tier, {
    async settings() {
      site = await startSite();
      return { BELAY_EGRESS_HOSTS: JSON.stringify({ [SITE]: site.url, [OTHER_SITE]: site.url }) };
    },
  });
  beforeEach(() => void Object.assign(site, { hits: [], held: [] }));
  afterAll(() => site.close());

  async function open(script, auth = {}, allowed_hosts = [SITE, OTHER_SITE]) {
    const { vaults } = rig.belay.client.beta;
    const { id: vault_id } = await vaults.create({ display_name: "e2e" });
    const networking = { type: "limited", allowed_hosts: [SITE] };
    const type = "environment_variable";
    const { id } = await vaults.credentials.create(vault_id, {
      auth: { type, secret_name: "TOKEN", secret_value: SECRET, networking, ...auth },
    });
    const config = { type: "cloud", networking: { type: "limited", allowed_hosts } };
    return {
      ...(await rig.open(script, { config }, { vault_ids: [vault_id] })),
      vault_id,
      replace: (secret_value) => vaults.credentials.update(id, { vault_id, auth: { type, secret_value } }),
      revoke: () => vaults.credentials.archive(id, { vault_id }),
    };
  }
  const outputs = async (session) => (await session.results()).map(({ text }) => text.trim());
  const presented = () => site.hits.map(({ headers }) => headers.authorization);

  async function run(commands: string[], ...options) {
    const session = await open([...commands.map(bash), DONE], ...options);
    await session.turn();
    return { session, said: await outputs(session) };
  }

  /** Not in an event, a request to the model, the workspace, the server's output or any file of its state. */
  async function expectNoTrace(session) {
    const tar = await (await session.fetch("workspace/?format=tar")).text();
    const stored = storedTexts(rig.belay.home);
    const seen = [JSON.stringify([await session.events(), rig.model.requests]), tar, rig.belay.output, ...stored];
    expect(seen.filter((text) => /dummy.{1,3}0123/.test(text) || text.includes(LOGIN)).length).toBe(0);
  }

  test("the search for traces sees into a record that is stored deflated", async () => {
    await run(["seq 1000; echo deraeppa | rev"]);
    expect(storedTexts(rig.belay.home).some((text) => text.includes(String.raw`999\n1000\nappeared`))).toBe(true);
  });

  test("hazard: a secret in tool output is not stored", async () => {
    const ways = ["plain", "pieces", "gzip", "br"].map((as) =>
      bearer(`reveal?as=${as}`, isLinux ? "--compressed" : ""),
    );
    const { session, said } = await run([
      // Reversed, which shows what entered the sandbox whatever the log would redact.
      `(${ways.slice(0, isLinux ? 4 : 2).join("; ")}) | tee reply | rev`,
      `${bearer("reveal", "-i")} | rev; curl -s -u "ci:$TOKEN" https://${SITE}/reveal | rev`,
      bearer("reveal?as=deflate"),
    ]);
    const [bodies, heads] = said.map((text) => text.split("\n").map((line) => line.split("").toReversed().join("")));
    expect(bodies).toEqual(Array(isLinux ? 4 : 2).fill(`bad token: Bearer ${MASK}`));
    expect(heads.join("\n")).toContain(`x-saw: Bearer ${MASK}`);
    expect(heads.join("\n")).not.toMatch(TRACES);
    expect(heads.at(-1)).toMatch(/^bad token: Basic Y2k6\*+\w?=*$/);
    expect(said[2]).toContain("cannot be searched for secrets");
    expect(new Set(presented())).toEqual(new Set([`Bearer ${SECRET}`, `Basic ${LOGIN}`]));
    await expectNoTrace(session);
  });

  test.runIf(isLinux)("hazard: a token in a clone URL reaches no log", async () => {
    const { session, said } = await run([
      `git clone -q https://ci:$TOKEN@${SITE}/private.git repo && git -C repo push -q origin main:mine && git -C repo remote -v`,
    ]);
    expect(said[0]).toContain("https://ci:belay_placeholder_TOKEN_");
    expect(site.hits.at(-1)).toMatchObject({ method: "POST", headers: { authorization: `Basic ${LOGIN}` } });
    expect(JSON.stringify(rig.model.requests[0])).toContain("belay_placeholder_");
    const requests = (await session.events("belay.egress")).flatMap((event) => event.requests);
    expect(requests.findLast(({ safe }) => !safe).credentials).toEqual(["TOKEN"]);
    await expectNoTrace(session);
  });

  test.skipIf(isUnderDocker)(
    "a secret goes only to a host that both the credential and the environment allow",
    async () => {
      const { said } = await run([bearer("echo", "", OTHER_SITE)]);
      const anywhere = { networking: { type: "unrestricted" } };
      const other = await run([bearer("echo", "", OTHER_SITE), bearer("echo")], anywhere, [SITE]);
      expect([...said, ...other.said]).toEqual([
        expect.stringContaining("The credential TOKEN is not for this host"),
        expect.stringContaining("The host is not allowed"),
        "GET",
      ]);
      expect(presented()).toEqual([`Bearer ${SECRET}`]);
    },
  );

  test("a body gets the secret in its own encoding, if injection_location says so, and a URL never does", async () => {
    const post = (type, body) => `curl -s -H 'content-type: ${type}' -d "${body}" https://${SITE}/keep?$TOKEN | rev`;
    for (const [command, read] of [
      [post("application/json", '[\\"$TOKEN\\"]'), (body) => JSON.parse(body)[0]],
      [post("application/x-www-form-urlencoded", "t=$TOKEN"), (body) => new URLSearchParams(body).get("t")],
    ]) {
      const { said } = await run([command, bearer("echo")], { injection_location: { body: true } });
      expect(read(site.kept)).toBe(SECRET);
      expect(said).toEqual([expect.stringMatching(/^\W*\*{26,}\W*t?$/), expect.stringContaining("injection_location")]);
    }
    await run([post("text/plain", "$TOKEN")]);
    expect(site.kept).toMatch(/^belay_placeholder_/);
    expect(site.hits.map(({ url }) => url)).toEqual(Array(3).fill(expect.stringContaining("?belay_placeholder_")));
  });

  test("replacing or revoking takes effect on the next request of a running command", async () => {
    const session = await open([bash(`${bearer("slow")}; ${bearer("slow")}; ${bearer("echo")}`), DONE]);
    await session.send(message("go"));
    for (const [index, change] of [() => session.replace("second-dummy"), session.revoke].entries()) {
      await until(() => site.held[index]);
      await change();
      site.held[index]();
    }
    await session.idle();
    expect(presented()).toEqual([`Bearer ${SECRET}`, "Bearer second-dummy"]);
    expect((await outputs(session))[0]).toMatch(/Belay refused GET .* may have been revoked/);
  });

  test("a fork and a new sandbox refuse the old placeholder, and renew the variables made from it", async () => {
    const use = `curl -s -H "$AUTH" https://${SITE}/echo; TOKEN=$(cat old); ${bearer("echo")}`;
    const prepare = bash('export AUTH="Authorization: Bearer $TOKEN"; echo $TOKEN > old');
    const session = await open([prepare, DONE, bash(use), DONE]);
    const idle = await session.turn();
    const fork = await (await session.post("fork", { at: idle.id })).json();
    expect(fork.vault_ids).toEqual([session.vault_id]);
    await session.post("faults", { kill: "sandbox" });
    for (const next of [session, sessionHandle(rig.belay, fork.id)]) {
      await next.turn();
      expect((await outputs(next))[1]).toMatch(/^GET \nBelay refused .* is from another sandbox/);
    }
    expect(presented()).toEqual(Array(2).fill(`Bearer ${SECRET}`));
  });

  test("the server's own keys do not enter a sandbox, by HTTP or a WebSocket, even with no vault", async () => {
    site.kept = `key ${rig.belay.apiKey}`;
    const socket = `const s = new WebSocket("wss://${SITE}/"); s.onopen = () => s.send("kept");
      s.onmessage = ({ data }) => { console.log(data); s.close(4000); }; s.onclose = ({ code }) => console.log(code);`;
    const commands = [`curl -s https://${SITE}/kept | rev`, ...(isLinux ? [`node -e '${socket}' | rev`] : [])];
    const config = { type: "cloud", networking: { type: "limited", allowed_hosts: [SITE] } };
    const session = await rig.open([...commands.map(bash), DONE], { config });
    await session.turn();
    const masked = `${"*".repeat(rig.belay.apiKey.length)} yek`;
    expect(await outputs(session)).toEqual([masked, `${masked}\n0004`].slice(0, commands.length));
  });

  test("a secret that comes some other way is redacted from live output, live text and signed reasoning", async () => {
    const [start, end] = [SECRET.slice(0, 12), SECRET.slice(12)];
    const print = `printf 'go %s' '${start}'; curl -s https://${SITE}/slow >/dev/null; echo '${end}'`;
    const session = await open([
      { ...bash("echo one"), reasoning: ["Plain."] },
      { ...bash(print), reasoning: [`It is ${SECRET}.`] },
      { ...bash("echo three"), reasoning: ["Plain again."] },
      { text: `It is ${SECRET}` },
    ]);
    const stream = await rig.belay.client.beta.sessions.events.stream(session.id, { event_deltas: ["agent.message"] });
    await session.send(message(`Is it ${SECRET}?`));
    const live = async () => (await session.events("belay.tool_output")).map(({ text }) => text).join("");
    await until(async () => site.held[0] && (!isLinux || (await live())));
    site.held[0]();
    let preview = "";
    for await (const event of stream) {
      if (event.type === "event_delta") preview += event.delta.content.text;
      if (event.type === "session.status_idle") break;
    }
    await session.idle();
    expect([preview, textOf((await session.events("agent.message")).at(-1))]).toEqual(Array(2).fill(`It is ${MASK}`));
    expect((await outputs(session))[1]).toBe(`go ${MASK}`);
    expect(await live()).toBe(isLinux ? `go ${MASK}\n` : "");
    expect(JSON.stringify([await session.events(), rig.model.requests])).not.toContain(SECRET.slice(0, 16));
    expect(JSON.stringify(rig.model.requests.at(-1))).toMatch(/Plain\..*Plain again\./);
  });

  test.skipIf(isUnderDocker)("a session cannot start with a vault that is missing or archived", async () => {
    const { vaults } = rig.belay.client.beta;
    const { id } = await vaults.archive((await vaults.create({ display_name: "gone" })).id);
    await expect(rig.open([], {}, { vault_ids: [id] })).rejects.toThrow(/^400 .*vault_ids.*archived/);
    await expect(rig.open([], {}, { vault_ids: ["vlt_none"] })).rejects.toThrow(/^404 .*vlt_none/);
  });
});
