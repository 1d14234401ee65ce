import assert from "node:assert/strict";
import type { ModelRequest } from "../../src/core/ports/model.ts";

export const USAGE = { input: 10, output: 2, cacheRead: 0, cacheWrite: 0 };

export const say = (text: string) => ({ type: "reply", parts: [{ type: "text", text }], stop: "done", usage: USAGE });
export const calls = (...list: [name: string, input: unknown][]) => ({
  ...say(""),
  parts: list.map(([name, input], index) => ({
    type: "call",
    id: `call_${index}`,
    name,
    arguments: typeof input === "string" ? input : JSON.stringify(input),
  })),
});
export const bash = (command: string) => calls(["bash", { command }]);
export const fail = (failure = {}) => ({
  type: "failure",
  kind: "overloaded",
  message: "Busy.",
  retryable: true,
  ...failure,
});
export const HANG = new Promise(() => {});

function isWellFormed(value): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "object")
    for (const key in value) if (!key.isWellFormed() || !isWellFormed(value[key])) return false;
  return true;
}

/** Throws unless the messages are what `ModelRequest` promises, which is all that providers ask. */
export function assertValidHistory(messages: ModelRequest["messages"]) {
  assert.equal(messages[0]?.role, "user", "the first message is not the user's");
  assert.notEqual(messages.at(-1).role, "assistant", "the last message is the assistant's");
  const ids = new Set();
  for (const [index, message] of messages.entries()) {
    const content = message.content ?? message.parts ?? message.results ?? [{ type: "text", text: message.text }];
    assert.ok(content.length > 0, "a message is empty");
    for (const part of content.flatMap((item) => item.content ?? item)) {
      if (part.type === "text") assert.ok(part.text.trim(), "a text is blank");
    }
    if (message.role === "tool") {
      assert.ok(
        messages[index - 1].parts?.some((part) => part.type === "call"),
        "results follow no call",
      );
      assert.ok(
        message.results.every((result) => result.content.length > 0),
        "a result is empty",
      );
    }
    if (message.role !== "assistant") continue;
    assert.notEqual(message.parts.at(-1).type, "reasoning", "reasoning leads to nothing");
    const called = message.parts.filter((part) => part.type === "call");
    for (const { id, name } of called) {
      assert.match(`${id} ${name}`, /^[\w-]{1,40} [\w-]{1,64}$/);
      assert.ok(!ids.has(id) && ids.add(id), "a call id is used twice");
    }
    const answered = messages[index + 1].results?.map((result) => result.callId) ?? [];
    assert.deepEqual(
      answered,
      called.map((call) => call.id),
      "calls and results differ",
    );
  }
  assert.ok(isWellFormed(messages), "a string has a lone surrogate");
}

/** Answers from `script`: a function of the request, or a list with one item for each attempt. */
export class FakeModel {
  script = [];
  readonly requests = [];

  /** A dollar for each thousand tokens out, and a tenth of that for those in. */
  price = (usage) => (usage.input + usage.cacheRead + usage.cacheWrite) / 10_000 + usage.output / 1000;

  windowTokens = 100_000_000;

  /** Every history has a note of the date. Unless this is set, it is left out of `requests` and of what `script` gets. */
  seesDate = false;

  async terms() {
    return { price: this.price, outputTokens: 1000, windowTokens: this.windowTokens };
  }

  async call(whole: ModelRequest, { signal }) {
    assertValidHistory(whole.messages);
    const messages = whole.messages.filter(({ text }) => this.seesDate || !text?.startsWith("Today is "));
    const request = { ...whole, messages };
    const attempt = this.requests.push({ ...request, at: Date.now() }) - 1;
    const aborted = new Promise((resolve) =>
      signal.addEventListener("abort", () => resolve(fail({ mayHaveCost: true }))),
    );
    if (signal.aborted) return fail();
    const outcome = Array.isArray(this.script) ? (this.script[attempt] ?? say("done")) : this.script(request);
    return Promise.race([outcome, aborted]);
  }
}
