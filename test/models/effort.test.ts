import { describe, expect, test } from "vitest";
import { WIRES } from "../support/providers/wires.ts";
import { HTTP_KINDS, rig } from "./rig.ts";

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const thinking = (config: object) => ({ generationConfig: { thinkingConfig: config } });

test.each([
  ["anthropic", "claude-opus-5-5", "max", { thinking: { type: "adaptive" }, output_config: { effort: "max" } }],
  ["anthropic", "claude-unlisted-9", "low", { thinking: { type: "adaptive" }, output_config: { effort: "low" } }],
  ["anthropic", "claude-haiku-4-5", "high", { max_tokens: 64_000, thinking: { budget_tokens: 32_000 } }],
  ["openai", "gpt-5.5", "xhigh", { reasoning: { effort: "xhigh", summary: "auto" } }],
  ["openai", "gpt-5", "max", { reasoning: { effort: "high" } }],
  ["openai", "gpt-9-unlisted", "low", { reasoning: { effort: "low" } }],
  ["google", "gemini-3.5-flash", "low", thinking({ thinkingLevel: "low", includeThoughts: true })],
  ["google", "gemini-3.5-flash", "max", thinking({ thinkingLevel: "high" })],
  ["google", "gemini-2.5-flash", "max", thinking({ thinkingBudget: 24_576 })],
  ["compat", "compat/scripted", "medium", { reasoning_effort: "medium" }],
  ["compat", "compat/scripted", "max", { reasoning_effort: "high" }],
  ["workers-ai", "@cf/zai-org/glm-4.7-flash", "low", { reasoning_effort: "low" }],
] as const)("%s: %s is asked for %s effort in its own terms", async (kind, model, effort, expected) => {
  expect(await (await rig(kind)).send({ model, effort })).toMatchObject(expected);
});

describe.each(HTTP_KINDS)("%s", (kind) => {
  test.each(WIRES[kind].models)("%s is never sent an effort that it lacks", async (id) => {
    const { provider, call } = await rig(kind);
    for (const effort of [undefined, ...EFFORTS]) await call({ model: `${kind}/${id}`, effort });
    expect(provider.refusals).toEqual([]);
    expect(provider.requests).toHaveLength(EFFORTS.length + 1);
  });
});

test.each([1000, 2048, 4000])("a thinking budget fits within max_output_tokens of %i", async (limit) => {
  const { send } = await rig("anthropic", { BELAY_MODELS: { "claude-haiku-4-5": { max_output_tokens: limit } } });
  for (const effort of EFFORTS) expect((await send({ model: "claude-haiku-4-5", effort })).max_tokens).toBe(limit);
});
