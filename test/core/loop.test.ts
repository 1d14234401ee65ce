import { describe, expect, it } from "vitest";
import { StepFailed } from "../../src/core/errors.ts";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, fail, HANG, say, USAGE } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { message, newSession, requestWith, World } from "../world/world.ts";

const INTERRUPT = { type: "user.interrupt" };
const vendorTypes = (events) => events.map(({ type }) => type).filter((type) => !type.startsWith("belay."));
const answer = (id, text) => ({
  type: "user.custom_tool_result",
  custom_tool_use_id: id,
  content: message(text).content,
});
const lastMessages = (world) => world.model.requests.at(-1).messages;

describe("a turn", () => {
  it("gives the events of the protocol in order, and sums its usage", async () => {
    const session = await new World().open([bash("echo hi")]);
    await session.turn();
    expect(vendorTypes(session.host.seen).join(" ").replaceAll(/\w+\./g, "")).toBe(
      "message status_running model_request_start tool_use model_request_end tool_result " +
        "model_request_start message model_request_end usage status_idle",
    );
    expect(await session.events()).toEqual(session.host.seen);
    expect((await session.call("retrieve")).usage.input_tokens).toBe(2 * USAGE.input);
  });

  it("runs writes in order and reads together", async () => {
    const world = new World();
    const read = ["read", { file_path: "f" }];
    const session = await world.open([
      calls(["bash", { command: "sleep 50; append f a" }], ["bash", { command: "append f b" }], read, read),
    ]);
    await session.turn();
    expect((await session.results()).slice(2)).toEqual([
      expect.stringMatching(/a.*b/s),
      expect.stringMatching(/a.*b/s),
    ]);
    const order = [...session.host.parts.log.read({ from: 1, types: ["call.started", "call.finished"] })];
    expect(order.map(({ record }) => record.type[5]).join("")).toBe("sfsfssff");
  });

  it("is steered by a message, which the model reads before its next request", async () => {
    const world = new World();
    const session = await world.open([bash("sleep 5000")]);
    await session.send(message("go"));
    await session.saw("agent.tool_use");
    const [queued] = await session.send(message("turn left"));
    await session.idle();
    expect(lastMessages(world).map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
    const echoes = session.host.seen.filter(({ id }) => id === queued.id);
    expect(echoes.map((event) => event.processed_at)).toEqual([null, expect.any(String)]);
    expect((await session.events()).filter(({ id }) => id === queued.id)).toEqual([echoes[1]]);
  });

  it("does not end while a message waits", async () => {
    const world = new World();
    const reply = Promise.withResolvers();
    const session = await world.open([reply.promise]);
    await session.send(message("one"));
    await runUntil(() => world.model.requests.length);
    await session.send(message("two"));
    reply.resolve(say("first"));
    await session.idle();
    expect(world.model.requests).toHaveLength(2);
    expect(await session.events("session.status_idle")).toHaveLength(1);
  });

  it("is interrupted at once during a long restore", async () => {
    const world = new World();
    const session = await world.open([bash("append f a"), say("ok"), bash("append f b")]);
    await session.turn();
    await session.rest();
    world.once("after model.call", () => world.once("before bucket.get", () => sleep(600_000)));
    await session.send(message("go"));
    await finish(sleep(1000));
    const [{ processed_at }] = await session.send(INTERRUPT);
    expect(Date.parse((await session.idle()).processed_at) - Date.parse(processed_at)).toBeLessThan(100);
  });

  it("ends at max_steps, and the next message starts a new count", async () => {
    const world = new World();
    const session = await world.open(() => bash("echo again"), { settings: { limits: { max_steps: 3 } } });
    await session.turn("go", "retries_exhausted");
    await session.turn("more", "retries_exhausted");
    expect(world.model.requests).toHaveLength(6);
    expect((await session.events("session.error"))[0].error).toMatchObject({
      type: "tool_use_limit_reached_error",
      message: expect.stringContaining("belay.limits.max_steps"),
    });
  });

  it("ends after 1,000 steps by default", async () => {
    const world = new World();
    let attempts = 0;
    const session = await world.open([]);
    world.model.call = async () => ++attempts && calls(["no_such_tool", { attempts }]);
    await session.turn("go", "retries_exhausted");
    expect(attempts).toBe(1000);
  });

  it("continues a reply that the output limit cut short, but not for ever", async () => {
    const world = new World();
    const session = await world.open(() => ({ ...say("and then"), stop: "length" }));
    await session.turn("go", "retries_exhausted");
    expect(world.model.requests).toHaveLength(LIMITS.cutOffReplies);
  });
});

describe("a client's tool", () => {
  it("lists the calls that are left after each answer", async () => {
    const session = await new World().open([calls(["ask", {}], ["ask", {}])]);
    const [first, second] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    await session.send(answer(first, "a"));
    expect((await session.idle("requires_action")).stop_reason.event_ids).toEqual([second]);
    await session.send(answer(second, "b"));
    await session.idle();
    expect(await session.events("user.custom_tool_result")).toHaveLength(2);
  });

  it("takes the same answer twice, and refuses another or a stranger", async () => {
    const session = await new World().open([calls(["ask", {}])]);
    const [id] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    expect(await session.send(answer(id, "a"))).toEqual(await session.send(answer(id, "a")));
    await expect(session.send(answer(id, "b"))).rejects.toThrow("has a result already");
    await expect(session.send(message("kept?"), answer("sevt_x", "b"))).rejects.toThrow("events[1].custom_tool_use_id");
    expect(await session.events("user.message")).toHaveLength(1);
  });

  it("takes an answer again that an earlier release stored", async () => {
    const session = await new World().open([calls(["ask", {}])]);
    const [id] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    const first = await session.send(answer(id, "a"));
    // A result of text alone has the same JSON in both versions.
    session.host.database.query("UPDATE log SET version = 1 WHERE type = 'call.finished'");
    expect(await session.send(answer(id, "a"))).toEqual(first);
  });

  it("queues a message that arrives in place of the answer", async () => {
    const world = new World();
    const session = await world.open([calls(["ask", {}])]);
    const [id] = (await session.turn("go", "requires_action")).stop_reason.event_ids;
    await session.turn("hello?", "requires_action");
    await session.send(answer(id, "a"));
    await session.idle();
    expect(lastMessages(world).map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
  });
});

describe("history that a provider would reject", () => {
  it("tool call left without a result: an interrupt closes each call, and starts no further one", async () => {
    const session = await new World().open([
      calls(["bash", { command: "echo begun; sleep 60000" }], ["bash", { command: "append f ran" }], ["ask", {}]),
    ]);
    await session.send(message("go"));
    await session.saw("belay.tool_output");
    await session.send(INTERRUPT);
    await session.idle();
    await session.turn("next");
    expect(await session.results()).toEqual(Array(3).fill(expect.stringMatching(/interrupted/i)));
    await expect(session.file("f")).rejects.toMatchObject({ status: 404 });
  });

  it("empty assistant message: an interrupt during the model call adds none", async () => {
    const world = new World();
    const session = await world.open([HANG]);
    await session.send(message("go"));
    await runUntil(() => world.model.requests.length);
    await session.send(INTERRUPT, message("instead"));
    await session.idle();
    expect(lastMessages(world).map(({ role }) => role)).toEqual(["user", "user", "user"]);
  });

  it("thinking block altered in storage: it replays exactly after a restart", async () => {
    const world = new World();
    const reasoning = { type: "reasoning", text: " odd\r\n\0 😀 ", provider: { anthropic: { signature: "c2ln==" } } };
    const session = await world.open([{ ...say(""), parts: [reasoning, ...bash("echo a").parts] }]);
    world.once("after runner.run", (host) => host.kill());
    await session.turn();
    expect(lastMessages(world)[1].parts[0]).toEqual(reasoning);
  });

  it.each([
    ["malformed arguments replayed", calls(["write", '{"file_path":"a']), "valid JSON"],
    ["cut-off call runs with empty arguments", { ...calls(["write", ""]), stop: "length" }, "output limit"],
    ["call of an unknown tool", calls(["rm -rf", {}]), "no tool named"],
  ])("%s: it is not run, and the model hears why", async (_, reply, cause) => {
    const world = new World();
    const session = await world.open([reply]);
    await session.turn();
    expect(await session.results()).toEqual([expect.stringContaining(cause)]);
    expect(lastMessages(world)[1].parts[0].input).toEqual({});
    expect(session.host.sandbox.box).toBeNull();
    // A client's tool runner acts on `allow`, whatever the type of the event.
    expect(await session.events("agent.tool_use")).toMatchObject([{ evaluated_permission: "deny" }]);
  });
});

describe("retries", () => {
  it("back off, and end the turn with the session still usable", async () => {
    const world = new World();
    const session = await world.open(Array(LIMITS.stepTries).fill(fail()));
    await session.turn("go", "retries_exhausted");
    const times = world.model.requests.map(({ at }) => at);
    for (const [index, at] of times.slice(1).entries()) {
      const fullMs = Math.min(LIMITS.firstRetryMs * 2 ** index, LIMITS.longestBackoffMs);
      expect(Math.abs((at - times[index]) / fullMs - 0.875)).toBeLessThan(0.13);
    }
    await session.turn("again");
    expect(world.model.requests).toHaveLength(LIMITS.stepTries + 1);
  });

  it("Retry-After ignored: the wait is on the alarm, outlives the object and keeps no sandbox", async () => {
    const world = new World();
    const session = await world.open([bash("echo a"), fail({ kind: "rate_limited", retryAfterMs: 3_600_000 })]);
    await session.send(message("go"));
    await session.saw("belay.sandbox_stopped");
    const due = world.model.requests[1].at + 3_600_000;
    await runUntil(() => session.host.alarmAt === due);
    session.host.kill();
    await session.idle();
    expect(world.model.requests[2].at).toBe(due);
  });

  it("stop at once for an error that will not pass, or an interrupt", async () => {
    const world = new World();
    const session = await world.open([fail({ retryable: false }), fail({ retryAfterMs: 60_000 })]);
    await session.turn("go", "retries_exhausted");
    await session.send(message("again"));
    await session.saw("session.status_rescheduled");
    await session.send(INTERRUPT);
    await session.idle();
    await session.rest();
    expect(world.model.requests).toHaveLength(2);
  });

  it("cover a sandbox that does not start", async () => {
    const world = new World();
    const session = await world.open([bash("echo up")]);
    world.once("before sandbox.start", () => Promise.reject(new StepFailed("No room.", { retryable: true })), 2);
    await session.turn();
    expect(await session.results()).toEqual([expect.stringMatching(/^up\s*$/)]);
    expect(await session.events("belay.sandbox_started")).toMatchObject([{ generation: 3 }]);
  });
});

describe("a kill of the object", () => {
  it("stream looks live after eviction: the dead attempt is closed, and made again within a heartbeat", async () => {
    const world = new World();
    const session = await world.open([HANG]);
    await session.send(message("go"));
    await runUntil(() => world.model.requests.length);
    session.host.kill();
    await session.idle();
    const [first, second] = world.model.requests;
    expect(second.at - first.at).toBeLessThanOrEqual(LIMITS.heartbeatMs);
    expect((await session.events("span.model_request_end")).map((end) => end.is_error)).toEqual([true, false]);
  });

  it("slow tool dispatched twice, output stops after reattach: the call is picked up where it was", async () => {
    const session = await new World().open([bash("append f ran; echo one; sleep 90000; echo two; sleep 900")]);
    await session.send(message("go"));
    await session.saw("belay.tool_output");
    session.host.kill();
    await session.idle();
    expect((await session.events("belay.tool_output")).map(({ text }) => text)).toEqual(["one\n", "two\n"]);
    expect(await session.file("f")).toBe("ran\n");
  });

  it("by the same step each time ends in a clear error, not in a billing loop", async () => {
    const world = new World();
    const session = await world.open([]);
    world.once("after model.call", (host) => host.kill(), LIMITS.consecutiveCrashes);
    await session.turn("go", "retries_exhausted");
    expect(world.model.requests).toHaveLength(LIMITS.consecutiveCrashes);
    expect((await session.events("session.error"))[0].error.message).toContain("crashed 8 times in a row");
    await session.turn("again");
  });

  it("now and then during one quiet command is no crash loop", async () => {
    const session = await new World().open([
      calls(["bash", { command: "sleep 500000; echo real", timeout_ms: 600_000 }]),
    ]);
    await session.send(message("go"));
    for (let kills = 0; kills < 2 * LIMITS.consecutiveCrashes; kills++) {
      await finish(sleep(25_000));
      session.host.kill();
    }
    await session.idle();
    expect(await session.results()).toEqual([expect.stringMatching(/^real/)]);
  });

  it.each([
    ["a delivery", "before bucket.put", "append f a"],
    ["a timed checkpoint", "after runner.pack", "& sleep 9000000"],
  ])("by %s each time backs off", async (_, deadlyPlace, command) => {
    const world = new World();
    const { environment } = newSession();
    // Small layers go to R2 when the sandbox stops.
    environment.settings.idle_timeout_s = command.includes("&") ? 300 : 1;
    const session = await world.open([bash(command)], { environment });
    let kills = 0;
    world.onSeen = (_host, { type }) => {
      if (type === "agent.message") world.once(deadlyPlace, (host) => ++kills && host.kill(), Infinity);
    };
    await session.send(message("go"));
    await finish(sleep(4 * 60_000));
    expect(kills).toBeGreaterThan(2);
    expect(kills).toBeLessThan(12);
  });

  it("does not make a second keyless input look like a retry of the first", async () => {
    const session = await new World().open([]);
    const send = (input, fields) => session.call("send", [input], { ...requestWith("same"), key: null, ...fields });
    await send(INTERRUPT, {});
    await send(INTERRUPT, { retries: 1 });
    for (const id of ["one", "two", "two"]) await send(message("more"), { id });
    expect([await session.events("user.interrupt"), await session.events("user.message")]).toMatchObject([
      { length: 2 },
      { length: 2 },
    ]);
  });

  it("refuses a keyless retry that comes too late to be sure of, and does not drop it", async () => {
    const session = await new World().open(() => say("done"));
    const send = (id, retries) =>
      session.call("send", [message("more")], { ...requestWith("same"), key: null, id, retries });
    await send("first", 0);
    await send("its retry", 1);
    await finish(sleep(20_000));
    await expect(send("late", 1)).rejects.toThrow("send it again");
    await send("again", 0);
    expect(await session.events("user.message")).toHaveLength(2);
  });

  it("before its answer does not double a message that is sent again with its key", async () => {
    const world = new World();
    const session = await world.open([]);
    const send = () => session.call("send", [message("once")], requestWith("key"));
    world.once("answer send", (host) => host.kill({ losingUnsynced: false }));
    await expect(send()).rejects.toThrow(Error);
    expect(await send()).toEqual(await session.events("user.message"));
  });
});

describe("at rest", () => {
  it("idle object wakes forever: there is no alarm, no sandbox, and nothing left to move to R2", async () => {
    const world = new World();
    const session = await world.open([bash("append f a")]);
    const idle = await session.turn();
    await session.rest();
    expect(Date.now() - Date.parse(idle.processed_at)).toBeLessThan(LIMITS.defaultSandboxIdleMs + 100);
    expect(session.host.sandbox.isRunning).toBe(false);
    expect(session.host.parts.workspace.hasStaged()).toBe(false);
  });

  it("the index catches up after an outage that did not stop the turn", async () => {
    const world = new World();
    const session = await world.open([bash("echo a")]);
    world.once("before index.put", () => Promise.reject(new Error("D1 is down")), 5);
    await session.turn();
    expect(world.index.get(session.id).usage.input_tokens).toBe(0);
    await session.rest();
    expect(world.index.get(session.id)).toMatchObject({ status: "idle", usage: { input_tokens: 2 * USAGE.input } });
  });

  it("a delete frees the row, the files and the sandbox, even across a kill", async () => {
    const world = new World();
    const session = await world.open([bash("fill big 200000"), bash("append f a")]);
    await session.turn();
    expect(world.bucket.objects.size).toBeGreaterThan(0);
    world.once("before bucket.delete", (host) => host.kill());
    await session.call("remove").catch(() => {});
    await runUntil(() => session.host.erased);
    expect([world.index.size, world.bucket.objects.size, session.host.sandbox.isRunning]).toEqual([0, 0, false]);
  });
});
