import { describe, expect, test } from "vitest";
import { z } from "zod";
import { LIMITS } from "../../src/limits.ts";
import { parseInput } from "../../src/sandbox/tools/input.ts";
import { RUNNERS } from "./runners.ts";

test.each([
  ["must not be empty", z.array(z.int()).min(1), []],
  ["must have at least 3 characters", z.string().min(3), "ab"],
  ["must have exactly 2 characters", z.string().length(2), "a"],
  ["must have exactly 2 items", z.array(z.int()).length(2), [1, 2, 3]],
  ["must have at most 1 item", z.array(z.int()).max(1), [1, 2]],
  ["must be at least 1", z.int().min(1), 0],
  ["must be over 0", z.number().positive(), 0],
  ["must be under 1", z.number().lt(1), 1],
])("a refusal states the bound that was broken: %s", async (problem, field, value) => {
  expect(await parseInput(z.object({ field }), { field: value })).toEqual({
    problem: `Nothing was done: field ${problem}.`,
  });
});

describe.each(RUNNERS)("a model's input on the $name runner", ({ open }) => {
  test.each([
    ["bash", {}, "Give a command to run"],
    ["bash", { command: ["touch", "x"] }, "command must be a string"],
    ["bash", { command: "touch x\0" }, "command must not contain a NUL"],
    ["bash", { command: "touch x", cwd: "d", timeout: 5 }, 'there is no field named "cwd" or "timeout"'],
    ["bash", { command: "touch x", timeout_ms: "soon" }, "timeout_ms must be a number"],
    ["bash", { command: "touch x", timeout_ms: 1.5 }, "timeout_ms must be a whole number"],
    ["bash", { command: "touch x", timeout_ms: -1 }, "timeout_ms must be at least 0"],
    ["bash", { command: "touch x", timeout_ms: 1e12 }, `timeout_ms must be at most ${LIMITS.commandMs}`],
    ["bash", { command: "touch x", restart: "yes" }, "restart must be true or false"],
    ["read", { file_path: "" }, "file_path must not be empty"],
    ["read", { file_path: "a".repeat(5000) }, `file_path must have at most ${LIMITS.pathChars} characters`],
    ["read", { file_path: "f", view_range: [1] }, "view_range must be [first line, last line]"],
    ["read", { file_path: "f", view_range: "1-20" }, "view_range must be an array. The"],
    ["read", { file_path: "f", view_range: [5, 2] }, "view_range must not end before it starts"],
    ["read", { file_path: "f", view_range: [-20, -1] }, "view_range must count lines from the start"],
    ["write", { file_path: "x" }, "content is required"],
    ["write", { file_path: "x", content: null }, "content is required"],
    ["write", { file_path: "x", content: { a: 1 } }, "content must be a string"],
    ["write", { file_path: "x\0", content: "" }, "file_path must not contain a NUL"],
    ["write", JSON.parse('{"__proto__": {"file_path": "x", "content": ""}}'), "file_path is required"],
    ["edit", { file_path: "x", old_string: "a" }, "new_string is required"],
    ["edit", { file_path: "x", old_string: "a", new_string: "b" }, "/workspace/x does not exist"],
    [
      "grep",
      { pattern: "a", "-i": true },
      'no field named "-i". The grep tool takes pattern, path, glob, context, names_only.',
    ],
    ["Bash", { command: "touch x" }, 'no tool named "Bash". It has bash, read, write, edit, glob, grep.'],
    ["constructor", {}, "no tool named"],
  ])("%s refuses mistake %#, and does nothing", async (tool, input, problem) => {
    const box = await open();
    expect(await box.error(tool, input)).toContain(problem);
    expect(await box.ok("glob", { pattern: "**" })).toBe("No files match.");
  });

  test("one refusal names every problem and the right fields", async () => {
    expect(await (await open()).error("read", { path: "f" })).toBe(
      'Nothing was done: file_path is required; there is no field named "path". The read tool takes file_path, view_range.',
    );
  });

  test("a timeout of 0 is the default", async () => {
    const box = await open();
    expect(await box.ok("bash", { command: "sleep 0.02; echo done", timeout_ms: 0 })).toBe("done\n");
  });

  test("a lone surrogate becomes a replacement character everywhere", async () => {
    const box = await open();
    await box.put({ "a\ud83d": "b\ud83d" });
    expect(await box.sh("cat 'a\ud83d'; ls")).toBe("b\ufffda\ufffd\n");
  });
});
