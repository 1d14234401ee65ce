import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, say } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { message, requestWith, textOf, toolsWith, World } from "../world/world.ts";
import { nextWorker, poll, resultFor, selfHosted } from "./rig.ts";

const wait = (ms: number) => finish(sleep(ms));
const statusOf = (request) => finish(request).catch(({ status }) => status);

/** A session that waits for its first reply's calls. */
async function waiting(script = [bash("deploy")], options = {}) {
  const world = new World();
  const session = await world.open(script, selfHosted(options));
  const [call] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
  return { world, session, call };
}

describe("a worker", () => {
  it("gets the call, and its result reaches the model with no sandbox started", async () => {
    const { world, session, call } = await waiting();
    expect(await session.call("retrieve")).toMatchObject({ belay_work: "queued", belay_status: { state: "running" } });
    const worker = await nextWorker(world, session);
    expect(await finish(worker.runnable())).toMatchObject([{ id: call, input: { command: "deploy" } }]);
    const [echo] = await finish(worker.send(resultFor(call, "42")));
    expect(await finish(worker.send(resultFor(call, "42")))).toEqual([echo]);
    await session.idle();
    const { messages, tools } = world.model.requests.at(-1);
    expect(textOf(messages.at(-1).results[0])).toBe("42");
    expect(tools.map(({ name }) => name)).toEqual(expect.not.arrayContaining(["job"]));
    expect(await session.events("belay.sandbox_started")).toEqual([]);
  });

  it("that dies leaves its call unknown, and nothing that it sends later counts", async () => {
    const { world, session, call } = await waiting([bash("deploy"), bash("check")]);
    const dead = await nextWorker(world, session);
    session.host.kill();
    await session.saw("agent.tool_result");
    expect(await session.results()).toEqual([expect.stringMatching(/^Outcome unknown: the worker was lost/)]);

    const next = await nextWorker(world, session);
    const [second, ...others] = await finish(next.runnable());
    expect([second.input.command, others]).toEqual(["check", []]);
    const { seq } = session.host.parts.log.state;
    expect(await finish(dead.beat())).toMatchObject({ lease_extended: false, state: "stopped" });
    for (const late of [() => dead.send(resultFor(call)), () => dead.send(resultFor(second.id)), () => dead.runnable()])
      expect(await statusOf(late())).toBe(401);
    expect(await statusOf(dead.stop())).toBe(409);
    await expect(session.send(resultFor(call))).rejects.toThrow(/this call was closed/);
    expect(session.host.parts.log.state.seq).toBe(seq);
  });

  it("that was lost with only the environment's key never shares an item with a later one", async () => {
    const { world, session } = await waiting(["a", "b", "c", "d"].map((command) => bash(command)));
    const lost = await nextWorker(world, session, { by: "key" });
    const connect = (worker) => statusOf(worker.admit("calls", { isStream: true }).then(() => 200));
    expect([await connect(lost), await connect(lost)]).toEqual([200, 200]);

    const withToken = await nextWorker(world, session);
    expect([await connect(lost), await statusOf(lost.runnable())]).toEqual([403, 403]);
    expect(await finish(withToken.runnable())).toMatchObject([{ input: { command: "b" } }]);
    await finish(withToken.stop());

    const withKey = await nextWorker(world, session, { by: "key" });
    expect([await connect(withKey), await connect(lost)]).toEqual([200, 403]);
    expect(await finish(withKey.runnable())).toMatchObject([{ input: { command: "c" } }]);
    await finish(withKey.stop());

    const late = await nextWorker(world, session, { beats: false });
    expect([await connect(lost), await statusOf(late.runnable())]).toEqual([200, 403]);
  });

  it("that was lost while it only listed events with the key is never shown another call", async () => {
    const { world, session } = await waiting([bash("a"), bash("b")]);
    const lost = await nextWorker(world, session, { by: "key" });
    expect(await finish(lost.runnable())).toHaveLength(1);
    const next = await nextWorker(world, session, { beats: false });
    for (const isStream of [true, false]) expect(await statusOf(lost.admit("calls", { isStream }))).toBe(403);
    expect(await finish(next.runnable())).toMatchObject([{ input: { command: "b" } }]);
  });

  it("with only the key may connect again, if the one before it left by itself", async () => {
    const { world, session } = await waiting([bash("a"), bash("b")]);
    await finish((await nextWorker(world, session, { by: "key" })).stop());
    const next = await nextWorker(world, session, { by: "key" });
    for (let streams = 0; streams < 2; streams++)
      expect(await finish(next.admit("calls", { isStream: true }))).toBe(next.workId);
  });

  it("is shown no call that would overtake one which Belay runs", async () => {
    const work = ["delegate", { agent: "a", message: "Build." }];
    const reply = calls(["bash", { command: "first" }], work, ["bash", { command: "deploy" }], work);
    const { world, session, call } = await waiting([reply], { roster: [{}] });
    const worker = await nextWorker(world, session);
    expect(await finish(worker.runnable())).toMatchObject([{ input: { command: "first" } }]);
    await finish(worker.send(resultFor(call)));
    await session.idle();
    const refused = expect.stringMatching(/^Not run: this call could have overtaken/);
    const { results } = world.model.requests.at(-1).messages.at(-1);
    expect(results.map(textOf)).toEqual(["ran", expect.stringContaining("From thread 1"), refused, refused]);
  });

  it("that never got past its acknowledgement leaves the call to the next, unless it read the calls", async () => {
    const { world, session, call } = await waiting();
    await nextWorker(world, session, { beats: false });
    const reader = await nextWorker(world, session, { beats: false });
    expect(await finish(reader.runnable())).toMatchObject([{ id: call }]);
    expect(textOf(await session.saw("agent.tool_result"))).toMatch(/^Outcome unknown/);
  });

  it("keeps its lease when a heartbeat's answer is lost, and a second worker cannot take it", async () => {
    const { world, session } = await waiting();
    const worker = await nextWorker(world, session, { beats: false });
    const { last_heartbeat: first } = await finish(worker.beat("NO_HEARTBEAT"));
    expect(await finish(worker.beat("NO_HEARTBEAT"))).toMatchObject({ isRefused: true });
    for (let lost = 0; lost < 3; lost++) {
      await wait(LIMITS.workLeaseMs - 1000);
      expect(await finish(worker.beat(first))).toMatchObject({ lease_extended: true, state: "active" });
    }
    expect(await session.results()).toEqual([]);
  });

  it("cannot answer a call that is denied or unapproved, and its death leaves the approval open", async () => {
    const agent = { tools: toolsWith("always_ask"), belay: { rules: [{ action: "deny", command: "rm" }] } };
    const script = [calls(["bash", { command: "rm x" }], ["bash", { command: "deploy" }])];
    const { world, session, call } = await waiting(script, { agent });
    const first = await nextWorker(world, session);
    expect(await finish(first.runnable())).toEqual([]);
    for (const { id } of await session.events("agent.tool_use"))
      expect(await statusOf(first.send(resultFor(id)))).toBe(400);
    await finish(first.stop());
    await session.rest();
    expect(await poll(world)).toBeUndefined();

    await session.send({ type: "user.tool_confirmation", tool_use_id: call, result: "allow" });
    expect(await finish((await nextWorker(world, session)).runnable())).toMatchObject([{ id: call }]);
  });

  it("sees a subagent's call on the session's stream, and the next sees it closed", async () => {
    const script = [calls(["delegate", { agent: "a", message: "Deploy." }]), bash("deploy")];
    const { world, session, call } = await waiting(script, { roster: [{}] });
    const first = await nextWorker(world, session);
    expect(await finish(first.runnable())).toMatchObject([{ id: call }]);
    await finish(first.stop());
    expect(await session.events("agent.tool_result")).toMatchObject([{ tool_use_id: call, is_error: true }]);
    await session.idle();
  });

  it("is let go when the session has been idle for long, and a message brings another", async () => {
    const world = new World();
    const session = await world.open([say("hi"), bash("deploy")], selfHosted());
    const worker = await nextWorker(world, session);
    await session.turn();
    while ((await finish(worker.beat())).lease_extended) await wait(30_000);
    await finish(worker.stop());
    await session.rest();
    await session.turn("more", "requires_action");
    expect(await finish((await nextWorker(world, session)).runnable())).toHaveLength(1);
  });
});

