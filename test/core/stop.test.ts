import { describe, expect, it } from "vitest";
import { StepFailed } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, say, USAGE } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { budgetOf, message, requestWith, toolsWith, World } from "../world/world.ts";

const HOUR = 3_600_000;
const POSTS = `append f begun; ${"sleep 1000; post http://site.test/spend; ".repeat(100)}`;
const JOB = calls(["bash", { command: POSTS, background: true }]);
const COSTLY = { ...bash("echo"), usage: { ...USAGE, output: 1_000_000 } };
const SLEEP = calls(["sleep", { seconds: 600 }]);
const failure = (retryable: boolean) => ({
  type: "failure",
  kind: "overloaded",
  message: "too busy",
  retryable,
  retryAfterMs: 30_000,
});
const BY = { id: "admin", name: "BELAY_API_KEY" };

const statusOf = async (session) => (await session.call("retrieve")).belay_status;
const stop = (session) => session.call("stop", requestWith());
const notes = async (session) => (await session.events("belay.note")).map(({ text }) => text).join("\n");
const activity = (world) => [world.sent.length, world.model.requests.length];

/** Opens a session, sends it a message, and lets five seconds pass. */
async function underway(script, options = {}) {
  const world = new World();
  const session = await world.open(script, options);
  await session.send(message("go"));
  await finish(sleep(5000));
  return { world, session };
}

async function expectStill(world, session) {
  const before = activity(world);
  await finish(sleep(HOUR));
  expect([activity(world), session.host.sandbox.isRunning, world.errors]).toEqual([before, false, []]);
}

describe("a session's state", () => {
  it.each([
    ["idle", [say("done")], {}, null, 0],
    ["running", [bash("sleep 60000")], {}, null, 0],
    ["running", [JOB], {}, null, 1],
    ["retrying", [failure(true)], {}, "model_overloaded_error", 0],
    ["sleeping", [SLEEP], {}, null, 0],
    ["needs_input", [calls(["ask", {}])], {}, null, 0],
    ["needs_input", [bash("echo")], { agent: { tools: toolsWith("always_ask") } }, null, 0],
    ["paused", [COSTLY], { budget: budgetOf(1000) }, "limit_reached", 0],
    ["paused", [bash("echo")], { settings: { limits: { max_steps: 1 } } }, "tool_use_limit_reached_error", 0],
    ["failed", [failure(false)], {}, "model_overloaded_error", 0],
    ["failed", [JOB, failure(false)], {}, "model_overloaded_error", 1],
    ["failed", [{ ...say("no"), stop: "refusal" }], {}, "refusal", 0],
  ])("is %s (case %#), in the list too", async (state, script, options, error, running_jobs) => {
    const { world, session } = await underway(script, options);
    const expected = { state, running_jobs, error: error && { type: error, message: expect.stringMatching(/\w/) } };
    expect(await statusOf(session)).toEqual(expected);
    expect(world.index.get(session.id).belay_status).toEqual(expected);
  });

  it("is no longer failed after a turn that works, in a fork, or after a retry that is interrupted", async () => {
    const { session } = await underway([failure(false), say("done"), failure(true)]);
    const fork = await session.fork((await session.events()).at(-1).id);
    const healthy = { state: "idle", error: null, running_jobs: 0 };
    await session.turn();
    expect([await statusOf(session), await statusOf(fork)]).toEqual([healthy, healthy]);
    await session.send(message("again"));
    await runUntil(() => session.host.seen.at(-1).type === "session.status_rescheduled", "the retry");
    await session.send({ type: "user.interrupt" });
    expect(await statusOf(session)).toEqual(healthy);
  });

  it("does not count a subagent's failure, which its parent is told of", async () => {
    const { session } = await underway([calls(["delegate", { message: "go" }]), failure(false)], { roster: [{}] });
    expect(await statusOf(session)).toMatchObject({ state: "idle", error: null });
  });
});

