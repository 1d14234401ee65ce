import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mostPromptTokens } from "../../src/core/context/prompt-size.ts";
import { LIMITS } from "../../src/limits.ts";
import { bash, calls, fail, HANG, say, USAGE } from "../world/model.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { budgetOf, message, requestWith, toolsWith, World } from "../world/world.ts";

const RUNNER = { ...requestWith(), actor: { id: "key_1", name: "runner", isAdmin: false } };
const costOf = async (session) => (await session.call("retrieve")).usage.belay;

/** A model that never stops, uses all the output that it may, and whose every byte of prompt is a token. */
function spendthrift(world) {
  const bill = { usd: 0, tokens: 0 };
  world.model.script = (request) => {
    const input = request.system.length + JSON.stringify(request.tools).length + 40 * request.messages.length;
    const usage = { ...USAGE, input, output: request.outputTokens };
    bill.usd += world.model.price(usage);
    bill.tokens += usage.input + usage.output;
    return { ...bash(`echo ${bill.tokens}`), usage };
  };
  return bill;
}

describe("a budget", () => {
  it("is never overspent, whatever it is and wherever the object is killed", async () => {
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 0, max: 2000 }), fc.nat(3), async (cents, kills) => {
        const world = new World();
        const session = await world.open([], { budget: budgetOf(cents) });
        const bill = spendthrift(world);
        world.once("after model.call", (host) => host.kill(), kills);
        await session.turn("go", "budget_reached");
        const { cost_usd } = await costOf(session);
        expect(bill.usd).toBeLessThanOrEqual(cost_usd + 1e-9);
        expect(cost_usd).toBeLessThanOrEqual(cents / 100 + 1e-9);
        expect(cents / 100 - cost_usd).toBeLessThan(2.5);
      }),
      { numRuns: 25 },
    );
  });

  it("refuses messages while it is spent, and work resumes when it is raised or removed", async () => {
    const world = new World();
    const session = await world.open([], { budget: budgetOf(300) });
    const bill = spendthrift(world);
    await session.turn("go", "budget_reached");
    const first = bill.usd;
    expect(await session.saw("session.usage")).toMatchObject({
      budget: budgetOf(300),
      usage: { list_cost: { amount: String(Math.round(first * 100)) } },
    });
    await expect(session.send(message("more"))).rejects.toThrow("reached its budget");
    await expect(session.update({ budget: budgetOf(1) })).rejects.toMatchObject({ reason: "budget_not_raised" });

    expect((await session.update({ budget: budgetOf(900) })).status).toBe("running");
    await session.idle("budget_reached");
    expect(bill.usd).toBeGreaterThan(first + 3);
    world.model.script = () => say("done");
    await session.update({ budget: null });
    await session.idle();

    await expect(session.update({ budget: budgetOf(9000) }, RUNNER)).rejects.toMatchObject({
      reason: "budget_create_only",
    });
    expect((await session.update({ budget: budgetOf(9000) })).budget).toEqual(budgetOf(9000));
  });

  it.each([
    ["a request that was turned away costs nothing", fail(), false],
    ["a stream that broke costs its reservation", fail({ mayHaveCost: true }), true],
    [
      "a reply with no usage costs its reservation",
      { ...bash("echo"), usage: { ...USAGE, input: 0, output: 0 } },
      true,
    ],
  ])("%s", async (_, outcome, isAssumed) => {
    const session = await new World().open([outcome], { budget: budgetOf(1000) });
    await session.turn();
    const { assumed_cost_usd } = await costOf(session);
    expect([assumed_cost_usd > 1, assumed_cost_usd === 0]).toEqual([isAssumed, !isAssumed]);
  });

  it("is not needed for a call that a kill cut off to be counted", async () => {
    const world = new World();
    const session = await world.open([]);
    world.once("after model.call", (host) => host.kill());
    await session.turn();
    const { assumed_cost_usd, assumed_tokens } = await costOf(session);
    expect(assumed_tokens).toBeGreaterThan(100);
    expect(assumed_cost_usd).toBe(world.model.price({ ...USAGE, input: assumed_tokens, output: 0 }));
  });

  it("is refused for a model with no price, and pauses if the price goes away", async () => {
    const world = new World();
    const session = await world.open([], { budget: budgetOf(1000) });
    world.model.price = null;
    await expect(world.open([], { budget: budgetOf(1000) })).rejects.toMatchObject({ reason: "model_not_budgetable" });
    await session.turn("go", "budget_reached");
    expect(world.model.requests).toEqual([]);
  });

  it("does not go back with a rewind", async () => {
    const world = new World();
    const session = await world.open([], { budget: budgetOf(300) });
    const bill = spendthrift(world);
    await session.turn("go", "budget_reached");
    expect(bill.usd).toBeGreaterThan(1.5);
    await session.rewind((await session.events())[0].id);
    await session.turn("again", "budget_reached");
    expect(bill.usd).toBeLessThanOrEqual(3);
  });

  it("reserves for what is new by its bytes, and for the rest by the provider's count", () => {
    const user = (text) => ({ role: "user", content: [{ type: "text", text }] });
    const request = {
      system: "",
      tools: [],
      messages: [user("a".repeat(90_000)), { role: "assistant", parts: [] }, user("é".repeat(1000))],
    };
    expect(mostPromptTokens(request, null) - LIMITS.framingTokens).toBeCloseTo(92_000, -3);
    expect(mostPromptTokens(request, 20_000) - LIMITS.framingTokens).toBeCloseTo(22_000, -3);
  });
});