describe("a session that waits for a worker", () => {
  it("queues its work once D1 is back", async () => {
    const world = new World();
    const backAt = Date.now() + 600_000;
    world.at = (place) => {
      if (place === "before d1.batch" && Date.now() < backAt) throw new Error("D1 is down.");
    };
    const session = await world.open([bash("deploy")], selfHosted());
    await session.turn("go", "requires_action");
    expect(await poll(world)).toBeUndefined();
    expect(await finish((await nextWorker(world, session)).runnable())).toHaveLength(1);
  });

  it("says after an interrupt that the call may have run", async () => {
    const { session } = await waiting();
    await session.send({ type: "user.interrupt" });
    expect(await session.results()).toEqual([expect.stringMatching(/^Interrupted.*may have taken effect/)]);
  });

  it("sends its worker away at a stop, and keeps the next turn's call for the next worker", async () => {
    const { world, session } = await waiting([bash("first"), bash("second")]);
    const old = await nextWorker(world, session);
    await session.call("stop", requestWith());
    await session.send(message("again"));
    await session.idle("requires_action");
    expect(await statusOf(old.runnable())).toBe(403);
    expect(await finish(old.beat())).toMatchObject({ lease_extended: false, state: "stopping" });
    const next = await nextWorker(world, session);
    expect(await finish(next.runnable())).toMatchObject([{ input: { command: "second" } }]);
  });

  it("refuses a result after its archiving with a status that no worker retries", async () => {
    const { world, session, call } = await waiting();
    const worker = await nextWorker(world, session);
    await session.call("archive", requestWith());
    expect(await statusOf(worker.send(resultFor(call)))).toBe(403);
  });

  it.each([
    ["archive", [{ state: "stopped" }]],
    ["remove", []],
  ])("leaves no work after %s", async (method, rows) => {
    const { world, session } = await waiting();
    await session.call(method, requestWith());
    await runUntil(() => session.host.alarmAt === null);
    expect(world.d1.sqlite.prepare("SELECT state FROM work").all()).toEqual(rows);
  });
});