describe("a stop", () => {
  const WORK = [
    ["a call", [bash(POSTS)], {}],
    ["a job", [JOB], {}],
    ["a process left in the background", [bash(`echo & ${POSTS}`)], {}],
    ["a job beside a sleep", [JOB, SLEEP], {}],
    ["a job beside a retry", [JOB, failure(true)], {}],
    ["a job beside a call for the client", [JOB, calls(["ask", {}])], {}],
    ["a subagent's call", [calls(["delegate", { message: "go" }]), bash(POSTS)], { roster: [{}] }],
  ] as const;

  it.each(WORK)("ends %s at once and for good, and keeps the files", async (_, script, options) => {
    const { world, session } = await underway([...script], options);
    expect(world.sent.length).toBeGreaterThan(0);
    await stop(session);
    await expectStill(world, session);
    expect(await statusOf(session)).toEqual({ state: "idle", error: null, running_jobs: 0 });
    expect(await session.events("belay.stopped")).toMatchObject([{ stopped_by: BY }]);
    expect(await session.events("belay.sandbox_stopped")).toMatchObject([{ reason: "stopped" }]);
    expect(await session.file("f")).toBe("begun\n");
  });

  it.each(WORK)("of %s finishes through a kill at any place", async (_, script, options) => {
    for (let place = 0, wasKilled = true; wasKilled; place++) {
      const { world, session } = await underway([...script], options);
      await stop(session);
      let passed = 0;
      wasKilled = false;
      world.at = (_place, host) => passed++ === place && ((wasKilled = true), host.kill());
      await expectStill(world, session);
      world.at = () => {};
      expect((await statusOf(session)).state, `after a kill at place ${place}`).toBe("idle");
    }
  });

  it("drops the messages that wait, and a new one starts the session again in a new sandbox", async () => {
    const { world, session } = await underway([JOB, bash("sleep 60000"), bash("echo")]);
    await session.send(message("dropped"));
    await stop(session);
    await session.turn("read");
    expect(JSON.stringify(world.model.requests.at(-1).messages)).toMatch(/^(?!.*dropped).*"read"/);
    expect(await session.events("belay.sandbox_started")).toHaveLength(2);
    expect(await notes(session)).toMatch(/job_\w+.* was stopped when the user stopped the session/);
  });

  it("keeps a paused session from going on when its budget is raised", async () => {
    const { world, session } = await underway([COSTLY], { budget: budgetOf(1000) });
    await stop(session);
    await session.update({ budget: null });
    await expectStill(world, session);
    expect(world.model.requests).toHaveLength(1);
    expect(session.host.parts.log.state.threads[0].steps).toBe(0);
    await session.turn();
  });

  it("ends the processes even if the files cannot be saved", async () => {
    const { world, session } = await underway([JOB]);
    const full = () => Promise.reject(new StepFailed("It is too large.", { retryable: false }));
    world.once("before runner.pack", full, Infinity);
    await stop(session);
    const before = activity(world);
    await finish(sleep(10 * 60_000));
    expect([activity(world), (await statusOf(session)).running_jobs]).toEqual([before, 0]);
    const request = { method: "GET", url: "http://site.test/", safe: true, refusal: null };
    expect(await session.call("admitRequest", 1, request)).toBe("The session has been stopped.");
  });

  it.each([
    ["stopped", ["shutDown"]],
    ["lost", ["shutDown", "pack"]],
  ])("ends a sandbox as %s if its runner fails at %j", async (reason, operations) => {
    const { world, session } = await underway([JOB]);
    const fail = () => Promise.reject(new StepFailed("A request to the sandbox failed.", { retryable: true }));
    for (const operation of operations) world.once(`before runner.${operation}`, fail, Infinity);
    await stop(session);
    await finish(sleep(60_000));
    expect(await session.events("belay.sandbox_stopped")).toMatchObject([{ reason }]);
    expect(await statusOf(session)).toEqual({ state: "idle", error: null, running_jobs: 0 });
    await expectStill(world, session);
  });

  it("writes nothing to a session that has nothing to stop", async () => {
    const { session } = await underway([failure(false)]);
    const { seq } = session.host.parts.log.state;
    expect((await stop(session)).belay_status.state).toBe("failed");
    expect(session.host.parts.log.state.seq).toBe(seq);
  });

  it("of many sessions spares work that began after it was asked for, however late or often it arrives", async () => {
    const earlier = (await underway([])).session;
    const asOf = Date.now();
    const { world } = earlier.host;
    await finish(sleep(1));
    world.model.script = [SLEEP];
    await earlier.send(message("after the stop"));
    await earlier.call("stopAsOf", BY, asOf);
    expect(await earlier.events("belay.stopped")).toEqual([]);

    const { session } = await underway([JOB, SLEEP, SLEEP]);
    const askedAt = Date.now();
    await session.call("stopAsOf", BY, askedAt);
    await session.send(message("at once"));
    await session.call("stopAsOf", BY, askedAt);
    await finish(sleep(5000));
    expect([(await statusOf(session)).state, (await session.events("belay.stopped")).length]).toEqual(["sleeping", 1]);
  });
});