describe("belay.limits", () => {
  it("max_tokens is never passed, and the session's own outranks its agent's", async () => {
    const world = new World();
    const session = await world.open([], { agent: { belay: { limits: { max_tokens: 30_000 } } } });
    const bill = spendthrift(world);
    for (const most of [30_000, 60_000]) {
      await (most === 30_000
        ? session.send(message("go"))
        : session.update({ belay: { limits: { max_tokens: most } } }));
      await session.idle("budget_reached");
      expect([bill.tokens > most - 15_000, bill.tokens <= most]).toEqual([true, true]);
    }
    expect(await session.saw("belay.limit_reached")).toMatchObject({ limit: "max_tokens" });
  });

  it.each([
    ["a command", bash("sleep 500000")],
    ["a model call", HANG],
  ])("max_active_s stops %s at that second, and counts no idle time", async (_, reply) => {
    const session = await new World().open([say("hi"), reply], { settings: { limits: { max_active_s: 25 } } });
    await session.turn();
    await finish(sleep(60_000));
    await session.turn("go", "budget_reached");
    expect((await session.call("retrieve")).usage.active_seconds).toBeCloseTo(25, 1);
    await session.update({ belay: { limits: { max_active_s: 60 } } });
    await session.idle();
  });

  it("raising max_steps resumes the turn, with its steps so far counted", async () => {
    const world = new World();
    const session = await world.open([], { settings: { limits: { max_steps: 3 } } });
    spendthrift(world);
    await session.turn("go", "retries_exhausted");
    await session.update({ belay: { limits: { max_steps: 5 } } });
    await session.idle("retries_exhausted");
    expect(world.model.requests).toHaveLength(5);
  });

  it("usage counts the seconds of each sandbox", async () => {
    const session = await new World().open([bash("sleep 20000")]);
    await session.turn();
    await session.rest();
    await finish(sleep(60_000));
    expect((await costOf(session)).sandbox_seconds).toBeCloseTo(20 + LIMITS.defaultSandboxIdleMs / 1000, 0);
  });
});

describe("a key that is not an admin's", () => {
  const strict = {
    budget: budgetOf(500),
    settings: { limits: { max_tokens: 1000 } },
    agent: { tools: toolsWith("auto") },
  };

  it.each([
    ["budget", { budget: budgetOf(501) }],
    ["budget", { budget: null }],
    ["belay.limits.max_tokens", { belay: null }],
    ["belay.limits.max_steps", { belay: { limits: { max_steps: LIMITS.defaultTurnSteps + 1 } } }],
    ["agent.tools", { agent: { tools: [{ ...toolsWith("always_allow")[1] }] } }],
    ["agent.tools", { agent: { tools: [{ ...toolsWith("always_ask")[1], name: "new" }] } }],
  ])("may not loosen %s", async (field, patch) => {
    const session = await new World().open([], strict);
    await expect(session.update(patch, RUNNER)).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining(`${field}:`),
    });
  });

  it("may tighten", async () => {
    const session = await new World().open([], strict);
    const patch = {
      budget: budgetOf(100),
      belay: { limits: { max_steps: 5 } },
      agent: { tools: [toolsWith("always_ask")[1]] },
    };
    expect((await session.update(patch, RUNNER)).belay).toEqual({ limits: { max_tokens: 1000, max_steps: 5 } });
  });
});

