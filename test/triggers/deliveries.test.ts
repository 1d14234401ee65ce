import { describe, expect, it, vi } from "vitest";
import { createKey, revokeKey } from "../../src/features/keys/keys.ts";
import { pauseRunsOf } from "../../src/features/runs/object.ts";
import { stopTriggers } from "../../src/features/triggers/rows.ts";
import { RetryLater } from "../../src/features/triggers/source.ts";
import { webhook } from "../../src/features/triggers/sources/webhook.ts";
import { LIMITS } from "../../src/limits.ts";
import { archiveResource } from "../../src/store/resources.ts";
import { HOUR, MINUTE, Schedules } from "../schedules/rig.ts";
import { bash, calls, fail, HANG, say } from "../world/model.ts";
import { finish, sleep } from "../world/time.ts";
import { budgetOf, message, requestWith, textOf, toolsWith } from "../world/world.ts";
import { quoteIn, Triggers } from "./rig.ts";

const DAY = 24 * HOUR;

async function setUp(params = {}, script = []) {
  const rig = new Schedules();
  const triggers = new Triggers(rig);
  rig.world.model.script = script;
  return { rig, triggers, trigger: await triggers.create(params) };
}

const heardBy = async (session) => (await session.events("user.message")).map(quoteIn);
const said = ({ posts }: Triggers) => posts.map(({ type, text, tool }) => `${type}: ${text ?? tool}`);

it("gives each thread a session, and each delivery one message, in order", async () => {
  const { rig, trigger } = await setUp();
  for (const [thread, text] of ["a1", "b1", "a2", "a1", "a3"].map((id) => [id[0], id])) trigger.say(thread, text);
  trigger.say(null, "alone");
  await trigger.rest();
  expect(trigger.statuses()).toEqual(Array(5).fill("delivered"));
  expect(rig.sessionIds()).toHaveLength(3);
  expect(await heardBy(trigger.session(0))).toEqual(["a1", "a2", "a3"]);
  const session = await trigger.session(0).call("retrieve");
  expect(session).toMatchObject({ deployment_id: trigger.id, budget: budgetOf(100 * LIMITS.defaultRunUsd) });
  expect(textOf((await trigger.session(0).events("user.message"))[0])).toMatch(/^Answer\.\n\n/);
});

it("steers a session that is working, and posts both answers", async () => {
  const { rig, triggers, trigger } = await setUp();
  rig.world.model.script = [sleep(MINUTE).then(() => say("first")), say("second")];
  trigger.say("a", "one");
  await rig.wait(10_000);
  trigger.say("a", "two");
  await rig.wait(10_000);
  expect([trigger.statuses(), triggers.posts]).toEqual([["delivered", "delivered"], []]);
  await trigger.rest();
  expect(said(triggers)).toEqual(["answer: first", "answer: second"]);
  expect(triggers.posts[0]).toMatchObject({ to: "a", link: `https://belay.test/#/sessions/${trigger.session(0).id}` });
});

it("knows a redelivery for days, then forgets all and sets no alarm", async () => {
  const { rig, trigger } = await setUp();
  const { id } = trigger.say("a", "one");
  for (let day = 0; day < 6; day++) await rig.wait(DAY);
  expect(trigger.say("a", "one").id).toBe(id);
  for (let day = 0; day < 87; day++) await rig.wait(DAY);
  expect([trigger.deliveries(), trigger.host.alarmAt]).toEqual([[], null]);
});

it("makes one message and one post, wherever a kill falls", async () => {
  for (let killAt = 0, wasKilled = true; wasKilled; killAt++) {
    const { rig, triggers, trigger } = await setUp();
    let places = 0;
    rig.at = (_, kill) => places++ === killAt && kill();
    trigger.say("a", "one");
    await trigger.rest();
    wasKilled = places > killAt;
    expect([trigger.statuses(), rig.sessionIds().length, said(triggers)]).toEqual([["delivered"], 1, ["answer: done"]]);
    expect(await heardBy(trigger.session(0))).toEqual(["one"]);
  }
});

