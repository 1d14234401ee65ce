import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { PACKAGE_HOSTS } from "../../src/core/policy/network.ts";
import { OTHER_SITE, SITE, startSite } from "../egress/site.ts";
import { isUnderDocker, testTiers } from "../support/server.ts";
import { bash, call, message, until, useBelay } from "./support.ts";

const [REGISTRY] = PACKAGE_HOSTS.npm;
const DONE = { text: "done" };

describe.each(testTiers())("the gateway on the %s tier", (tier) => {
  const isLinux = tier !== "isolate";
  let site;
  const rig = useBelay(tier, {
    async settings() {
      site = await startSite();
      return { BELAY_EGRESS_HOSTS: JSON.stringify({ [SITE]: site.url, [OTHER_SITE]: site.url, [REGISTRY]: site.url }) };
    },
  });
  beforeEach(() => void Object.assign(site, { hits: [], held: [] }));
  afterAll(() => site.close());

  const open = (script, allowed_hosts = [SITE]) =>
    rig.open(script, { config: { type: "cloud", networking: { type: "limited", allowed_hosts } } });
  const outputs = async (session) => (await session.results()).map(({ text }) => text.trim());
  const seen = () => site.hits.map(({ method, url }) => `${method} ${url}`);

  async function run(...commands: string[]) {
    const session = await open([...commands.map(bash), DONE]);
    await session.turn();
    return { session, said: await outputs(session) };
  }

  /** Safe requests are logged in batches, so it waits for the one that `isLast` picks. */
  const logged = (session, isLast) =>
    until(async () => {
      const requests = (await session.events("belay.egress")).flatMap((event) => event.requests);
      return requests.some(isLast) && requests;
    });

  test("no unsafe request is sent again when a reused connection drops under it", async () => {
    const ways = ["POST", "POST -d body", "PUT -d body", "PATCH", "PUT", "PUT -d ''", "DELETE", "OPTIONS"];
    ways.push("GET -H 'X-HTTP-Method-Override: DELETE'");
    const drop = (way) => `curl -s https://${SITE}/echo; curl -s -X ${way} https://${SITE}/drop`;
    const { said } = await run(ways.map(drop).join("; "));
    expect(seen().filter((hit) => hit.endsWith("/drop"))).toEqual(ways.map((way) => `${way.split(" ")[0]} /drop`));
    expect(said[0].match(/may or may not have arrived/g)).toHaveLength(ways.length);
  });

  test("an empty DELETE arrives with a length, and gets its answer", async () => {
    const { said } = await run(...["echo", "none"].map((path) => `curl -si -X DELETE https://${SITE}/${path}`));
    expect(said).toEqual([/ 200 .*DELETE$/s, / 404 /].map((text) => expect.stringMatching(text)));
    expect(site.hits.map(({ headers }) => headers["content-length"])).toEqual(["0", "0"]);
  });

  test.runIf(!isLinux)("web_fetch is under the same policy, with no sandbox", async () => {
    site.kept = "<html><h1>Kept</h1>";
    const paths = ["kept", "gzip", "here", "away", "cut"];
    const session = await open([...paths.map((path) => call("web_fetch", { url: `https://${SITE}/${path}` })), DONE]);
    await session.turn();
    const said = [
      /200\.\]\n# Kept$/,
      /\nunpacked$/,
      /\/echo answered 200/,
      /refused GET https:..other/,
      /not be fetched/,
    ];
    expect(await outputs(session)).toEqual(said.map((text) => expect.stringMatching(text)));
    expect(seen()).toEqual(["kept", "gzip", "here", "echo", "away", "cut"].map((path) => `GET /${path}`));
    expect(await session.events("belay.sandbox_started")).toEqual([]);
  });

  test("curl reaches an allowed host, is refused another, and each request is on record", async () => {
    const { session, said } = await run(
      `curl -s http://${SITE}/echo; curl -s -d pay -H 'belay-sender: {}' -H 'X-Mine: 1' 'https://${SITE}/echo?to=a%20b'`,
      `curl -si -d pay https://${OTHER_SITE}/echo`,
    );
    expect(said[0]).toBe("GET \nPOST pay");
    expect(said[1]).toMatch(/ 403 .*Belay refused POST https:\/\/other\.example\.test\..*networking\.allowed_hosts/s);
    expect(seen()).toEqual(["GET /echo", "POST /echo?to=a%20b"]);
    expect(site.hits[1].headers).toMatchObject({ "x-mine": "1", "content-length": "3" });
    expect(Object.keys(site.hits[0].headers).join()).not.toMatch(/belay|proxy/);
    expect(await logged(session, ({ refusal }) => refusal)).toEqual([
      { method: "GET", url: `http://${SITE}/echo`, safe: true, refusal: null },
      { method: "POST", url: `https://${SITE}/echo?to=a%20b`, safe: false, refusal: null },
      {
        method: "POST",
        url: `https://${OTHER_SITE}/echo`,
        safe: false,
        refusal: expect.stringContaining("not allowed"),
      },
    ]);
  });

  test.skipIf(isUnderDocker)(
    "an unrestricted environment reaches any host, and package managers reach only their registries",
    async () => {
      const command = `curl -s https://${OTHER_SITE}/echo; curl -s https://${REGISTRY}/echo`;
      const said = [];
      for (const networking of [{ type: "unrestricted" }, { type: "limited", allow_package_managers: true }]) {
        const session = await rig.open([bash(command), DONE], { config: { type: "cloud", networking } });
        await session.turn();
        said.push(...(await outputs(session)));
      }
      expect(said).toEqual(["GET \nGET", expect.stringMatching(/^Belay refused GET .*\nGET \n/)]);
      expect(JSON.stringify(rig.model.requests[0])).toContain("the public registries of apt");
    },
  );

  test.skipIf(isUnderDocker)("each redirect is judged again, and a request that fails is not sent twice", async () => {
    const { said } = await run(
      `curl -sL https://${SITE}/here; curl -sL https://${SITE}/away`,
      `curl -si -d pay https://${SITE}/drop`,
    );
    expect(said[0]).toMatch(/^GET \nBelay refused GET https:\/\/other\.example\.test/);
    expect(said[1]).toMatch(/ 502 .*may or may not have arrived/s);
    expect(seen()).toEqual(["GET /here", "GET /echo", "GET /away", "POST /drop"]);
  });

  test.skipIf(isUnderDocker)(
    "curl keeps a method and a body through a redirect only where the real one does",
    async () => {
      const script = `echo -n f > f; for path in here see moved; do for way in '-d x' '-X POST -d x' '-X PUT -d x' '-T f'; do
      echo -n "$(curl -sL $way https://${SITE}/$path),"; done; echo; done`;
      expect((await run(script)).said[0].split("\n")).toEqual([
        "GET ,POST ,PUT ,PUT f,",
        "GET ,POST ,PUT ,GET ,",
        "POST x,POST x,PUT x,PUT f,",
      ]);
    },
  );

  test.runIf(isLinux)("git, npm, Python and Node work over HTTPS with no flags", async () => {
    const socket = `const s = new WebSocket("wss://${SITE}/"); s.onopen = () => s.send("hi");
      s.onmessage = ({ data }) => { console.log(data); s.close(); };`;
    const { session, said } = await run(
      `git clone -q https://${SITE}/repo.git && git -C repo log --format=%s && git -C repo push -q origin main:copy`,
      `npm install --silent --no-audit --no-update-notifier --registry https://${SITE} greeter && node node_modules/greeter`,
      `python3 -c 'import urllib.request as r; print(r.urlopen("https://${SITE}/echo", b"py").read().decode())'`,
      `node -e 'for (const s of ["http", "https"]) console.log(await (await fetch(s + "://${SITE}/gzip")).text())'`,
      `node -e '${socket}'`,
    );
    expect(said).toEqual(["first", "hello from the package", "POST py", "unpacked\n\nunpacked", "re: hi"]);
    const requests = await logged(session, ({ url }) => url === `https://${SITE}/`);
    expect(requests.filter(({ safe }) => !safe).map(({ url }) => new URL(url).pathname)).toEqual([
      "/repo.git/git-receive-pack",
      "/echo",
      "/",
    ]);
  });

  test.runIf(isLinux)("an answer keeps its length, and one that is cut short does not look whole", async () => {
    const { said } = await run(
      `curl -sI https://${SITE}/sized; curl -si https://${SITE}/sized`,
      `for way in sized chunked; do curl -s https://${SITE}/cut?$way >/dev/null || echo failed; done`,
    );
    expect(said[0].match(/content-length: 5\n/gi)).toHaveLength(2);
    expect(said[1]).toBe("failed\nfailed");
  });

  // The local tier has pip only if its host does.
  test.runIf(tier === "container")("pip works over HTTPS with no flags", async () => {
    const { said } = await run(`pip index versions --disable-pip-version-check -i https://${SITE}/simple greeter`);
    expect(said[0]).toContain("greeter (1.2.3)");
  });

  test.runIf(isLinux)(
    "bodies stream both ways, byte for byte, and a server in the sandbox is reached directly",
    async () => {
      const server = `require("http").createServer((_, r) => r.end("inside")).listen(8123)`;
      const session = await open([
        bash(`head -c 20000000 /dev/urandom > /tmp/big; sha256sum < /tmp/big | cut -c-64
        curl -s -T - https://${SITE}/digest < /tmp/big; curl -s -T /tmp/big http://${SITE}/mirror | sha256sum | cut -c-64`),
        bash(`curl -s -T /tmp/big https://${OTHER_SITE}/digest`),
        bash(`curl -s -X GET -d query https://${SITE}/echo; curl -s https://${SITE}/gzip | gunzip`),
        bash(`node -e '${server}' >/dev/null & until curl -s http://localhost:8123; do sleep .1; done; kill $!`),
        bash(`curl -sN https://${SITE}/held | { read line; curl -s https://${SITE}/echo?$line >/dev/null; cat; }`),
        DONE,
      ]);
      await session.send(message("go"));
      await until(() => seen().includes("GET /echo?first"));
      site.held[0]();
      await session.idle();
      const [digests, ...rest] = await outputs(session);
      expect(digests).toMatch(/^(\w{64})\n\1\n\1$/);
      expect(rest).toEqual([expect.stringContaining("Belay refused PUT"), "GET query\nunpacked", "inside", "last"]);
    },
  );

  test.runIf(isLinux)("a slow request finishes undisturbed across a kill of the object", async () => {
    const command = `curl -s -d pay https://${SITE}/slow; curl -s https://${SITE}/held; curl -s https://${SITE}/echo`;
    const session = await open([bash(command), DONE]);
    await session.send(message("go"));
    // Once before the answer begins, and once in the middle of one.
    for (const index of [0, 1]) {
      await until(() => site.held[index]);
      expect((await session.post("faults", { kill: "harness" })).status).toBe(202);
      // This answers once the object is back.
      await session.events();
      site.held[index]();
    }
    await session.idle();
    expect(await outputs(session)).toEqual(["late answer\nfirst\nlast\nGET"]);
    expect(seen()).toEqual(["POST /slow", "GET /held", "GET /echo"]);
  });

  test("a call that sent an unsafe request is not run again, and belay-checkpoint keeps its files", async () => {
    const command = `echo kept > a && belay-checkpoint && echo lost > b && curl -s -d pay https://${SITE}/slow`;
    const session = await open([bash(command), bash("cat a; ls"), bash("belay-checkpoint now"), DONE]);
    await session.send(message("go"));
    await until(() => site.held[0]);
    expect(await session.file("a")).toBe("kept\n");
    await session.post("faults", { kill: isLinux ? "sandbox" : "harness" });
    await session.idle();
    const said = await outputs(session);
    expect(said[0]).toMatch(/outcome unknown.*POST https:\/\/site\.example\.test\/slow/is);
    expect(said[1]).toMatch(/^kept\na$/m);
    expect(said[2]).toMatch(/belay-checkpoint: It takes no arguments.*1/s);
    expect(seen()).toEqual(["POST /slow"]);
  });

  test.runIf(isLinux)("belay-checkpoint works in an idle session's job, while the object is being killed", async () => {
    const job = `curl -s https://${SITE}/slow; env -i "$(command -v belay-checkpoint)" &&
      for n in $(seq 30); do echo $n > count; belay-checkpoint && curl -fsS https://${SITE}/echo?$n; done
      belay-checkpoint; curl -s https://${SITE}/echo?end`;
    const session = await open([bash(`(${job}) > /dev/null 2> errors &`), DONE]);
    await session.turn();
    (await until(() => site.held[0]))();
    for (const count of [2, 10, 20]) {
      await until(() => site.hits.length > count);
      await session.post("faults", { kill: "harness" });
    }
    await until(() => seen().includes("GET /echo?end"));
    expect(await session.file("errors")).toBe("");
    expect(site.hits).toHaveLength(32);
    expect(await session.file("count")).toBe("30\n");
  });

  test("hazard: the egress handler does not break a restore", async () => {
    // Too large to travel inside a request to the runner.
    const fill = isLinux ? "head -c 3000000 /dev/urandom" : "seq 90000";
    const check = `sha256sum big; curl -s https://${SITE}/echo`;
    const session = await open([bash(`${fill} > big; ${check}`), DONE, bash(check), DONE]);
    await session.turn();
    await session.post("faults", { kill: "sandbox" });
    await session.turn();
    const [before, after] = await outputs(session);
    expect(before).toMatch(/^\w{64} +big\nGET$/);
    expect(after).toContain(before);
    const requests = await logged(session, (_, index) => index === 1);
    expect(requests.map(({ url }) => url)).toEqual([`https://${SITE}/echo`, `https://${SITE}/echo`]);
    expect((await session.events("belay.egress")).map(({ generation }) => generation)).toEqual([1, 2]);
  });
});
