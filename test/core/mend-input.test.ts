import { expect, it } from "vitest";
import { mendInput } from "../../src/core/loop/mend-input.ts";
import { calls } from "../world/model.ts";
import { World } from "../world/world.ts";

const INTEGER = { type: "integer" };
const $defs = { item: { type: "object", properties: { n: INTEGER } }, loop: { $ref: "#/$defs/loop" } };
const mended = (schema, a) => mendInput({ a }, { properties: { a: schema }, $defs }, 64);

it.each([
  [INTEGER, "3", 3],
  [{ type: "boolean" }, "false", false],
  [{ type: "array", items: INTEGER }, '[1, "2"]', [1, 2]],
  [{ anyOf: [{ $ref: "#/$defs/item" }, { type: "null" }] }, '{"n": "1"}', { n: 1 }],
  [{ $ref: "#/$defs/item" }, { n: null }, {}],
  [{ ...$defs.item, additionalProperties: false }, { unknown: null }, {}],
])("mends a slip whose meaning is plain (%#)", (schema, written, meant) => {
  expect(mended(schema, written)).toEqual({ a: meant });
});

it.each([
  [{ type: ["string", "integer"] }, "3"],
  [{}, "3"],
  [INTEGER, "1.5"],
  [INTEGER, "three"],
  [INTEGER, "12345678901234567890"],
  [{ type: ["integer", "null"] }, null],
  [{ ...$defs.item, required: ["n"] }, { n: null }],
  [{ $ref: "#/$defs/loop" }, "3"],
])("leaves alone what may be meant, or is not plain (%#)", (schema, written) => {
  expect(mended(schema, written)).toEqual({ a: written });
});

it("gives a client the mended input, and the provider its own", async () => {
  const input_schema = { type: "object", properties: { n: INTEGER, note: { type: "string" } } };
  const agent = { tools: [{ type: "custom", name: "ask", description: "Asks.", input_schema }] };
  const world = new World();
  const session = await world.open([calls(["ask", { n: "3", note: null }])], { agent });
  await session.turn("go", "requires_action");
  const { id, input } = await session.saw("agent.custom_tool_use");
  expect(input).toEqual({ n: 3 });
  await session.send({ type: "user.custom_tool_result", custom_tool_use_id: id });
  await session.saw("agent.message");
  expect(world.model.requests[1].messages[1].parts[0].input).toEqual({ n: "3", note: null });
});