describe("a handover whose answer was lost", () => {
  async function cutOff(outageMs: number) {
    const parts = await setUp();
    let isDown = false;
    parts.rig.at = (place) => {
      isDown ||= place === "after takeDelivery";
      if (isDown) throw new Error("The service is down.");
    };
    parts.trigger.say("a", "one");
    await parts.rig.wait(outageMs);
    return parts;
  }

  it("is not repeated after an outage that outlasts every receipt", async () => {
    const { rig, trigger } = await cutOff(2 * DAY);
    rig.at = () => {};
    await trigger.rest();
    expect([trigger.statuses(), await heardBy(trigger.session(0))]).toEqual([["delivered"], ["one"]]);
  });

  it("does not go to a second session if the first is deleted", async () => {
    const { rig, trigger } = await cutOff(HOUR);
    await trigger.session(0).call("remove");
    rig.at = () => {};
    await trigger.rest();
    expect([trigger.statuses(), rig.sessionIds()]).toEqual([["cancelled"], []]);
  });
});

describe("a thread whose session", () => {
  it.each([
    ["archive", [requestWith()]],
    ["remove", []],
  ])("has met with %s gets a new one, but not for a follow-up", async (method, args) => {
    const { trigger } = await setUp();
    trigger.say("a", "one");
    await trigger.rest();
    await trigger.session(0).call(method, ...args);
    trigger.say("a", "two", { kind: "follow_up" });
    trigger.say("a", "three");
    await trigger.rest();
    expect(trigger.statuses()).toEqual(["delivered", "ignored", "delivered"]);
    expect(await heardBy(trigger.session(2))).toEqual(["three"]);
  });

  it("has failed is told so, and goes on with the next delivery", async () => {
    const { triggers, trigger } = await setUp({}, [fail({ retryable: false, message: "No such model." })]);
    for (const text of ["one", "two"]) await (trigger.say("a", text), trigger.rest());
    expect(said(triggers)).toEqual(["failure: No such model.", "answer: done"]);
    expect(trigger.session(1).id).toBe(trigger.session(0).id);
  });

  it("is at its budget gets no other, holds up no thread, and goes on when that is raised", async () => {
    const { rig, triggers, trigger } = await setUp({ budget: budgetOf(1) });
    trigger.say("a", "one");
    await trigger.rest();
    trigger.say("a", "two");
    trigger.say("b", "three");
    await rig.wait(MINUTE);
    expect(trigger.statuses()).toEqual(["delivered", "waiting", "delivered"]);
    expect(trigger.deliveries()[1].reason).toContain("budget");
    expect(triggers.posts.map(({ type, to }) => `${type} ${to}`)).toEqual(["limit a", "limit b"]);
    await trigger.session(0).update({ budget: budgetOf(500) });
    await rig.wait(MINUTE);
    expect(await heardBy(trigger.session(0))).toEqual(["one", "two"]);
  });

  it("stays at its budget is told when a delivery has waited too long", async () => {
    const { rig, triggers, trigger } = await setUp({ budget: budgetOf(1) });
    trigger.say("a", "one");
    await trigger.rest();
    trigger.say("a", "two");
    await rig.wait(DAY);
    await trigger.rest();
    expect(trigger.statuses()).toEqual(["delivered", "failed"]);
    expect(said(triggers).at(-1)).toMatch(/^failure: It waited too long.*budget/);
  });

  it("has a full queue keeps the rest, up to a bound, until a stop cancels them", async () => {
    using _ = vi.spyOn(LIMITS, "queuedMessages", "get").mockReturnValue(20);
    const { rig, trigger } = await setUp({}, [HANG]);
    trigger.say("a", "first");
    await rig.wait(MINUTE);
    for (let count = 0; count < LIMITS.queuedMessages + LIMITS.threadDeliveries; count++) {
      trigger.say("a", `${count}`);
      await rig.wait(10);
    }
    expect(() => trigger.say("a", "more")).toThrow("deliveries of this thread are waiting");
    await trigger.session(0).call("stop", requestWith());
    await trigger.rest();
    expect(trigger.statuses().filter((status) => status === "cancelled")).toHaveLength(LIMITS.threadDeliveries);
    trigger.say("a", "later");
    await trigger.rest();
    expect(trigger.deliveries().at(-1)).toMatchObject({ status: "delivered", session_id: trigger.session(0).id });
  });

  it("never answers holds up no other", async () => {
    const { rig, trigger } = await setUp();
    trigger.say("a", "one");
    await trigger.rest();
    trigger.session(0).host.invoke = () => HANG;
    trigger.say("a", "two");
    trigger.say("b", "three");
    await rig.wait(2 * MINUTE);
    expect(trigger.statuses()).toEqual(["delivered", "waiting", "delivered"]);
    expect(trigger.deliveries()[1].reason).toContain("Reaching the session");
    vi.setSystemTime(Date.now() + LIMITS.deliveryWaitMs);
    await rig.wait(10 * MINUTE);
    expect(trigger.deliveries()[1]).toMatchObject({
      status: "failed",
      reason: expect.stringMatching(/long\. Reaching/),
    });
  });
});