describe("a stop of many sessions that arrives late", () => {
  it("spares a later turn in the same sandbox, and ends only the older job", async () => {
    const later = calls(["bash", { command: "sleep 600000", background: true }]);
    const { session } = await underway([JOB, say("started"), later, SLEEP]);
    const asOf = Date.now();
    await finish(sleep(1000));
    await session.send(message("after the stop"));
    await finish(sleep(5000));
    await session.call("stopAsOf", BY, asOf);
    await finish(sleep(5000));
    const [older] = await session.events("belay.job_started");
    expect(await session.events("belay.job_ended")).toMatchObject([{ job_id: older.job_id }]);
    expect([await session.events("belay.stopped"), (await statusOf(session)).running_jobs]).toEqual([[], 1]);
  });

  it("ends the earlier turn, though a message has steered it since", async () => {
    const { session } = await underway([JOB, SLEEP, SLEEP]);
    const asOf = Date.now();
    await finish(sleep(1000));
    await session.send(message("and also"));
    await finish(sleep(1000));
    await session.call("stopAsOf", BY, asOf);
    expect(await session.events("belay.stopped")).toHaveLength(1);
  });
});

describe("a stop of one job", () => {
  const jobIds = async (session) => (await session.events("belay.job_started")).map(({ job_id }) => job_id);

  it("leaves the others running, starts no turn, and is told to the model with its next message", async () => {
    const { world, session } = await underway([JOB, calls(["bash", { command: "sleep 600000", background: true }])]);
    const [spender] = await jobIds(session);
    await session.call("stopJob", spender, requestWith());
    session.host.kill();
    await session.saw("belay.job_ended");
    const before = activity(world);
    await finish(sleep(60_000));
    expect([activity(world), await statusOf(session)]).toEqual([
      before,
      { state: "running", error: null, running_jobs: 1 },
    ]);
    await expect(session.call("stopJob", spender, requestWith())).rejects.toMatchObject({ status: 404 });
    await session.turn();
    expect(await notes(session)).toContain("was stopped from outside");
  });

  it("ends a sandbox whose runner will not kill it", async () => {
    const { world, session } = await underway([calls(["bash", { command: `sleep ${HOUR}`, background: true }])]);
    const attach = session.host.sandbox.attach.bind(session.host.sandbox);
    session.host.sandbox.attach = (handle) => ({ ...attach(handle), run: async () => ({ output: "", offset: 0 }) });
    await session.call("stopJob", (await jobIds(session))[0], requestWith());
    await finish(sleep(LIMITS.jobStopMs + 60_000));
    expect([session.host.sandbox.isRunning, world.model.requests.length]).toEqual([false, 2]);
  });
});
