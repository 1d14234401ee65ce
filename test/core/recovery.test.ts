import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, HANG, say } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { message, World } from "../world/world.ts";

const URL = "http://site.test/pay";
const RERUN = /sandbox was replaced.*was run again/s;
const KILLS = {
  sandbox: (host) => host.sandbox.destroy(),
  everything: (host) => host.sandbox.destroy().then(() => host.kill()),
};

/** Runs the commands in one turn, and kills at the first `report` in them. */
async function killAtReport(kill, ...commands: string[]) {
  const world = new World();
  const session = await world.open(commands.map(bash));
  world.onReport = (host) => {
    world.onReport = () => {};
    setTimeout(() => kill(host), 100);
  };
  await session.turn();
  return { world, session, results: await session.results() };
}

it("when the object dies in a call, the model gets the real result", async () => {
  const { world, results } = await killAtReport((host) => host.kill(), `post ${URL}; report now; sleep 500; echo real`);
  expect([results, world.sent]).toEqual([[expect.stringMatching(/^real\s*$/)], [`POST ${URL}`]]);
});

describe.each(Object.entries(KILLS))("when %s dies in a call", (_, kill) => {
  it("that left no trace, it runs again from the last checkpoint", async () => {
    const { session, results } = await killAtReport(
      kill,
      `append f a; post ${URL}`,
      `append f b; get ${URL}; report now; sleep 500`,
    );
    expect(results[1]).toMatch(RERUN);
    expect(results[1]).not.toContain("POST");
    expect(await session.file("f")).toBe("a\nb\n");
  });

  it("that follows one which only sent a request, it runs again", async () => {
    const { results } = await killAtReport(kill, "echo first", `post ${URL}`, "report now; sleep 500");
    expect(results[2]).toMatch(RERUN);
  });

  it("that sent an unsafe request, its outcome is unknown, and the model hears once", async () => {
    const { world, results } = await killAtReport(kill, `append f a; post ${URL}; report now; sleep 500`, "cat f");
    expect(results[0]).toMatch(/^Outcome unknown.*rolled back.*processes.*- POST http:\/\/site.test\/pay$/s);
    expect(results[1]).toBe("[No output]");
    expect(world.sent).toHaveLength(1);
  });

  it("that took a checkpoint, its outcome is unknown, and its requests from before that are listed too", async () => {
    const { session, results } = await killAtReport(
      kill,
      `post ${URL}; append f a; checkpoint; append f b; report now; sleep 500`,
    );
    expect(results[0]).toMatch(/^Outcome unknown.*partway.*POST/s);
    expect(await session.file("f")).toBe("a\n");
  });

  it("while another process sent an unsafe request, its outcome is unknown", async () => {
    const { results } = await killAtReport(kill, `& sleep 200; post ${URL}; report now`, "sleep 5000");
    expect(results[1]).toMatch(/^Outcome unknown.*POST/s);
  });

  it("that was interrupted, it does not run again", async () => {
    const interruptAndKill = (host) => {
      host.world.once("before runner.cancel", kill);
      return host.invoke("send", [{ type: "user.interrupt" }], {
        actor: { id: "admin", name: "BELAY_API_KEY", isAdmin: true },
        key: "k",
        fingerprint: "k",
        retries: 0,
      });
    };
    const { session, results } = await killAtReport(interruptAndKill, "append f a; report now; sleep 500");
    expect(results).toEqual([expect.stringMatching(/^Interrupted.*Outcome unknown/)]);
    expect(await session.events("belay.sandbox_started")).toHaveLength(1);
  });
});

it("tells the model why a request was refused, even if the program that sent it does not", async () => {
  const session = await new World().open([bash("post http://elsewhere.test/a"), bash("echo next")]);
  await session.turn();
  const [refused, next] = await session.results();
  expect(refused).toMatch(/POST http:\/\/elsewhere.test\/a: The host is not allowed/);
  expect(next).not.toContain("refused");
});

