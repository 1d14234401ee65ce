import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { TEST_KEY } from "../support/providers/fake.ts";
import { BASH, LS, SCHEMA, Transcript, user } from "./requests.ts";
import { KINDS, rig, type Kind } from "./rig.ts";

/** The request that follows a reply with reasoning, text and a call. */
async function secondRequest(kind: Kind) {
  const { provider, call, send } = await rig(kind);
  provider.script = [{ reasoning: "Hmm.", text: "Looking.", calls: [{ ...LS, id: "call_a" }] }];
  const transcript = new Transcript().say("List the files.");
  transcript.answer(provider.model, await call(transcript.for(provider.model)));
  return { body: await send(transcript.for(provider.model)), headers: provider.requests[1]!.headers };
}

const SIGNATURE = expect.stringMatching(/^[\w+/]{43}=$/);
const TOOL = { name: "bash", description: "Runs it." };

test("Anthropic gets a Messages request", async () => {
  const { body, headers } = await secondRequest("anthropic");
  const cache_control = { type: "ephemeral" };
  expect(headers["x-api-key"]).toBe(TEST_KEY);
  expect(body).toEqual({
    model: "claude-opus-5-5",
    stream: true,
    max_tokens: 128_000,
    system: [{ type: "text", text: "Be brief.", cache_control }],
    tools: [{ ...TOOL, input_schema: SCHEMA, eager_input_streaming: true }],
    messages: [
      { role: "user", content: [{ type: "text", text: "List the files.", cache_control }] },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "Hmm.", signature: SIGNATURE },
          { type: "text", text: "Looking." },
          { type: "tool_use", id: "call_a", ...LS },
        ],
      },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "call_a", content: "a.txt", cache_control }] },
    ],
  });
});

test("OpenAI gets a Responses request that stores nothing", async () => {
  const { body, headers } = await secondRequest("openai");
  expect(headers.authorization).toBe(`Bearer ${TEST_KEY}`);
  expect(body).toEqual({
    model: "gpt-5.5",
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    prompt_cache_key: "thread-1",
    tools: [{ type: "function", ...TOOL, parameters: SCHEMA, strict: false }],
    input: [
      { role: "developer", content: "Be brief." },
      { role: "user", content: [{ type: "input_text", text: "List the files." }] },
      {
        type: "reasoning",
        id: "rs_1",
        encrypted_content: SIGNATURE,
        summary: [{ type: "summary_text", text: "Hmm." }],
      },
      { role: "assistant", content: "Looking.", phase: "commentary" },
      { type: "function_call", call_id: "call_a", name: "bash", arguments: '{"command":"ls"}' },
      { type: "function_call_output", call_id: "call_a", output: "a.txt" },
    ],
  });
});

test("Google gets a Gemini request", async () => {
  const { body, headers } = await secondRequest("google");
  const call = { id: "call_a", name: "bash" };
  expect(headers["x-goog-api-key"]).toBe(TEST_KEY);
  expect(body).toEqual({
    generationConfig: { thinkingConfig: { includeThoughts: true } },
    systemInstruction: { parts: [{ text: "Be brief." }] },
    tools: [{ functionDeclarations: [{ ...TOOL, parametersJsonSchema: SCHEMA }] }],
    contents: [
      { role: "user", parts: [{ text: "List the files." }] },
      {
        role: "model",
        parts: [
          { text: "Hmm.", thought: true },
          { text: "Looking." },
          { functionCall: { ...call, args: LS.input }, thoughtSignature: SIGNATURE },
        ],
      },
      { role: "user", parts: [{ functionResponse: { ...call, response: { name: "bash", content: "a.txt" } } }] },
    ],
  });
});

const chatBody = (resultFields = {}) => ({
  stream: true,
  stream_options: { include_usage: true },
  tools: [{ type: "function", function: { ...TOOL, parameters: SCHEMA } }],
  messages: [
    { role: "system", content: "Be brief." },
    { role: "user", content: "List the files." },
    {
      role: "assistant",
      content: "Looking.",
      reasoning_content: "Hmm.",
      tool_calls: [{ id: "call_a", type: "function", function: { name: "bash", arguments: '{"command":"ls"}' } }],
    },
    { role: "tool", tool_call_id: "call_a", content: "a.txt", ...resultFields },
  ],
});

test("a compatible server gets a Chat Completions request", async () => {
  const { body, headers } = await secondRequest("compat");
  expect(headers.authorization).toBe(`Bearer ${TEST_KEY}`);
  expect(body).toEqual({ ...chatBody(), model: "scripted" });
});

test("Workers AI gets a chat request, with the thread as its affinity", async () => {
  const { body, headers } = await secondRequest("workers-ai");
  expect(headers["x-session-affinity"]).toBe("thread-1");
  expect(body).toEqual({ ...chatBody({ name: "bash" }), max_tokens: LIMITS.workersAiOutputTokens });
});

describe.each(KINDS)("%s", (kind) => {
  test("takes a request with no tools and no system prompt", async () => {
    const body = await (await rig(kind)).send({ tools: [], system: " " });
    expect(JSON.stringify(body)).not.toMatch(/"(tools|system\w*|developer)"/);
  });

  test("is told in words of a combinator at the root of a tool's schema", async () => {
    const inputSchema = { anyOf: [{ required: ["a"] }, { required: ["b"] }] };
    const body = await (await rig(kind)).send({ tools: [{ ...BASH, inputSchema }] });
    expect(JSON.stringify(body.tools)).toContain(
      JSON.stringify(`must also match: ${JSON.stringify(inputSchema)}`).slice(1),
    );
  });

  test("can tell a failed call from one that worked", async () => {
    const { send } = await rig(kind);
    const parts = [{ type: "call", id: "a", ...LS }];
    const results = [{ callId: "a", name: "bash", content: [], isError: true }];
    const body = await send({ messages: [user("Hi"), { role: "assistant", parts }, { role: "tool", results }] });
    expect(JSON.stringify(body)).toMatch(/"is_error":true|\\?"error\\?":|The call failed/);
  });

  test("gets a later system message wherever it stands", async () => {
    const { provider, send } = await rig(kind);
    const transcript = new Transcript().say("Hi").say("Rule one.", "system").say("More").say("Rule two.", "system");
    expect(JSON.stringify(await send(transcript.for(provider.model)))).toMatch(/Hi.*Rule one.*More.*Rule two/);
  });
});

test.each([
  ["anthropic", "claude-opus-5-5", "system"],
  ["anthropic", "claude-haiku-4-5", "user"],
  ["openai", "gpt-5.5", "developer"],
  ["google", "gemini-3.5-flash", "user"],
  ["compat", "compat/scripted", "user"],
] as const)("%s: %s gets a later system message in the %s role", async (kind, model, role) => {
  const body = await (await rig(kind)).send(new Transcript().say("Hi").say("Use French.", "system").for(model));
  const last = (body.messages ?? body.input ?? body.contents).at(-1);
  expect(last.role).toBe(role);
  expect(JSON.stringify(last)).toContain(role === "user" ? "<system-message>\\nUse French." : '"Use French."');
});
