import { expect, test } from "vitest";
import { errorsOf } from "../../console/pages/reference-routes.ts";
import { barsOf, branchOf } from "../../console/session/spans.ts";
import { Transcript } from "../../console/session/transcript.ts";

const AT = "2026-12-01T09:30:00.000Z";
const said = (id: string, processed_at = AT) => ({
  type: "user.message",
  id,
  processed_at,
  content: [{ type: "text", text: id }],
});
const rewound = (id: string, to_event_id: string) => ({ type: "belay.rewound", id, to_event_id });

function fold(...events) {
  const transcript = new Transcript();
  for (const event of events) transcript.see({ processed_at: AT, ...event });
  return transcript;
}

test("a queued message is shown once, where the model read it", () => {
  const { main } = fold(said("late", null), { ...said("reply"), type: "agent.message" }, said("late"));
  expect(main.rows.map(({ id }) => id)).toEqual(["reply", "late"]);
  expect(main.queued.size).toBe(0);
});

test("an event of an unknown type is shown by its name, even if it names a call", () => {
  const call = { type: "agent.tool_use", id: "call", name: "bash", input: {}, evaluated_permission: "allow" };
  const { main } = fold(call, { type: "belay.novelty", id: "new", tool_use_id: "call", size: 7 });
  expect(main.rows[1]).toMatchObject({ text: "belay.novelty", detail: expect.stringContaining('"size": 7') });
});

test("a rewind into what an earlier one undid makes that count again", () => {
  const undone = (...events) => events.map(({ id }) => id).filter((id) => fold(...events).history.isUndone(id));
  const first = [said("a"), said("b"), said("c"), rewound("r1", "a"), said("d")];
  expect(undone(...first)).toEqual(["b", "c"]);
  expect(undone(...first, rewound("r2", "b"), said("e"))).toEqual(["c", "r1", "d"]);
  expect(undone(...first, said("e"), rewound("r2", "d"))).toEqual(["b", "c", "e"]);
});

test("a call's point is its result, so that a fork there does not cut the call short", () => {
  const { history } = fold(
    said("a"),
    { type: "agent.tool_use", id: "call", name: "bash", input: { command: "make" }, evaluated_permission: "allow" },
    { type: "belay.checkpoint", id: "saved" },
    { type: "agent.tool_result", id: "result", tool_use_id: "call", content: [], is_error: false },
  );
  expect(history.points).toMatchObject([
    { id: "a" },
    { id: "result", summary: "make", previous: "a", savedAt: "saved" },
  ]);
});

test("the waterfall nests spans, and shortens waits but not work", () => {
  const nanos = (ms: number) => `${Date.parse(AT) + ms}000000`;
  const span = (name, parentSpanId, start, end) => ({
    name,
    spanId: name,
    parentSpanId,
    startTimeUnixNano: nanos(start),
    endTimeUnixNano: nanos(end),
  });
  const spans = [
    span("approval", "turn", 0, 60_000),
    span("command", "turn", 60_000, 65_000),
    span("checkpoint", "command", 65_000, 65_000),
    span("turn", "session", 0, 65_000),
    span("later", "session", 900_000, 900_040),
    span("session", undefined, 0, 900_040),
  ];
  const bars = barsOf({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  expect(bars.map((bar) => [bar.span.name, bar.depth, bar.start, bar.end])).toEqual([
    ["session", 0, 0, 7040],
    ["turn", 1, 0, 6000],
    ["approval", 2, 0, 1000],
    ["command", 2, 1000, 6000],
    ["checkpoint", 3, 6000, 6000],
    ["later", 1, 7000, 7040],
  ]);
  expect(branchOf(bars, "turn")).toEqual(bars.slice(1, 5));
});

test("the reference says that an import may conflict with an earlier use of its idempotency key", () => {
  const route = { method: "post", path: "/import", operationId: "importSession", responses: {}, "x-belay-scopes": {} };
  expect(errorsOf(route)).toContainEqual(["409", expect.stringContaining("Idempotency-Key")]);
});
