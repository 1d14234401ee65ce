import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { LS, Transcript } from "./requests.ts";
import { KINDS, rig } from "./rig.ts";

describe.each(KINDS)("%s", (kind) => {
  test("gathers reasoning, text and calls in order, and previews only the text", async () => {
    const { provider, call, previews } = await rig(kind);
    const pwd = { name: "bash", input: { command: "pwd 🧗" } };
    provider.script = [{ reasoning: "Hmm.", text: ["Let me ", "look."], calls: [LS, pwd] }];
    expect(await call()).toMatchObject({
      type: "reply",
      stop: "done",
      parts: [
        { type: "reasoning", text: "Hmm." },
        { type: "text", text: "Let me look." },
        { type: "call", id: "call_1_0", name: "bash", arguments: '{"command":"ls"}' },
        { type: "call", id: "call_1_1", name: "bash", arguments: '{"command":"pwd 🧗"}' },
      ],
    });
    expect(previews).toEqual(["Let me ", "look."]);
  });

  test("previews text while the stream is still open", async () => {
    const { provider, call, previews } = await rig(kind);
    const between = (index: number) => expect.poll(() => previews.length, { timeout: 30_000 }).toBe(index + 1);
    provider.script = [{ text: ["one ", "two"], between }];
    expect((await call()).parts[0].text).toBe("one two");
  });

  test("counts cached tokens apart from input, and reasoning within output", async () => {
    const { call } = await rig(kind);
    expect((await call()).usage).toEqual({ input: 60, cacheRead: 40, cacheWrite: 0, output: 20 });
  });

  test.each(["length", "refusal"] as const)("reports a stop for %s", async (stop) => {
    const { provider, call } = await rig(kind);
    provider.script = [{ text: "Well", stop }];
    expect(await call()).toMatchObject({ stop, parts: [{ type: "text", text: "Well" }] });
  });

  test("carries a conversation through calls to its end", async () => {
    const { provider, call } = await rig(kind);
    provider.script = [{ calls: [LS, LS] }, { text: "Again.", calls: [LS] }, { text: "Done." }, { text: "Welcome." }];
    const transcript = new Transcript().say("List the files.");
    for (let step = 0; step < 3; step++) transcript.answer(provider.model, await call(transcript.for(provider.model)));
    expect((await call(transcript.say("Thanks.").for(provider.model))).parts[0].text).toBe("Welcome.");
    expect(provider.refusals).toEqual([]);
  });

  test("gives up on a reply with too many calls", async () => {
    const { provider, call } = await rig(kind);
    provider.script = [{ calls: Array.from({ length: LIMITS.replyCalls + 1 }, () => LS) }];
    expect(await call()).toMatchObject({ retryable: false, message: expect.stringContaining("128 tool calls") });
  });
});
