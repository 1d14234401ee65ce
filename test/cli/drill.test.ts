import { describe, expect, it } from "vitest";
import { report } from "../../cli/commands/drill.ts";
import { dealt, seededRandom } from "../../cli/drill/random.ts";
import { judge, spreadOf } from "../../cli/drill/verdict.ts";
import { Terminal } from "../../cli/output/terminal.ts";

const sound = { acknowledged: ["a 1", "b 2"], recovered: ["a 1", "b 2"] };

describe("a drill's verdict", () => {
  it("passes when every acknowledged write is there once, whatever became of the others", () => {
    const evidence = { ...sound, recovered: ["a 1", "unacknowledged 9", "b 2"], effects: ["x", "y"] };
    expect(judge(evidence)).toEqual({ committed: 2, recovered: 2, lost: [], repeated: [], passed: true });
  });

  it.each([
    ["a lost write", { recovered: ["b 2"] }, { recovered: 1, lost: ["write a 1"] }],
    ["a loss that a second run of the step covered up", { recovered: ["a 7", "b 2"] }, { lost: ["write a 1"] }],
    ["a lost event", { events: { seen: ["e1", "e2"], kept: ["e1", "e3"] } }, { lost: ["event e2"] }],
    ["a step that wrote twice", { recovered: ["a 7", "a 1", "b 2"] }, { lost: [], repeated: ["write a"] }],
    ["a write that was restored twice", { recovered: ["a 1", "b 2", "b 2"] }, { repeated: ["write b"] }],
    ["a request that was sent twice", { effects: ["x", "y", "x"] }, { repeated: ["request x"] }],
    ["a run that proved nothing", { acknowledged: [] }, { committed: 0 }],
  ])("catches %s", (_, fault, found) => {
    expect(judge({ ...sound, ...fault })).toMatchObject({ ...found, passed: false });
  });

  it("names a loss, and makes the command fail", () => {
    let screen = "";
    const sink = { write: (text) => (screen += text) };
    expect(report(new Terminal(false, sink, sink), { ...sound, recovered: ["b 2"] }, [], 5)).toBe(1);
    expect(screen).toMatch(/Lost +1: write a 1\n.*--seed 5/s);
  });

  it("orders times as numbers", () => {
    expect([spreadOf([900, 10_000, 80]), spreadOf([])]).toEqual([{ median: 900, max: 10_000 }, null]);
  });
});

it("a seed fixes the order of the kills, and each kind gets its share", () => {
  const kills = (seed) => dealt(["a", "b"], 21, seededRandom(seed)).join("");
  expect(kills(1)).toBe(kills(1));
  expect(kills(1)).not.toBe(kills(2));
  expect(kills(1).split("").sort().join("")).toBe("a".repeat(11) + "b".repeat(10));
});
