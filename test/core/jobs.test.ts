import { describe, expect, it, onTestFinished, vi } from "vitest";
import { StepFailed } from "../../src/core/errors.ts";
import { runProgress } from "../../src/features/schedules/index.ts";
import { traceSteps } from "../../src/features/trace/fold.ts";
import { NO_TRACE } from "../../src/features/trace/spans.ts";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, HANG, say } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { message, requestWith, toolsWith, World } from "../world/world.ts";

const MINUTE = 60_000;
const URL = "http://site.test/pay";
const DONE = say("done");

const background = (command: string) => calls(["bash", { command, background: true }]);
const lastJobIn = (request) =>
  JSON.stringify(request.messages)
    .match(/job_\w{9}/g)
    .at(-1);
const onJob =
  (action: string, name = "job") =>
  (request) =>
    calls([name, { action, id: lastJobIn(request) }]);

/** A model that follows `steps`, of which a function gets the request. */
async function open(steps, options = {}) {
  const world = new World();
  const script = (request) => {
    const step = steps[world.model.requests.length - 1] ?? DONE;
    return typeof step === "function" ? step(request) : step;
  };
  const session = await world.open(script, options);
  const news = async () => (await session.events("belay.note")).flatMap(({ topic, text }) => (topic ? [] : text));
  return { world, session, news };
}

