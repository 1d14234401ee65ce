// Every request repeats the history, so whatever reads all of it again makes a long turn's time grow as its square.
import { expect, it } from "vitest";
import { NO_USAGE } from "../../src/core/log/state.ts";
import { toPrompt } from "../../src/models/prompt.ts";
import { CHAT_DIALECT } from "../../src/models/provider.ts";
import { windowShown } from "../../src/models/server-window.ts";
import { toTool } from "../../src/models/tools.ts";

it("converts each step of a history once", () => {
  const messages = [
    { role: "assistant", parts: [{ type: "call", id: "a", name: "bash", input: {} }] },
    { role: "tool", results: [{ callId: "a", name: "bash", content: [], isError: false }] },
  ];
  const [first, second] = [1, 2].map(() => toPrompt({ system: "", tools: [], messages }, CHAT_DIALECT));
  expect(first.map((message, index) => message === second[index])).toEqual([true, true]);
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
