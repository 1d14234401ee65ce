// Every request repeats the history, so whatever reads all of it again makes a long turn's time grow as its square.
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { NO_USAGE } from "../../src/core/log/state.ts";
import { toPrompt } from "../../src/models/prompt.ts";
import { CHAT_DIALECT } from "../../src/models/provider.ts";
import { windowShown } from "../../src/models/server-window.ts";
import { toTool } from "../../src/models/tools.ts";

const said = (text) => ({ role: "user", content: [{ type: "text", text }] });
const MESSAGES = {
  user: said,
  system: (text) => ({ role: "system", text }),
  assistant: (text) => ({
    role: "assistant",
    parts: [
      { type: "reasoning", text },
      { type: "text", text },
    ],
  }),
  tool: (text) => ({ role: "tool", results: [{ callId: text, name: "bash", content: [], isError: false }] }),
};
const promptOf = (messages, dialect = CHAT_DIALECT) => toPrompt({ system: "", tools: [], messages }, dialect);

it("converts all before a history's latest reply once", () => {
  const messages = ["user", "system", "assistant", "tool", "assistant"].map((role) => MESSAGES[role]("a"));
  const [first, second] = [promptOf(messages), promptOf([...messages, said("b")])];
  expect(first.slice(0, 3).map((message, index) => message === second[index])).toEqual([true, true, true]);
});

it("gives the same prompt whatever it converted before", async () => {
  const dialects = fc.record({
    systemMessages: fc.constantFrom("anywhere", "before_reply", "nowhere"),
    joinsUserMessages: fc.boolean(),
    quirks: fc.record({ bridges: fc.boolean(), replay: fc.constantFrom("as_received", "always") }),
  });
  // Each change drops some messages from the end, as an omission does, and adds one.
  const change = fc.tuple(fc.constantFrom(0, 0, 0, 1, 3), fc.constantFrom(...Object.keys(MESSAGES)));
  await fc.assert(
    fc.property(dialects, fc.array(change, { maxLength: 30, size: "max" }), (own, changes) => {
      const dialect = { ...CHAT_DIALECT, ...own };
      let messages = [said("Go.")];
      for (const [index, [dropped, role]] of changes.entries()) {
        messages = [...messages.slice(0, Math.max(1, messages.length - dropped)), MESSAGES[role](`m${index}`)];
        expect(promptOf(messages, dialect)).toEqual(promptOf(structuredClone(messages), dialect));
      }
    }),
  );
});

it("converts each tool once, and again for a model that takes another form", () => {
  const spec = { name: "note", description: "", inputSchema: { properties: { text: { maxLength: 5000 } } } };
  expect(toTool(spec, CHAT_DIALECT)).toBe(toTool(spec, CHAT_DIALECT));
  expect(toTool(spec, CHAT_DIALECT).inputSchema.properties).toEqual({ text: {} });
  expect(toTool(spec, { ...CHAT_DIALECT, compilesSchemas: false }).inputSchema).toMatchObject(spec.inputSchema);
});

it("does not measure a prompt whose count shows no window", () => {
  const request = {
    get messages() {
      throw new Error("The history was read.");
    },
  };
  expect(windowShown(request, { ...NO_USAGE, input: 5000 }, { assumed: 128_000 })).toBeUndefined();
});
