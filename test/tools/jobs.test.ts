import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { hasLinux, openDisk, RUNNERS } from "./runners.ts";
import type { Sandbox } from "./sandbox.ts";

const GATE = "until [ -e gate ]; do sleep 0.02; done";

async function start(box: Sandbox, command: string, more = {}): Promise<string> {
  return (await box.call("bash", { command, background: true, ...more })).job.id;
}

/** Time passes as usual, and jumps when it is told to. */
function useJumpingTime() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => void vi.useRealTimers());
}

/** Starts a call, and jumps by `ms` once its command runs. */
async function outlast(box: Sandbox, ms: number, input) {
  const result = box.call("bash", { ...input, command: `echo early; touch ready; ${input.command}` });
  await box.sh("until [ -e ready ]; do sleep 0.01; done; rm ready; sleep 0.05", 1);
  vi.advanceTimersByTime(ms);
  return { result };
}

/** Pages through a job's output. */
async function readAll(box: Sandbox, id: string): Promise<string> {
  let all = "";
  for (let offset = "0"; offset;) {
    const page = await box.ok("job", { action: "read", id, offset: Number(offset) });
    const [, text, start, end, next] = /^(.*?)\[Bytes (\d+) to (\d+) of \d+\.(?: Go on from offset (\d+))?/s.exec(
      page,
    )!;
    expect(start).toBe(offset);
    all += Buffer.from(text)
      .subarray(0, Number(end) - Number(start))
      .toString();
    offset = next;
  }
  return all;
}

describe.each(RUNNERS)("jobs on the $name runner", ({ name, open }) => {
  test("a command with no timeout becomes a job, and leaves the shell's state alone", async () => {
    const box = await open();
    useJumpingTime();
    const call = await outlast(box, LIMITS.foregroundMs, { command: `export A=job; ${GATE}; echo late; cd /` });
    const { job, text, isError, background } = await call.result;
    expect({ isError, background }).toEqual({ isError: false, background: true });
    expect(text).toContain(
      `${name === "disk" ? "early\n" : ""}[The command is running as the job ${job.id}, for at most 24 h.`,
    );

    vi.advanceTimersByTime(LIMITS.defaultCommandMs);
    await box.sh("export A=mine; touch gate");
    const report = await box.ok("job", { action: "wait", id: job.id });
    expect(report).toMatch(/late\n\[\w+ ended with exit code 0 after 12 min/);
    expect(text + report).toMatch(/^(?!.*early.*early).*early/s);
    expect(await box.sh("pwd; echo $A")).toBe("/workspace\nmine\n");
  });

  test("a command with a timeout of its own is waited for", async () => {
    const box = await open();
    useJumpingTime();
    const call = await outlast(box, 2 * LIMITS.foregroundMs, { command: GATE, timeout_ms: LIMITS.commandMs });
    await box.put({ gate: "" });
    expect(await call.result).toMatchObject({ text: "early\n", background: false });
  });

  test.each([
    [{}, LIMITS.jobMs],
    [{ timeout_ms: 50_000 }, 50_000],
  ])("a job with %j is stopped at its limit", async (more, limitMs) => {
    const box = await open();
    useJumpingTime();
    const id = await start(box, "sleep 3000; ".repeat(40), more);
    vi.advanceTimersByTime(limitMs);
    expect(await box.error("job", { action: "wait", id })).toMatch(/reached its time limit/);
  });

  test("there are only so many jobs, and a command that cannot become one has a timeout", async () => {
    const box = await open();
    useJumpingTime();
    const ids = [];
    while (ids.length < LIMITS.runningJobs) ids.push(await start(box, "sleep 3000"));
    expect(await box.error("bash", { command: "touch ran", background: true })).toMatch(/^Nothing was run. 16 jobs/);
    const call = await outlast(box, LIMITS.defaultCommandMs, { command: "sleep 3000" });
    expect((await call.result).text).toMatch(/timed out.*could not become a job/);

    await box.ok("job", { action: "kill", id: ids[0] });
    await start(box, "sleep 3000");
    expect((await box.ok("job", { action: "list" })).match(/is still running.*: sleep 3000/g)).toHaveLength(16);
    expect(await box.sh("ls")).toBe("[No output]");
    for (const id of (await box.ok("job", { action: "list" })).match(/^\w+/gm)!)
      await box.ok("job", { action: "kill", id });
  });

  test("a wait that times out or is interrupted leaves the job running", async () => {
    const box = await open();
    const id = await start(box, `${GATE}; exit 2`);
    expect(await box.ok("job", { action: "wait", id, timeout_ms: 0 })).toMatch(/is still running after \d+ s/);
    const wait = box.request("job", { action: "wait", id });
    await box.runner.run(wait, { offset: 0, waitMs: 0 });
    expect(box.textOf(await box.runner.cancel(wait.id))).toMatch(/interrupted, but not the job/);
    await box.runner.cancel(id.slice("job_".length));

    await box.put({ gate: "" });
    const ended = await box.runner.jobs([id], { waitMs: 30_000 });
    expect(ended).toEqual([{ id, text: expect.stringContaining("exit code 2"), reported: false }]);
  });

  test.each([
    [0, true],
    [1, false],
  ])("an end during a wait by thread %i counts as reported: %s", async (thread, reported) => {
    const box = await open();
    const id = await start(box, GATE);
    const polling = box.runner.jobs([id], { waitMs: 30_000 });
    await box.runner.run(box.request("job", { action: "wait", id }, thread), { offset: 0, waitMs: 0 });
    await box.put({ gate: "" });
    expect(await polling).toMatchObject([{ id, reported }]);
  });

  test("long output is read by offset, whole and in whole characters", async () => {
    const box = await open();
    const content = Array.from({ length: 9000 }, (_, line) => `${line} ${"😀é".repeat(line % 13)}\n`).join("");
    await box.put({ content });
    const id = await start(box, "cat content");
    const report = await box.ok("job", { action: "wait", id });
    expect(report).toMatch(/^\[Output before byte \d+ is left out. Read it from offset 0.\]\n[^�]*\n8999 /);
    expect(await readAll(box, id)).toBe(content);
    expect(await box.ok("job", { action: "read", id })).toMatch(/^\[Bytes (\d+) to \1 of \1\.\]/);
  });

  test("mistakes name their cause, and old jobs are forgotten", async () => {
    const box = await open();
    expect(await box.ok("job", { action: "list" })).toBe("This sandbox has no jobs.");
    expect(await box.error("job", { action: "poll" })).toMatch(/action must be wait, read, kill or list/);
    expect(await box.error("job", { action: "wait" })).toMatch(/Give the job's id/);
    const id = await start(box, "true");
    expect(await box.error("job", { action: "read", id, offset: 9 })).toMatch(/has only 0 bytes/);
    await box.ok("job", { action: "wait", id });
    for (let n = 0; n < LIMITS.endedJobs; n++) await box.ok("job", { action: "wait", id: await start(box, "true") });
    expect(await box.error("job", { action: "kill", id })).toMatch(/has no job/);
    expect(await box.runner.jobs([id], { waitMs: 30_000 })).toMatchObject([
      { text: expect.stringMatching(/no longer/) },
    ]);
  });
});

describe.runIf(hasLinux)("the output of a real job", () => {
  test("a character that is half written waits for the next read", async () => {
    const box = await openDisk();
    const id = await start(box, `printf 'a\\xf0\\x9f'; touch ready; ${GATE}; printf '\\x98\\x80'`);
    await box.sh("until [ -e ready ]; do sleep 0.01; done");
    expect(await box.ok("job", { action: "read", id })).toMatch(/^a\n\[Bytes 0 to 1 of 1/);
    expect(await box.ok("job", { action: "wait", id, timeout_ms: 0 })).not.toContain("�");
    await box.put({ gate: "" });
    expect(await box.ok("job", { action: "wait", id })).toMatch(/^😀\n/);
  });

  test("bytes that are not text still page, and a removed file leaves the end", async () => {
    const box = await openDisk();
    const id = await start(box, "head -c 300000 /dev/zero | tr '\\0' '\\377'");
    await box.ok("job", { action: "wait", id });
    expect(await box.ok("job", { action: "read", id, offset: 0 })).toMatch(/Go on from offset 49152\./);
    await box.sh("rm ../tmp/belay-output/*");
    expect(await box.ok("job", { action: "read", id, offset: 0 })).toMatch(/^\[Bytes 0 to \d+ were not kept/);
  });
});