describe("a job", () => {
  it("is what a slow command becomes, and waiting for it takes no model calls", async () => {
    const { world, session, news } = await open([bash(`echo early; sleep ${20 * MINUTE}; echo late`), onJob("wait")]);
    await session.turn();
    expect(await session.results()).toEqual([
      expect.stringMatching(/^early\n\[The command is running as the job job_/),
      expect.stringMatching(/^late\n\[job_\w+ ended with exit code 0 after 20 min\.\]$/),
    ]);
    await session.rest();
    expect([world.model.requests.length, await news()]).toEqual([3, []]);
    const [{ id }] = await session.events("agent.tool_use");
    const [{ job_id, ...started }] = await session.events("belay.job_started");
    expect(started).toMatchObject({ tool_use_id: id, command: expect.stringMatching(/^echo early/) });
    expect(await session.events("belay.job_ended")).toMatchObject([{ job_id, text: expect.stringMatching(/^early/) }]);
  });

  it("outlives its turn, the idle timeout and kills of the object, and its end starts a turn", async () => {
    const { world, session, news } = await open([background(`sleep ${40 * MINUTE}; append f built; echo ok`)]);
    await session.turn();
    for (let kills = 0; kills < 3; kills++) {
      await finish(sleep(10 * MINUTE));
      session.host.kill();
    }
    const ended = await session.saw("belay.job_ended");
    expect(await session.file("f", ended.id)).toBe("built\n");
    await session.rest();
    expect(await news()).toEqual([expect.stringMatching(/^\[Your job .* has ended.*\nok\n.*exit code 0 after 40 min/)]);
    expect(JSON.stringify(world.model.requests[2].messages.at(-1))).toContain("has ended");
    const [stopped, ...others] = await session.events("belay.sandbox_stopped");
    expect([stopped.reason, others, world.errors]).toEqual(["idle", [], []]);
    expect(Date.parse(stopped.processed_at) - Date.parse(ended.processed_at)).toBeGreaterThanOrEqual(5 * MINUTE);
  });

  it("keeps its sandbox while other sessions wait for one", async () => {
    const { world, session } = await open([background(`sleep ${10 * MINUTE}`), DONE, bash("echo second")]);
    world.capacity.limitTo(1);
    await session.turn();
    const other = await world.open(world.model.script);
    await other.turn();
    expect(await other.results()).toEqual(["second\n"]);
    expect(await session.events("belay.job_ended")).toMatchObject([{ text: expect.stringContaining("exit code 0") }]);
  });

  it("keeps a deployment's run going, and is a span of the trace", async () => {
    const { session } = await open([background(`sleep ${MINUTE}`)]);
    await session.turn();
    expect(runProgress(session.host.parts.log)).toEqual({ status: "working" });
    await session.rest();
    const { log } = session.host.parts;
    expect(runProgress(log).status).toBe("succeeded");
    const spans = [...traceSteps(log, { seq: 0, state: NO_TRACE }, log.state.seq)].flatMap(({ ended }) => ended);
    const job = spans.find(({ name }) => name === "job");
    expect(spans.find(({ id }) => id.join() === job.parent.join()).attributes["gen_ai.tool.name"]).toBe("bash");
    expect(job.end - job.start).toBeGreaterThan(MINUTE / 2);
  });

  it("goes on when a message cuts the wait for it short", async () => {
    const { world, session, news } = await open([background(`sleep ${50 * MINUTE}`), onJob("wait")]);
    await session.send(message("go"));
    await finish(sleep(MINUTE));
    await session.turn("How is it going?");
    expect((await session.results())[1]).toMatch(/still running after 1 min.*interrupted, but not the job/s);
    expect(JSON.stringify(world.model.requests.at(-1).messages.at(-1))).toContain("How is it going?");
    await session.rest();
    expect(await news()).toEqual([expect.stringMatching(/exit code 0 after 50 min/)]);
  });

  it("starts only so many turns in a row, and a message lets it go on", async () => {
    const { jobTurns } = LIMITS;
    onTestFinished(() => void Object.assign(LIMITS, { jobTurns }));
    Object.assign(LIMITS, { jobTurns: 2 });
    const world = new World();
    const session = await world.open(() => (world.model.requests.length % 2 ? background("sleep 5000") : DONE));
    for (const requests of [6, 12]) {
      await session.turn();
      await session.rest();
      expect(world.model.requests).toHaveLength(requests);
    }
    expect((await session.saw("session.error")).error.message).toContain("Jobs have started 2 turns");
  });

  it("ends a sleep", async () => {
    const { world, session } = await open([background(`sleep ${20 * MINUTE}`), calls(["sleep", { seconds: 86_400 }])]);
    await session.turn();
    expect(world.model.requests[2].at - world.model.requests[0].at).toBeLessThan(21 * MINUTE);
  });

  it("goes on after an interrupt, and its end then waits for a message", async () => {
    const { world, session, news } = await open([background(`sleep ${MINUTE}; append f built`), onJob("wait")]);
    await session.send(message("go"));
    await finish(sleep(10_000));
    await session.send({ type: "user.interrupt" });
    await session.rest();
    expect((await session.results())[1]).toMatch(/interrupted, but not the job/);
    expect([world.model.requests.length, await session.file("f")]).toEqual([2, "built\n"]);
    await session.turn();
    expect(await news()).toEqual([expect.stringContaining("exit code 0")]);
  });

  it("needs no approval to be killed, under the name that a custom tool leaves", async () => {
    const [toolset, custom] = toolsWith("always_ask");
    const tools = [toolset, { ...custom, name: "job" }];
    const { session, news } = await open([background(`sleep ${MINUTE}`), onJob("kill", "belay_job")], {
      agent: { tools },
    });
    const { stop_reason } = await session.turn("go", "requires_action");
    await session.send({ type: "user.tool_confirmation", tool_use_id: stop_reason.event_ids[0], result: "allow" });
    await session.rest();
    expect([(await session.results())[1], await news()]).toEqual([expect.stringContaining("was killed"), []]);
  });

  it("of a subagent that has answered reports to the primary thread", async () => {
    const delegate = calls(["delegate", { agent: "a", message: "build" }]);
    const { session, news } = await open([delegate, background(`sleep ${MINUTE}`)], { roster: [{ name: "a" }] });
    await session.turn();
    await session.rest();
    expect(await news()).toEqual([expect.stringMatching(/^\[A subagent's job .* has ended/)]);
  });

  it.each(["rewind", "archive"])("is ended by %s, which starts no turn", async (action) => {
    const { world, session } = await open([background(`sleep ${60 * MINUTE}`)]);
    const { id } = await session.turn();
    await (action === "rewind" ? session.rewind(id) : session.call("archive", requestWith()));
    await session.rest();
    expect(await session.events("belay.job_ended")).toMatchObject([{ text: null }]);
    expect([world.model.requests.length, session.host.sandbox.isRunning, world.errors]).toEqual([2, false, []]);
  });
});

describe("when something fails under a job", () => {
  it("Old handle reaches a new container: the job is reported lost with its requests, and not run again", async () => {
    const { world, session, news } = await open([background(`post ${URL}; append f half; sleep ${60 * MINUTE}`)]);
    await session.turn();
    await finish(sleep(2 * MINUTE));
    await session.host.sandbox.destroy();
    await session.rest();
    expect(await news()).toEqual([
      expect.stringMatching(/was lost with its sandbox.*Outcome unknown.*- POST \S+pay\]$/s),
    ]);
    expect([world.sent, await session.file("f"), world.model.requests.length]).toEqual([[`POST ${URL}`], "half\n", 3]);
  });

  it("an end that a wait was about to report reaches the model though the wait's result is lost", async () => {
    const { world, session, news } = await open([background(`sleep ${MINUTE}; echo built`), onJob("wait")]);
    await session.send(message("go"));
    await finish(sleep(MINUTE - 15_000));
    world.once("after runner.run", () => HANG);
    await session.saw("belay.job_ended");
    await session.host.sandbox.destroy();
    session.host.kill({ losingUnsynced: false });
    await session.rest();
    expect(await news()).toEqual([expect.stringMatching(/has ended.*\nbuilt\n/)]);
  });

  it.each([
    ["keeps failing", () => Promise.reject(new StepFailed("The disk is gone.", { retryable: true }))],
    ["keeps killing the object", (host) => host.kill({ losingUnsynced: false })],
  ])("the output is withheld if saving its files %s", async (_, fault) => {
    const { world, session, news } = await open([background("sleep 5000; append f built; echo unsaved")]);
    await session.turn();
    world.at = (place, host) => place === "before runner.pack" && fault(host);
    await runUntil(() => session.host.seen.some(({ type, topic }) => type === "belay.note" && !topic), "the news");
    expect(await news()).toEqual([expect.stringMatching(/has ended.*\n\[It is withheld/)]);
    world.at = () => {};
    await session.rest();
    expect(await session.file("f")).toBe("built\n");
  });

  it("a runner that does not stop a job at its limit loses its sandbox", async () => {
    const { session } = await open([background(`sleep ${60 * MINUTE}`)]);
    await session.turn();
    // Only the clock moves, so the runner's timers do not fire.
    vi.setSystemTime(Date.now() + LIMITS.jobMs + LIMITS.jobGraceMs);
    expect((await session.saw("belay.sandbox_stopped")).message).toMatch(/job outlasted/);
  });
});
