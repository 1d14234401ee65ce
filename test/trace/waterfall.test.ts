import { expect, it } from "vitest";
import { traceSummary, waterfall } from "../../cli/output/waterfall.ts";
import { bash, fail, say } from "../world/model.ts";
import { World } from "../world/world.ts";

async function spansOf(script) {
  const session = await new World().open(script);
  await session.turn();
  const { resourceSpans } = await (await session.call("readTrace", { content: true })).json();
  return resourceSpans[0].scopeSpans[0].spans;
}

it("draws each span under its parent, at its place in the turn", async () => {
  const spans = await spansOf([fail(), bash("sleep 3000; append a x"), say("done")]);
  expect(Array.from(waterfall(spans, 100), ({ text }) => text).join("\n")).toMatchInlineSnapshot(`
    "2030-01-01T00:00:00.000Z
    invoke_agent a                 ██████████████████████   3.4 s  end_turn
      chat demo                    |                               error · 0 in, 0 out
      retry                        ███                     379 ms  Busy.
      chat demo                      |                             10 in, 2 out
      sandbox start                  |                             container
      execute_tool bash              ████████████████████     3 s  sleep 3000; append a x
        command                      ████████████████████     3 s
          checkpoint                                    |
      chat demo                                         |          10 in, 2 out"
  `);
  expect(traceSummary(spans)).toBe("3 model calls · 1 tool call · 24 tokens · $0.006");
});

it.each([40, 80, 200])("passes no terminal escape or line break on, and fits %i columns", async (columns) => {
  const hostile = `\x1b[2J\x1b]0;title\x07\x9b1A\u202e\r\nforged ${"x".repeat(300)}`;
  const rows = [...waterfall(await spansOf([fail({ message: hostile }), bash(`echo ${hostile}`)]), columns)];
  for (const { text } of rows) {
    expect(text).not.toMatch(/\p{C}|title/u);
    expect(text.length).toBeLessThanOrEqual(columns);
  }
  expect(rows.find(({ text }) => text.includes("retry")).style).toBe("red");
});