describe("a stop of all sessions", () => {
  const statusOf = async (rig, id: string) => (await rig.world.session(id).call("retrieve")).status;
  /** As the fleet's sweep does it, which spares a session that began to work after `asOf`. */
  async function stop(rig, trigger, asOf: number) {
    await finish(stopTriggers(rig.store, {}, asOf));
    await trigger.host.wakeFor("stop", 0);
    await rig.wait(MINUTE);
  }

  it.each([
    ["while the delivery is being admitted", 0],
    ["only after the handover", MINUTE],
  ])("ends the work of an earlier delivery, if the trigger hears of it %s", async (_, lagMs) => {
    const { rig, triggers, trigger } = await setUp({}, () => HANG);
    triggers.web = (request) => sleep(5000).then(() => triggers.chat(request));
    trigger.say("a", "one", { ask: "https://chat.example.com/members" });
    await rig.wait(1000);
    const asOf = Date.now();
    await rig.wait(lagMs);
    await stop(rig, trigger, asOf);
    expect(await statusOf(rig, trigger.session(0).id)).toBe("idle");

    await trigger.session(0).send(message("Go on."));
    trigger.say("b", "later");
    await stop(rig, trigger, asOf);
    expect(await Promise.all(rig.sessionIds().map((id) => statusOf(rig, id)))).toEqual(["running", "running"]);
  });
});

it("fetches what its sender failed to deliver, once, through failures, and under an earlier stop", async () => {
  const rig = new Schedules();
  const failed = [];
  const miss = (text: string) =>
    failed.push({
      sentAt: Date.now(),
      arrival: { kind: "message", outsideId: text, thread: "a", data: text, summary: "" },
    });
  let isDown = true;
  const source = {
    ...webhook,
    async *missed(since: number) {
      if (isDown) throw new Error("The sender is down.");
      yield* failed.filter(({ sentAt }) => sentAt >= since);
    },
  };
  const trigger = await new Triggers(rig, [source]).create({ source: { type: "webhook" } });
  await trigger.host.wakeFor("connect", 0);
  miss("before the stop");
  await finish(stopTriggers(rig.store, {}, Date.now()));
  await rig.wait(HOUR);
  miss("one");
  await rig.wait(HOUR);
  isDown = false;
  miss("two");
  trigger.host.kill();
  await rig.wait(HOUR);
  expect(trigger.statuses()).toEqual(["cancelled", "delivered", "delivered"]);
  expect(await heardBy(trigger.session(1))).toEqual(["one", "two"]);

  await trigger.ask("archive");
  miss("late");
  await rig.wait(HOUR);
  expect(trigger.deliveries()).toHaveLength(3);
});

