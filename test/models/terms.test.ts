import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { createModels } from "../../src/models/index.ts";
import { createFake } from "../support/providers/fake.ts";
import { WIRES } from "../support/providers/wires.ts";

const USAGE = { input: 10_000, output: 1000, cacheRead: 100_000, cacheWrite: 20_000 };
const termsOf = (model, facts?) =>
  createModels({ BELAY_MODELS: facts && JSON.stringify({ [model]: facts }) }).terms(model);

describe("a model's price", () => {
  it("comes from the catalogue, with its rates for the cache and for long prompts", async () => {
    const { price, outputTokens } = await termsOf("claude-sonnet-4-5");
    expect(price(USAGE)).toBeCloseTo(0.03 + 0.015 + 0.03 + 0.075, 9);
    expect(price({ ...USAGE, cacheRead: 300_000 })).toBeCloseTo(0.06 + 0.0225 + 0.18 + 0.15, 9);
    expect(outputTokens).toBe(LIMITS.meteredOutputTokens);
  });

  it("is overridden field by field in BELAY_MODELS", async () => {
    const { price, outputTokens } = await termsOf("claude-sonnet-4-5", {
      output_usd_per_mtok: 1000,
      max_output_tokens: 7,
    });
    expect([price(USAGE), outputTokens]).toEqual([expect.closeTo(0.135 + 1, 9), 7]);
    const own = await termsOf("compat/x", {
      input_usd_per_mtok: 10,
      cache_read_usd_per_mtok: 1,
      output_usd_per_mtok: 0,
    });
    expect(own.price(USAGE)).toBeCloseTo(0.1 + 0.1 + 0.2, 9);
  });

  it.each([
    ["compat/gpt-5", undefined],
    ["openai/no-such-model", undefined],
    ["compat/x", { input_usd_per_mtok: 1 }],
    ["gpt-5", { input_usd_per_mtok: "free" }],
  ])("is unknown for %s with %j", async (model, facts) => {
    expect((await termsOf(model, facts)).price).toBeNull();
  });
});

it.each(["anthropic", "openai", "google", "compat"])(
  "%s is told the cap on a reply, thinking included",
  async (kind) => {
    const wire = WIRES[kind];
    const fake = createFake(wire);
    const models = createModels(wire.settings(`http://127.0.0.1${wire.basePath}`, fake.key), {
      fetch: (url, init) => fake.handle(new Request(url, init)),
    });
    const messages = [{ role: "user", content: [{ type: "text", text: "hi" }] }];
    const request = {
      model: fake.model,
      system: "s",
      tools: [],
      cacheKey: "k",
      effort: "high",
      outputTokens: 4321,
      messages,
    };
    expect(await models.call(request, { signal: new AbortController().signal, onText() {} })).toMatchObject({
      type: "reply",
    });
    expect(JSON.stringify(fake.requests[0].body)).toMatch(/"max_?(output_?|completion_)?tokens":4321/i);
  },
);
