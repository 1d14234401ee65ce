import { expect, test } from "vitest";
import { dataFrame, sign } from "../support/providers/wire.ts";
import { BASH, Transcript } from "./requests.ts";
import { rig, type Kind } from "./rig.ts";

/** The outcome of a stream that is spelled out event by event. The request after a reply must be valid. */
async function outcomeOf(kind: Kind, ...events: object[]) {
  const { provider, call, send } = await rig(kind);
  const body = events.map((event) => dataFrame(event).sse).join("") + (kind === "google" ? "" : "data: [DONE]\n\n");
  provider.script = (_, index) =>
    index ? {} : { status: 200, headers: { "content-type": "text/event-stream" }, body };
  const outcome = await call();
  if (outcome.type !== "reply") return outcome;
  const transcript = new Transcript().say("Hi");
  transcript.answer(provider.model, outcome);
  return { ...outcome, next: await send(transcript.for(provider.model)) };
}

const chunk = (delta: object, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
const bash = (command: string) => ({ name: "bash", arguments: JSON.stringify({ command }) });

test.each([
  ["eos", "done"],
  ["end_turn", "done"],
  ["model_length", "length"],
])("a compatible server may end with %s, and report no usage", async (reason, stop) => {
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  expect(await outcomeOf("compat", chunk({ content: "Hi" }, reason))).toMatchObject({ stop, usage });
});

test("a compatible server may count reasoning only in its total", async () => {
  const usage = { prompt_tokens: 9, completion_tokens: 3, total_tokens: 112 };
  const outcome = await outcomeOf("compat", { ...chunk({ content: "Hi" }, "stop"), usage });
  expect(outcome.usage).toMatchObject({ input: 9, output: 103 });
});

test("hazard: a tool's tuples and bare arrays do not fail every request", async () => {
  const [bare, number] = [{ type: "array" }, { type: "number" }];
  const properties = {
    items: { anyOf: [{ type: ["array", "null"] }], default: bare },
    pairs: { type: "array", items: { type: "array", items: [number, bare] } },
  };
  const inputSchema = { $schema: "http://json-schema.org/draft-07/schema#", type: "object", properties };
  const { tools } = await (await rig("anthropic")).send({ tools: [{ ...BASH, inputSchema }] });
  expect(tools[0].input_schema).toEqual({
    type: "object",
    properties: {
      items: { anyOf: [{ type: ["array", "null"], items: {} }], default: bare },
      pairs: { type: "array", items: { type: "array", prefixItems: [number, { ...bare, items: {} }], items: {} } },
    },
  });
});

test.each(["error", "abort"])("a compatible server that ends with %s has not replied", async (reason) => {
  const message = expect.stringContaining(reason);
  expect(await outcomeOf("compat", chunk({ content: "Hi" }, reason))).toMatchObject({ retryable: true, message });
});

test.each([
  ["no ids", [{ index: 0 }, { index: 1 }]],
  ["no indexes", [{ id: "a" }, { id: "b" }]],
  [
    "one index",
    [
      { index: 0, id: "a" },
      { index: 0, id: "b" },
    ],
  ],
])("a compatible server may send whole calls with %s, and end with stop", async (_, [first, second]) => {
  const outcome = await outcomeOf(
    "compat",
    chunk({ tool_calls: [{ ...first, function: bash("ls") }] }),
    chunk({ tool_calls: [{ ...second, function: bash("pwd") }] }, "stop"),
  );
  expect(outcome).toMatchObject({ stop: "done", parts: [bash("ls"), bash("pwd")] });
});

test("a compatible server may interleave the arguments of its calls", async () => {
  const piece = (index: number, fields: object) =>
    chunk({ tool_calls: [{ index, id: `c${index}`, function: fields }] });
  const { parts } = await outcomeOf(
    "compat",
    piece(0, { name: "bash", arguments: '{"command":' }),
    piece(1, { name: "bash", arguments: '{"command":' }),
    piece(0, { arguments: '"ls"}' }),
    piece(1, { arguments: '"pwd"}' }),
    chunk({}, "tool_calls"),
  );
  expect(parts).toMatchObject([bash("ls"), bash("pwd")]);
});

test("Gemini behind a compatible gateway gets its signature back", async () => {
  const extra_content = { google: { thought_signature: "c2lnbmVk" } };
  const call = { index: 0, id: "a", function: bash("ls"), extra_content };
  const { next } = await outcomeOf("compat", chunk({ tool_calls: [call] }, "tool_calls"));
  expect(next.messages[2].tool_calls).toMatchObject([{ extra_content }]);
});

test("Workers AI may answer in its older format", async () => {
  const calls = { tool_calls: [{ name: "bash", arguments: { command: "ls" } }] };
  const usage = { prompt_tokens: 9, completion_tokens: 3 };
  expect(await outcomeOf("workers-ai", { response: "Hi" }, calls, { response: "", usage })).toMatchObject({
    parts: [{ text: "Hi" }, bash("ls")],
    usage: { input: 9, output: 3 },
  });
});

test("a blank text that Gemini signed comes back as text", async () => {
  const signed = { text: "\n", thoughtSignature: sign("gemini-3.5-flash", "text") };
  const call = { functionCall: { name: "bash", args: {} }, thoughtSignature: sign("gemini-3.5-flash", "call") };
  const candidate = { content: { role: "model", parts: [signed, call] }, finishReason: "STOP" };
  const { next } = await outcomeOf("google", { candidates: [candidate] });
  expect(next.contents[1].parts).toEqual([
    signed,
    expect.objectContaining({ thoughtSignature: call.thoughtSignature }),
  ]);
});

test("a call that Gemini could not form is retried", async () => {
  const outcome = await outcomeOf("google", { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] });
  expect(outcome).toMatchObject({ retryable: true, message: expect.stringContaining("MALFORMED_FUNCTION_CALL") });
});

test("a prompt that Gemini blocks is a refusal", async () => {
  const outcome = await outcomeOf("google", { promptFeedback: { blockReason: "PROHIBITED_CONTENT" } });
  expect(outcome).toMatchObject({ stop: "refusal", parts: [] });
});

test("a reply that fills Anthropic's context window is an overflow", async () => {
  const outcome = await outcomeOf(
    "anthropic",
    { type: "message_start", message: { id: "m", usage: { input_tokens: 9 } } },
    { type: "message_delta", delta: { stop_reason: "model_context_window_exceeded" }, usage: { output_tokens: 3 } },
    { type: "message_stop" },
  );
  expect(outcome).toMatchObject({ kind: "context_overflow", retryable: false, usage: { input: 9, output: 3 } });
  expect(outcome).not.toHaveProperty("mayHaveCost");
});
