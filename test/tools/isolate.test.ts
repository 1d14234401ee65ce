import { expect, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { openIsolate } from "./runners.ts";

test.each([
  ["an endless loop", "while :; do :; done", /too many commands.*a limit of this sandbox/],
  ["endless recursion", "f() { f; }; f", /recursion depth.*a limit of this sandbox/],
  ["a value that keeps doubling", "x=a; while :; do x=$x$x; done", /string length limit/],
  ["an endless loop in awk", "awk 'BEGIN { while (1) {} }'", /maximum iterations/],
  ["a huge array in jq", "jq -n '[range(1e9)]'", /limit exceeded/],
  ["endless copying", "printf '%3000000s' x > a; while :; do cp a b; done", /handled more than/],
])("%s ends with an error that names the limit", async (_, command, problem) => {
  const box = await openIsolate();
  expect(await box.error("bash", { command })).toMatch(problem);
  expect(await box.sh("echo alive")).toBe("alive\n");
});

test("Huge output exhausts memory", async () => {
  const box = await openIsolate();
  await box.put({ f: "x".repeat(1_000_000) });
  const { text, live } = await box.call("bash", { command: "while :; do cat f; done" });
  expect(text.length).toBeLessThanOrEqual(LIMITS.toolResultBytes);
  expect(live.length).toBe(LIMITS.liveOutputBytes);
  expect(text.slice(-200)).toMatch(/output size exceeded.*\n\[Exit code 126]$/);
});

test("a full disk loses nothing, and can be cleared", async () => {
  const box = await openIsolate();
  await box.put({ kept: "kept" });
  for (let size = LIMITS.isolateDiskBytes; size >= 1; size /= 2) {
    await box.call("write", { file_path: `fill/${size}`, content: "x".repeat(size) });
  }
  expect(await box.error("write", { file_path: "kept", content: "longer" })).toContain("ENOSPC");
  expect(await box.sh("seq 1 20000")).toMatch(/could not be saved: the disk may be full/);
  expect(await box.sh("rm -r fill; echo more >> kept; cat kept")).toBe("keptmore\n");
});

test("files are capped by count", async () => {
  const box = await openIsolate();
  const problem = `at most ${LIMITS.isolateDiskEntries} files and directories`;
  await box.sh(`touch f{1..${LIMITS.isolateDiskEntries - 500}}`);
  expect(await box.error("bash", { command: "touch g{1..500}" })).toContain(problem);
  expect(await box.error("write", { file_path: "new", content: "" })).toContain(problem);
  await box.sh("mv f1 moved; rm f2");
  expect(await box.ok("write", { file_path: "new", content: "" })).toMatch(/^Created/);
});

test("saved output makes way for newer output", async () => {
  const box = await openIsolate();
  await box.put({ f: "x".repeat(0.75 * LIMITS.isolateValueBytes) });
  await box.sh("cat f");
  const newer = await box.sh("cat f");
  expect(newer).toContain(` ${await box.ok("glob", { pattern: "/tmp/belay-output/*" })}, `);
});

test.each(["git", "python3", "node"])("%s is plainly missing", async (program) => {
  const box = await openIsolate();
  expect(await box.error("bash", { command: program })).toBe(`bash: ${program}: command not found\n[Exit code 127]`);
});

test("no timer outlives a command", async () => {
  const box = await openIsolate();
  vi.useFakeTimers();
  try {
    const finished = box.sh("timeout 1 sleep 300; echo $?");
    await vi.advanceTimersByTimeAsync(2000);
    expect([await finished, vi.getTimerCount()]).toEqual(["124\n", 0]);
  } finally {
    vi.useRealTimers();
  }
});

test("disposing of the runner stops its calls", async () => {
  const box = await openIsolate();
  const finished = box.call("bash", { command: "sleep 300" });
  await box.sh("sleep 0.01", 1);
  box.runner.dispose();
  expect((await finished).text).toMatch(/interrupted/);
});
