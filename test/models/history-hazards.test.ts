import { describe, expect, test } from "vitest";
import { REDACTED, type Loose } from "../support/providers/wire.ts";
import { LS, Transcript } from "./requests.ts";
import { KINDS, rig, type Kind } from "./rig.ts";

/** Plays one scripted reply into a log, and sends the request that follows it. */
async function afterReply(kind: Kind, scripted: object, { output = "a.txt" } = {}) {
  const { provider, call, send } = await rig(kind);
  provider.script = (_, index) => (index === 0 ? scripted : { text: "Done." });
  const transcript = new Transcript().say("Go.");
  const reply = await call(transcript.for(provider.model));
  expect(reply.type, reply.message).toBe("reply");
  const logged = transcript.answer(provider.model, reply, output);
  const body = await send(transcript.say("Go on.").for(provider.model));
  return { reply, logged, transcript, body, sent: JSON.stringify(body) };
}

const THOUGHT = ' Odd \t"spacing",\r\n\u2028 é 🧗 \n';
const CUT_CALL = { name: "bash", arguments: '{"command":"rm -rf /tmp/a' };

describe.each(KINDS)("%s", (kind) => {
  test.each([true, "reset"] as const)("repair answers a half-streamed call (cut: %s)", async (cut) => {
    const { provider, call } = await rig(kind);
    provider.script = [{ text: "Cleaning.", calls: [CUT_CALL], cut }];
    const outcome = await call();
    expect(outcome).toMatchObject({ type: "failure", retryable: true });
    expect(outcome.parts).toBeUndefined();
  });

  test("malformed arguments replayed", async () => {
    const { logged, sent } = await afterReply(kind, { calls: [CUT_CALL, LS] });
    expect(logged).toMatchObject([
      { kind: "invalid", input: {} },
      { kind: "sandbox_write", input: LS.input },
    ]);
    expect(sent).toMatch(/"(input|args)":\{\}|"arguments":"\{\}"/);
    expect(sent).toContain("must be one valid JSON object");
  });

  test.each([CUT_CALL.arguments, ""])("cut-off call runs with empty arguments (%j)", async (written) => {
    const calls = [LS, { name: "bash", arguments: written }];
    const { logged, sent } = await afterReply(kind, { text: "Writing.", calls, stop: "length" });
    expect(logged).toMatchObject([{ type: "text" }, { kind: "sandbox_write" }, { kind: "invalid" }]);
    expect(sent).toContain("reached the output limit in this call");
  });

  test("lone surrogate from truncation", async () => {
    const half = "🧗".slice(0, 1);
    const scripted = { text: `Said ${half}`, calls: [{ name: "bash", input: { command: `echo ${half}` } }] };
    const { sent } = await afterReply(kind, scripted, { output: `Printed ${half}` });
    expect(sent).toMatch(/Said \ufffd.*echo \ufffd.*Printed \ufffd/);
  });

  test.each([{}, { text: " \n" }, { reasoning: "Hmm." }, { reasoning: "Hmm.", stop: "length" }])(
    "empty assistant message: %j",
    async (scripted) => {
      expect((await afterReply(kind, scripted)).sent).not.toMatch(/"role":"(assistant|model)"|"type":"reasoning"/);
    },
  );

  test("empty assistant message: blank text before a call", async () => {
    const { sent } = await afterReply(kind, { reasoning: "Hmm.", text: "\n\n", calls: [LS] });
    expect(sent).not.toContain(JSON.stringify("\n\n"));
  });

  test("repair answers a half-streamed call: one that a content filter cut", async () => {
    const { logged } = await afterReply(kind, {
      text: "Well",
      calls: [{ name: "bash", arguments: "" }],
      stop: "refusal",
    });
    expect(logged).toMatchObject([{ type: "text" }]);
  });

  test("thinking block altered in storage", async () => {
    const { sent } = await afterReply(kind, { reasoning: THOUGHT, calls: [LS] });
    expect(sent).toContain(JSON.stringify(THOUGHT));
  });

  test("a call by a made-up name and a foreign id is replayed in a form that the provider takes", async () => {
    const { logged, sent } = await afterReply(kind, { calls: [{ name: "run it!", id: "functions.bash:0" }] });
    expect(logged).toMatchObject([{ kind: "invalid" }]);
    expect(sent).not.toContain("functions.bash:0");
  });

  test("two calls that share an id stay two calls", async () => {
    const calls = ["ls", "pwd"].map((command) => ({ name: "bash", id: "same", input: { command } }));
    const { logged } = await afterReply(kind, { calls });
    expect(logged.map(({ input }) => input.command)).toEqual(["ls", "pwd"]);
  });

  test.each([...KINDS])("signature sent to another model, of %s", async (nextKind) => {
    const { transcript } = await afterReply(kind, { reasoning: "Private.", text: "Looking.", calls: [LS] });
    const body = await (await rig(nextKind)).send(transcript.for(OTHER_MODELS[nextKind]));
    expect(JSON.stringify(body)).toContain("Looking.");
    expect(JSON.stringify(body)).not.toMatch(/Private|"[\w+/]{43}="/);
  });
});

const OTHER_MODELS = {
  anthropic: "claude-sonnet-4-6",
  openai: "gpt-5",
  google: "gemini-9-unlisted",
  compat: "compat/scripted-too",
  "workers-ai": "@cf/mistralai/mistral-small-3.1-24b-instruct",
};

describe("thinking block altered in storage", () => {
  test("Anthropic's redacted and empty blocks come back in their places", async () => {
    const { body } = await afterReply("anthropic", { reasoning: ["First.", REDACTED, ""], calls: [LS] });
    expect(body.messages[1].content).toMatchObject([
      { type: "thinking", thinking: "First." },
      { type: "redacted_thinking" },
      { type: "thinking", thinking: "" },
      { type: "tool_use" },
    ]);
  });

  test.each([[["One.", "Two."]], [[]]])("OpenAI's item with the summaries %j comes back as one", async (summaries) => {
    const { body } = await afterReply("openai", { reasoning: [...summaries, REDACTED], calls: [LS] });
    const items = body.input.filter(({ type }: Loose) => type === "reasoning");
    expect(items).toMatchObject([{ summary: summaries.map((text) => ({ text })) }]);
  });

  test("Gemini's signature on a closing, empty text comes back", async () => {
    const { body } = await afterReply("google", { reasoning: "Hmm.", text: "Hello." });
    expect(body.contents[1].parts.at(-1)).toEqual({ text: "Hello.", thoughtSignature: expect.any(String) });
  });

  test.each(["anthropic", "openai", "google"] as const)("the %s server would notice a change", async (kind) => {
    const { transcript } = await afterReply(kind, { reasoning: "Hmm.", calls: [LS] });
    const { provider, call } = await rig(kind);
    const altered = JSON.stringify(transcript.for(provider.model)).replace(/[\w+/]{43}=/, "AAAA");
    expect((await call(JSON.parse(altered))).message).toContain("invalid signature");
  });
});

test("signature sent to another model: Gemini takes over in the middle of a turn", async () => {
  const first = await rig("anthropic");
  first.provider.script = [{ reasoning: "Hmm.", calls: [LS] }];
  const transcript = new Transcript().say("Go.");
  transcript.answer(first.provider.model, await first.call(transcript.for(first.provider.model)));
  const body = await (await rig("google")).send(transcript.for("gemini-3.5-flash"));
  expect(body.contents[1].parts).toMatchObject([{ thoughtSignature: "skip_thought_signature_validator" }]);
});