describe("stuck detection", () => {
  it("sees through the random name of the file that long output is saved in", async () => {
    const session = await new World().open(() => bash(`echo ${"x".repeat(LIMITS.toolResultBytes)}`));
    await session.turn("go", "retries_exhausted");
    expect(new Set(await session.results()).size).toBe(2 * LIMITS.stuckSteps);
  });

  it.each([1, 2, 3, LIMITS.stuckCycleSteps])(
    "alternating loop goes unseen: a cycle of %i is warned of once, then stopped",
    async (period) => {
      const world = new World();
      const session = await world.open(() => bash(`echo ${world.model.requests.length % period}`));
      await session.turn("go", "retries_exhausted");
      const steps = Math.max(LIMITS.stuckSteps, LIMITS.stuckRepeats * period);
      expect(world.model.requests).toHaveLength(2 * steps);
      expect(world.model.requests[steps].messages.at(-1).content[0].text).toContain("seems stuck");
      expect(await session.events("belay.warning")).toHaveLength(1);
      expect((await session.saw("session.error")).error.message).toContain("stuck");
    },
  );

  it("leaves polling alone while its results change", async () => {
    const session = await new World().open(Array(30).fill(bash("append f x; cat f")));
    await session.turn();
    expect(await session.events("belay.warning")).toEqual([]);
  });

  it("forgives a model that heeds the warning", async () => {
    const same = Array(2 * LIMITS.stuckSteps - 1).fill(calls(["read", { file_path: "missing" }]));
    const session = await new World().open([...same, bash("echo other"), ...same]);
    await session.turn();
    expect(await session.events("belay.warning")).toHaveLength(2);
  });
});

describe("the cap on sandboxes", () => {
  async function crowd(command: string, sessions = 3) {
    const world = new World();
    world.capacity.limitTo(1);
    const all = [];
    for (let count = 0; count < sessions; count++) {
      all.push(await world.open(({ messages }) => (messages.length === 1 ? bash(command) : say("done"))));
      await all.at(-1).send(message("go"));
      await finish(sleep(100));
    }
    return all;
  }
  const timeOf = async (session, type) => Date.parse((await session.saw(type)).processed_at);

  it("queues the rest visibly and in order, and an idle sandbox gives way at once", async () => {
    const [first, second, third] = await crowd("sleep 5000");
    expect([await second.saw("belay.sandbox_queued"), await third.saw("belay.sandbox_queued")]).toMatchObject([
      { position: 1 },
      { position: 2 },
    ]);
    expect((await third.call("retrieve")).status).toBe("rescheduling");
    for (const [before, after] of [
      [first, second],
      [second, third],
    ]) {
      const startedAt = await timeOf(after, "belay.sandbox_started");
      expect(startedAt).toBeGreaterThanOrEqual(await timeOf(before, "belay.sandbox_stopped"));
      expect(startedAt - (await timeOf(before, "session.status_idle"))).toBeLessThan(200);
    }
  });

  it("lets a session leave the queue by an interrupt", async () => {
    const [first, second, third] = await crowd("sleep 5000");
    await second.send({ type: "user.interrupt" });
    await second.idle();
    expect((await timeOf(third, "belay.sandbox_started")) - (await timeOf(first, "session.status_idle"))).toBeLessThan(
      200,
    );
  });

  it("drops a claim that no session stands behind", async () => {
    const world = new World();
    world.capacity.limitTo(1);
    await world.capacity.portOf("sesn_gone").claim(1);
    const session = await world.open([bash("echo")]);
    const { processed_at } = (await session.send(message("go")))[0];
    await runUntil(() => session.host.sandbox.isRunning);
    expect(Date.now() - Date.parse(processed_at)).toBeLessThan(200);
  });
});