describe("a flood of threads", () => {
  it("takes turns within max_working_sessions", async () => {
    const { rig, trigger } = await setUp({ max_working_sessions: 2 });
    let [working, most] = [0, 0];
    rig.world.model.script = async () => {
      most = Math.max(most, ++working);
      await sleep(10_000);
      return (working--, say("done"));
    };
    for (let count = 0; count < 8; count++) trigger.say(null, `${count}`);
    await rig.wait(MINUTE);
    expect([most, trigger.statuses()]).toEqual([2, Array(8).fill("delivered")]);
  });

  it("does not wait behind a session that has only left a server", async () => {
    const serve = calls(["bash", { command: `sleep ${HOUR}`, background: true }]);
    const { rig, trigger } = await setUp({ max_working_sessions: 1 }, [serve]);
    for (const text of ["a", "b"]) trigger.say(text, text);
    await rig.wait(MINUTE);
    expect(trigger.statuses()).toEqual(["delivered", "waiting"]);
    const { log } = trigger.session(0).host.parts;
    log.append([{ type: "job.serving", job: log.state.tasks[0].id }]);
    await rig.wait(1000);
    expect(trigger.statuses()).toEqual(["delivered", "delivered"]);
  });

  it("starts only max_daily_sessions a day, while the threads that have one go on", async () => {
    const { rig, triggers, trigger } = await setUp({ max_daily_sessions: 2 });
    for (const text of ["a1", "b1", "c1", "a2"]) trigger.say(text[0], text);
    await rig.wait(23 * HOUR);
    expect(trigger.statuses()).toEqual(["delivered", "delivered", "waiting", "delivered"]);
    expect(triggers.posts.filter(({ to }) => to === "c").map(({ type }) => type)).toEqual(["limit"]);
    await rig.wait(2 * HOUR);
    expect(rig.sessionIds()).toHaveLength(3);
  });

  it("is refused past a bound, and what is ignored crowds out nothing", async () => {
    const { trigger } = await setUp();
    for (let count = 0; count < LIMITS.waitingDeliveries; count++) trigger.say(null, `${count}`);
    expect(() => trigger.say(null, "more")).toThrow("deliveries are waiting");
    for (let count = 0; count < LIMITS.ignoredDeliveries + 5; count++)
      trigger.receive({ kind: "ignored", outsideId: `other ${count}`, reason: "Not for us." });
    expect(trigger.deliveries()).toHaveLength(LIMITS.waitingDeliveries + LIMITS.ignoredDeliveries);
  });

  it.each([
    ["a pause", "ignored", ({ trigger }) => trigger.ask("pause")],
    ["archiving", "cancelled", ({ trigger }) => trigger.ask("archive")],
    ["a stop of all sessions", "cancelled", ({ rig }) => finish(stopTriggers(rig.store, {}, Date.now()))],
  ])("is ended by %s", async (_, status, end) => {
    const { rig, trigger } = await setUp({ max_working_sessions: 1 }, [HANG]);
    for (const text of ["a", "b", "c"]) trigger.say(text, text);
    await rig.wait(MINUTE);
    await end({ rig, trigger });
    await trigger.session(0).call("stop", requestWith());
    await rig.wait(MINUTE);
    expect([trigger.statuses(), rig.sessionIds().length]).toEqual([["delivered", status, status], 1]);
  });
});

describe("a trigger pauses itself, and keeps its deliveries,", () => {
  it.each([true, false])("when its key is revoked (told: %s)", async (isTold) => {
    const { rig, triggers } = await setUp();
    const { id } = await createKey(rig.store, { name: "ci", scopes: ["admin"] }, requestWith());
    const trigger = await triggers.create({}, { ...requestWith(), actor: { id, name: "ci", isAdmin: true } });
    await revokeKey(rig.store, id, requestWith());
    if (isTold) await finish(pauseRunsOf(rig.ports, id));
    expect((await trigger.get()).status).toBe(isTold ? "paused" : "active");
    trigger.say("a", "one");
    await rig.wait(MINUTE);
    expect(trigger.deliveries()).toMatchObject([{ status: "waiting", reason: expect.stringContaining("was revoked") }]);
    await trigger.ask("unpause");
    await rig.wait(1000);
    expect(trigger.session(0).host.storedLog.state.config.keyId).toBe("admin");
  });

  it("when its agent is archived", async () => {
    const { rig, trigger } = await setUp();
    await archiveResource(rig.store, "agent", (await trigger.get()).agent.id, requestWith());
    trigger.say("a", "one");
    await rig.wait(MINUTE);
    expect([trigger.statuses(), (await trigger.get()).status]).toEqual([["waiting"], "paused"]);
    await trigger.ask("update", { agent: (await rig.params()).agent });
    await trigger.ask("unpause");
    await rig.wait(1000);
    expect(trigger.statuses()).toEqual(["delivered"]);
  });
});

it("erases what it holds when its namespace is deleted", async () => {
  const { rig, trigger } = await setUp();
  trigger.say("a", "one");
  await trigger.rest();
  rig.world.d1.sqlite.exec("UPDATE namespaces SET deleted = 1");
  await trigger.host.wakeFor("erase", 0);
  await rig.wait(1000);
  expect([trigger.deliveries(), trigger.host.alarmAt]).toEqual([[], null]);
});