describe("a sandbox that dies", () => {
  it("under the same call each time is not tried a fourth time", async () => {
    const session = await new World().open([bash("die")]);
    await session.turn();
    expect(await session.results()).toEqual([expect.stringMatching(/^Outcome unknown.*each of 3 times/)]);
    expect(await session.events("belay.sandbox_started")).toHaveLength(3);
  });

  it("under one call of a reply stops the later ones too", async () => {
    const world = new World();
    const commands = [`post ${URL}; die`, `post ${URL}/publish`];
    const session = await world.open([calls(...commands.map((command) => ["bash", { command }]))]);
    await session.turn();
    expect([(await session.results())[1], world.sent]).toEqual([expect.stringMatching(/^Not run/), [`POST ${URL}`]]);
  });

  it("with nothing in flight is restored at its next use, and the model hears once what it sent", async () => {
    const world = new World();
    const session = await world.open([
      bash(`append f a & sleep 900; post ${URL}; die`),
      say("ok"),
      bash("cat f"),
      bash("cat f"),
    ]);
    await session.turn();
    await session.rest();
    await session.turn();
    expect((await session.results()).slice(1)).toEqual([
      expect.stringMatching(/^a\s+\[The sandbox was replaced.*processes.*POST/s),
      expect.stringMatching(/^a\s*$/),
    ]);
  });

  it("after many requests has the last ones listed, and the rest counted", async () => {
    const posts = Array.from({ length: LIMITS.listedRequests + 5 }, (_, index) => `post ${URL}/${index}`);
    const session = await new World().open([bash(`${posts.join(";")}; die`)]);
    await session.turn();
    const listed = (await session.results())[0].split("\n- ").slice(1);
    expect(listed).toEqual(["5 earlier requests", ...posts.slice(5).map((post) => post.replace("post", "POST"))]);
  });

  it("old handle reaches a new container: it can neither send nor commit", async () => {
    const session = await new World().open([bash(`post ${URL}; die`), bash("echo new")]);
    await session.turn();
    const request = { method: "GET", url: URL, safe: true, refusal: null };
    expect(await session.call("admitRequest", 1, request)).toContain("replaced");
    await expect(session.call("checkpoint", 1)).rejects.toMatchObject({ status: 409 });
    expect(await session.call("admitRequest", 2, request)).toBeNull();
  });
});

describe("the record of requests", () => {
  it("holds safe ones in batches, and refused ones, which are no reason not to run a call again", async () => {
    const gets = Array(LIMITS.requestBatch + 1).fill(`get ${URL}`);
    const world = new World();
    const session = await world.open([bash(`${gets.join(";")}; post http://other.test/`), bash("sleep 2000")]);
    await session.turn();
    const batches = (await session.events("belay.egress")).map(({ requests }) => requests);
    expect(batches.map(({ length }) => length)).toEqual([LIMITS.requestBatch, 2]);
    expect(batches[1][1]).toMatchObject({ method: "POST", refusal: expect.stringContaining("allowed_hosts") });
    expect(session.host.parts.log.state.sandbox.effects.count).toBe(0);
  });
});

describe("a process that outlives its call", () => {
  const job = bash("& sleep 10000; append f a; sleep 30000; append f b; sleep 9000000");

  it.each([
    ["the session is idle", say("ok")],
    ["the model thinks", HANG],
  ])("has its files saved every 30 s while %s", async (_, reply) => {
    const session = await new World().open([job, reply]);
    await session.send(message("go"));
    await finish(sleep(LIMITS.backgroundCheckpointMs + 1000));
    expect(await session.file("f")).toBe("a\n");
    session.host.kill();
    await finish(sleep(LIMITS.backgroundCheckpointMs));
    expect(await session.file("f")).toBe("a\nb\n");
  });

  it("has its files saved with a read that shows them, even if it has ended by then", async () => {
    const world = new World();
    const session = await world.open([
      bash("& sleep 50; append f a"),
      sleep(500).then(() => calls(["read", { file_path: "f" }])),
    ]);
    await session.turn();
    const [, { id }] = await session.events("agent.tool_result");
    expect(await session.file("f", id)).toBe("a\n");
  });

  it("keeps its changes across an upload", async () => {
    const session = await new World().open([job]);
    await session.turn();
    await finish(sleep(15_000));
    await session.call("upload", { path: "sent" }, new Response("hello").body);
    await session.rest();
    expect([await session.file("f"), await session.file("sent")]).toEqual(["a\nb\n", "hello"]);
  });
});

describe("when R2 is down", () => {
  const down = () => Promise.reject(new Error("R2 is down"));

  it("a short outage only delays the result", async () => {
    const world = new World();
    const session = await world.open([bash("append f a; fill big 100000; echo real")]);
    world.once("before bucket.put", down, 3);
    await session.turn();
    expect([await session.results(), await session.file("f")]).toEqual([[expect.stringMatching(/^real/)], "a\n"]);
  });

  it("a long one pauses the turn with the sandbox kept, and the files are saved once it is over", async () => {
    const world = new World();
    const session = await world.open([bash("append f a; fill big 100000; echo real"), bash("cat f")]);
    world.bucket.intercept = (operation) => operation === "put" && down();
    await session.turn("go", "retries_exhausted");
    expect(await session.results()).toEqual([expect.stringMatching(/could not be saved.*R2 is down/)]);
    await finish(sleep(3 * 3_600_000));
    expect(session.host.sandbox.isRunning).toBe(true);
    expect((await session.events("session.error")).at(-1).error.message).toMatch(/R2 is down.*sandbox is kept/);

    world.bucket.intercept = () => {};
    await session.rest();
    expect([session.host.sandbox.isRunning, await session.file("f")]).toEqual([false, "a\n"]);
  });

  it("not even a read shows what is unsaved, and in the end the sandbox is given up aloud", async () => {
    const world = new World();
    const session = await world.open([bash("append f secret; fill big 100000"), calls(["read", { file_path: "f" }])]);
    world.bucket.intercept = (operation) => operation === "put" && down();
    await session.turn("go", "retries_exhausted");
    await session.turn("look", "retries_exhausted");
    expect((await session.results())[1]).not.toContain("secret");
    await runUntil(() => !session.host.sandbox.isRunning);
    await finish(sleep(10));
    expect((await session.events("session.error")).at(-1).error.message).toContain("are lost");
  });
});

describe("a stored object that is damaged or missing", () => {
  const HARMS = {
    missing: (objects, key) => objects.delete(key),
    damaged: (objects, key) => (objects.get(key)[500] ^= 1),
  };

  it.each(Object.entries(HARMS))(
    "expired snapshot fails every tool: a %s one is named, and work goes on",
    async (word, harm) => {
      const world = new World();
      const steps = ["append f a; fill one 100000", "append f b; fill two 100000", "append f c"].map(bash);
      const session = await world.open([...steps, say("ok"), bash("append f blind"), bash("cat f")]);
      await session.turn();
      await session.rest();
      const { key } = session.host.parts.log.state.workspace.layers[1];
      harm(world.bucket.objects, key);

      await session.turn();
      const news = new RegExp(`${key} is ${word}.*went back to their state at 2030-.*Later changes are lost`);
      expect((await session.events("session.error")).at(-1).error.message).toMatch(news);
      expect((await session.results()).slice(3)).toEqual([
        expect.stringMatching(news),
        expect.stringMatching(/^a\s+\[/),
      ]);
    },
  );

  it("with nothing whole left, the workspace starts empty", async () => {
    const world = new World();
    const session = await world.open([
      bash("fill one 100000"),
      bash("append f a"),
      say("ok"),
      bash("echo"),
      bash("append f b"),
    ]);
    await session.turn();
    await session.rest();
    world.bucket.objects.clear();
    await session.turn();
    expect([(await session.results())[2], await session.file("f")]).toEqual([
      expect.stringContaining("all files are lost"),
      "b\n",
    ]);
  });

  it("costs nothing if a merge finds it while the sandbox still has the files", async () => {
    const world = new World();
    const appends = Array.from({ length: LIMITS.checkpointLayers }, (_, line) => bash(`append f ${line}`));
    const session = await world.open([bash("append kept yes; fill one 100000"), say("ok"), ...appends]);
    await session.turn();
    world.bucket.objects.clear();
    await session.turn();
    expect(await session.file("kept")).toBe("yes\n");
  });
});

it("an object that a kill orphaned is collected", async () => {
  const world = new World();
  const session = await world.open([]);
  world.once("after bucket.put", (host) => host.kill());
  const upload = session.call(
    "upload",
    { path: "f" },
    new Response(crypto.getRandomValues(new Uint8Array(65_536))).body,
  );
  await expect(upload).rejects.toThrow(Error);
  expect(world.bucket.objects.size).toBe(1);
  await session.rest();
  expect(world.bucket.objects.size).toBe(0);
});
