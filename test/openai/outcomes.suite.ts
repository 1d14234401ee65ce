import { describe, expect, it } from "vitest";
import { call, textOf } from "../e2e/support.ts";
import { all, api, itemsOf, open, rig, send, short, turn, turnsOf } from "./support.ts";

describe("an outcome", () => {
  const setOutcome = (model) => ({
    type: "agent.session.input.set_outcome",
    outcome: { input: "It is final.", max_iterations: 3, model },
  });

  it("starts no work, and has its own model grade each turn", async () => {
    const verdict = (result) => call("submit_verdict", { result, explanation: "Judged." });
    const replies = [{ text: "draft" }, verdict("needs_revision"), { text: "final" }, verdict("satisfied")];
    const {
      id: session_id,
      outcome,
      status,
    } = await open((_, index) => replies[index], {}, { events: [setOutcome(rig.model.model)] });
    expect([status, outcome.remaining_iterations]).toEqual(["idle", 3]);
    const { events } = await turn(session_id);
    const round = ["turn.created", "turn.completed", "outcome.evaluation.started", "outcome.evaluation.completed"];
    expect(events.map(short).filter((type) => /outcome|subagent|created|completed|idle/.test(type))).toEqual([
      ...round,
      ...round,
      "idle",
    ]);
    expect(events.map(({ delta }) => delta ?? "").join("")).toBe("draftfinal");
    const turns = await turnsOf(session_id);
    expect(await all(api().sessions.turns.list(session_id, { limit: 1 }))).toEqual(turns.toReversed());
    const evaluations = await all(
      api().sessions.outcomeEvaluations.list(outcome.id, { session_id, order: "asc", limit: 1 }),
    );
    expect(evaluations).toMatchObject([
      { turn_id: turns[0].id, verdict: "needs_revision", feedback: "Judged." },
      { turn_id: turns[1].id, verdict: "pass" },
    ]);
    expect((await itemsOf(session_id)).map(textOf)).toEqual(["go", "draft", "final"]);

    // The demo model calls no verdict, which shows that it is the one that grades.
    Object.assign(rig.model, { script: () => ({ text: "more" }), requests: [] });
    await send(session_id, setOutcome(rig.model.model), setOutcome("demo"));
    expect((await turn(session_id)).events.map(short)).toContain("outcome.evaluation.failed");
    expect(rig.model.requests).toHaveLength(1);
  });

  it("grades nothing once it is cleared", async () => {
    const { id } = await open([{ text: "done" }], {}, { events: [setOutcome(rig.model.model)] });
    await send(id, { type: "agent.session.input.clear_outcome" });
    expect((await turn(id)).events.at(-1).session.outcome).toBeNull();
    expect(rig.model.requests).toHaveLength(1);
  });
});