describe("a source", () => {
  it("is asked again while it is down, and the thread keeps its order", async () => {
    const { rig, triggers, trigger } = await setUp();
    const upAt = Date.now() + HOUR;
    triggers.web = (request) => (Date.now() < upAt ? new Response(null, { status: 503 }) : triggers.chat(request));
    trigger.say("a", "one", { ask: "https://chat.example.com/members" });
    trigger.say("a", "two");
    await rig.wait(MINUTE);
    expect(trigger.deliveries()[0].reason).toContain("The chat is down.");
    await trigger.rest();
    expect(await heardBy(trigger.session(0))).toEqual(["one", "two"]);
  });

  it("that asks for a pause gets all of it, whatever arrives meanwhile", async () => {
    const { rig, triggers, trigger } = await setUp();
    const times = [];
    triggers.web = (request) => {
      if (times.push(Date.now()) === 1) throw new RetryLater("Slow down.", 2 * HOUR);
      return triggers.chat(request);
    };
    trigger.say("a", "one", { ask: "https://chat.example.com/members" });
    await rig.wait(MINUTE);
    trigger.say("a", "two");
    await trigger.rest();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2 * HOUR);
    expect(await heardBy(trigger.session(0))).toEqual(["one", "two"]);
  });

  it("can ignore a delivery, move one, and add to a session", async () => {
    const { rig, trigger } = await setUp();
    const rules = [{ action: "deny", host: "example.com" }];
    const { file_id } = rig.world.files.resource("", "hello");
    trigger.say("a", "stranger", { admission: { type: "ignored", reason: "No access." } });
    trigger.say("a", "one", { admission: { session: { title: "Fix\nit", rules } } });
    await trigger.rest();
    trigger.say("b", "two", {
      kind: "follow_up",
      movesTo: "a",
      admission: { files: [{ file_id, mount_path: "a.txt" }] },
    });
    await trigger.rest();
    expect(trigger.deliveries().map(({ reason, thread }) => reason ?? thread)).toEqual(["No access.", "a", "a"]);
    const session = await trigger.session(2).call("retrieve");
    expect(session).toMatchObject({ title: "Fix it", belay: { rules }, resources: [{ file_id }] });
    expect(textOf((await trigger.session(2).events("user.message"))[1])).toContain(session.resources[0].mount_path);
  });

  it("whose file is missing fails that delivery, and a follow-up starts no session in its place", async () => {
    const { rig, trigger } = await setUp();
    trigger.say("a", "one", { admission: { files: [{ file_id: "file_gone", mount_path: "a.txt" }] } });
    trigger.say("a", "two", { kind: "follow_up" });
    await trigger.rest();
    expect([trigger.statuses(), rig.sessionIds()]).toEqual([["failed", "ignored"], []]);
  });

  it("is asked for an approval once, and the record names who answered", async () => {
    const { triggers, trigger } = await setUp({ agent: { tools: toolsWith("always_ask") } }, [bash("echo hi")]);
    for (const text of ["one", "two"]) await (trigger.say("a", text), trigger.rest());
    const by = { id: "chat:U1", name: "U1" };
    const decision = { type: "approval", call: triggers.posts[0].call, message: null, by };
    trigger.say("a", "yes", { kind: "approval", admission: { ...decision, allowed: true } });
    trigger.say("a", "no", { kind: "approval", admission: { ...decision, allowed: false } });
    await trigger.rest();
    expect(trigger.statuses()).toEqual(["delivered", "delivered", "delivered", "ignored"]);
    expect(said(triggers)).toEqual(["approval: bash", "answer: done"]);
    expect(JSON.stringify(await trigger.session(0).events("user.tool_confirmation"))).toContain(JSON.stringify(by));
  });
});

describe("a reply", () => {
  it("that lands after a kill is not posted twice", async () => {
    const { rig, triggers, trigger } = await setUp();
    triggers.web = async (request) => {
      if (request.method === "POST") await (trigger.host.kill(), sleep(LIMITS.foreignAnswerMs - 1000));
      return triggers.chat(request);
    };
    trigger.say("a", "one");
    await rig.wait(HOUR);
    expect([said(triggers), trigger.host.isAtRest]).toEqual([["answer: done"], true]);
  });

  it("waits as long as it is told to", async () => {
    const { rig, triggers, trigger } = await setUp();
    const times = [];
    triggers.web = (request) => {
      if (times.push(Date.now()) === 1) throw new RetryLater("Slow down.", 2 * HOUR);
      return triggers.chat(request);
    };
    trigger.say("a", "one");
    await rig.wait(MINUTE);
    trigger.say("a", "two");
    await trigger.rest();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2 * HOUR);
    expect([triggers.posts.length, trigger.deliveries()[0].reply_error]).toEqual([2, null]);
  });

  it("that cannot be posted is given up after a day, on record", async () => {
    const { triggers, trigger } = await setUp();
    triggers.web = ({ method }) => (method === "POST" ? new Response(null, { status: 503 }) : Response.json([]));
    trigger.say("a", "one");
    await trigger.rest();
    expect(trigger.deliveries()).toMatchObject([{ status: "delivered", reply_error: "The chat is down." }]);
  });
});
