import { describe, expect, it } from "vitest";
import { message, textOf } from "../e2e/support.ts";
import { open, PRICE, rig, turn } from "./support.ts";

describe("structured output", () => {
  const SLIPS = [{ text: 'Here: {"price": 3.5}' }, { text: `{"price": 3.5, "code": "${"a".repeat(99)}!"}` }];
  const ANSWER = '{"price": 3.5, "code": "aa"}';

  it("has the model answer again until its answer fits", async () => {
    const { id } = await open([...SLIPS, { text: ANSWER }], {
      text: { format: { type: "json_schema", schema: PRICE } },
    });
    expect((await turn(id)).result.output_text).toBe(ANSWER);
    expect(JSON.stringify(rig.model.requests[0].body)).toContain("fits this JSON Schema");
    expect(JSON.stringify(rig.model.requests[2].body.messages.at(-1))).toContain("#/code");
  });

  it("binds a session of Anthropic's kind too, whose turn fails rather than end in another form", async () => {
    const session = await rig.open(() => SLIPS[0], {}, { belay: { output_schema: PRICE } });
    await session.turn("go", "retries_exhausted");
    rig.model.script = () => ({ text: ANSWER });
    await session.send(message("again"));
    await session.idle();
    expect(textOf((await session.events("agent.message")).at(-1))).toBe(ANSWER);
  });
});
