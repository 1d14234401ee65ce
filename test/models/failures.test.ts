import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { TEST_KEY } from "../support/providers/fake.ts";
import { KINDS, rig, type Kind } from "./rig.ts";

async function failureOf(kind: Kind, scripted: object) {
  const { provider, call } = await rig(kind);
  provider.script = [scripted];
  return call();
}

describe.each(KINDS)("%s", (kind) => {
  test.each([
    [400, "request_failed", false],
    [402, "billing", false],
    [408, "request_failed", true],
    [413, "context_overflow", false],
    [500, "request_failed", true],
    [503, "overloaded", true],
  ])("HTTP %i is %s (retried: %s), in the provider's words", async (status, failure, retryable) => {
    const message = expect.stringContaining(`(HTTP ${status}): Its reason.`);
    expect(await failureOf(kind, { status, message: "Its reason." })).toMatchObject({
      kind: failure,
      retryable,
      message,
    });
  });

  test.each([
    [429, "rate_limited"],
    [500, "request_failed"],
    [503, "overloaded"],
  ])("an error %i inside the stream is %s, and retried", async (status, failure) => {
    for (const text of [[], ["Half"]]) {
      const outcome = await failureOf(kind, { text, error: { status, message: "Its reason." } });
      expect(outcome).toMatchObject({
        kind: failure,
        retryable: true,
        message: expect.stringContaining("Its reason."),
      });
    }
  });

  test("an HTTP error costs nothing, and an error after the reply has begun may", async () => {
    expect(await failureOf(kind, { status: 500 })).not.toHaveProperty("mayHaveCost");
    expect(await failureOf(kind, { text: "Half", error: { status: 429 } })).toMatchObject({ mayHaveCost: true });
  });

  test("an event that is not JSON fails the attempt", async () => {
    const scripted = { status: 200, headers: { "content-type": "text/event-stream" }, body: "data: {oops\n\n" };
    expect(await failureOf(kind, scripted)).toMatchObject({ type: "failure", retryable: true });
  });
});

test.each([
  ["anthropic", 400, "prompt is too long: 210000 tokens > 200000 maximum", "context_overflow"],
  ["anthropic", 400, "Your credit balance is too low to access the Anthropic API.", "billing"],
  ["anthropic", 529, "Overloaded", "overloaded"],
  ["openai", 400, "Your input exceeds the context window of this model.", "context_overflow"],
  ["openai", 429, "You exceeded your current quota (insufficient_quota).", "billing"],
  ["openai", 429, "Request too large for gpt-5 on tokens per min (TPM): Limit 30000", "context_overflow"],
  ["openai", 429, "Rate limit reached for gpt-5 on tokens per min (TPM): Limit 30000", "rate_limited"],
  ["google", 400, "The input token count (1200000) exceeds the maximum number of tokens allowed", "context_overflow"],
  ["google", 429, "You exceeded your current quota, please check your plan and billing details.", "rate_limited"],
  ["compat", 400, "This model's maximum context length is 8192 tokens.", "context_overflow"],
  ["compat", 400, "the request exceeds the available context size", "context_overflow"],
  ["workers-ai", 429, "3036: You have used up your daily free allocation", "billing"],
  ["workers-ai", 429, "3040: Capacity temporarily exceeded, please try again.", "overloaded"],
] as const)("%s: %i %j is %s", async (kind, status, message, failure) => {
  const retryable = failure === "overloaded" || failure === "rate_limited";
  expect(await failureOf(kind, { status, message })).toMatchObject({ kind: failure, retryable });
});

test("a refusal that comes as a stream's first event costs nothing, unlike an error of unknown cause", async () => {
  expect(await failureOf("openai", { error: { status: 429 } })).not.toHaveProperty("mayHaveCost");
  expect(await failureOf("openai", { error: { status: 500 } })).toMatchObject({ mayHaveCost: true });
});

test("x-should-retry outranks the status", async () => {
  const outcome = await failureOf("anthropic", { status: 500, headers: { "x-should-retry": "false" } });
  expect(outcome.retryable).toBe(false);
});

test("a provider's words are quoted without the key, control characters or excess", async () => {
  const { message } = await failureOf("compat", { status: 400, body: `Bad \u001b[2J${TEST_KEY}\n${"x".repeat(1e6)}` });
  expect(message).toContain("Bad [2J[key] xxx");
  expect(message.length).toBeLessThan(LIMITS.modelErrorChars + 100);
});

test("a refused image points to media_types", async () => {
  const { message } = await failureOf("compat", { status: 400, message: "This model does not support image input." });
  expect(message).toContain("media_types in BELAY_MODELS");
});

test("a web page in place of a stream points to the address", async () => {
  const outcome = await failureOf("compat", { status: 200, headers: { "content-type": "text/html" }, body: "<p>Hi" });
  expect(outcome).toMatchObject({ retryable: false, message: expect.stringContaining("BELAY_COMPAT_BASE_URL") });
});

test("a server that is down is retried, and its setting is named", async () => {
  const refused = new TypeError("fetch failed", { cause: { code: "ECONNREFUSED", message: "" } });
  const { call } = await rig("compat", {}, { fetch: () => Promise.reject(refused) });
  const message = expect.stringMatching(/ECONNREFUSED.*BELAY_COMPAT_BASE_URL/);
  expect(await call()).toMatchObject({ retryable: true, message });
});

test("an AI binding that throws is retried", async () => {
  const { call } = await rig("workers-ai", {
    AI: { run: () => Promise.reject(new Error("Network connection lost.")) },
  });
  expect(await call()).toMatchObject({ retryable: true, message: expect.stringContaining("Network connection lost.") });
});