describe("what needs checkpoints or the gateway is refused by name", () => {
  it.each([
    [/a resource of type file/, { resources: [{ type: "file", file_id: "file_a", mount_path: "/a" }] }],
    [/rules\[0\]: a host rule/, { agent: { belay: { rules: [{ action: "deny", host: "a.test" }] } } }],
    [/a path rule that is tied/, { agent: { belay: { rules: [{ action: "deny", path: "src/keys" }] } } }],
    [/belay.allowed_hosts/, { settings: { allowed_hosts: ["a.test"] } }],
  ])("at creation: %s", async (name, options) => {
    await expect(new World().open([], selfHosted(options))).rejects.toThrow(name);
  });

  it("later", async () => {
    const { session, call } = await waiting();
    const outcome = { type: "user.define_outcome", description: "d", rubric: { type: "text", content: "r" } };
    for (const [name, method, ...args] of [
      [/A rewind/, "rewind", call, requestWith()],
      [/A fork/, "planFork", call],
      [/an export/, "exportSession"],
      [/a session's files/, "readFile", { path: "a" }],
      [/output files/, "listOutputs", { limit: 1 }],
      [/A preview/, "checkPreviews"],
      [/A warm start/, "warm", false],
      [/an outcome/, "send", [outcome], requestWith()],
      [/type file/, "addResource", { type: "file" }, requestWith()],
      [/a host rule/, "update", { belay: { rules: [{ action: "deny", host: "a.test" }] } }, requestWith()],
    ]) {
      const { status, message: text } = await session.call(method, ...args).catch((error) => error);
      expect([status, text]).toEqual([400, expect.stringMatching(name)]);
      expect(text).toContain("self_hosted");
    }
  });
});
