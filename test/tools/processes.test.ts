import { ChildProcess } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmdirSync, statSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DiskShell } from "../../container/runner/disk-shell.ts";
import { Processes } from "../../container/runner/processes.ts";
import { LIMITS } from "../../src/limits.ts";
import { Gate } from "../../src/util/gate.ts";
import { hasLinux, openDisk } from "./runners.ts";
import type { Sandbox } from "./sandbox.ts";

function isAlive(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch {
    return false;
  }
}

/** A command that writes its pid to the file `name`, and sleeps. */
const sleeper = (name: string, first = ":") => `bash -c '${first}; echo $$ > ${name}; exec sleep 300'`;
const started = (name: string) => `until [ -s ${name} ]; do sleep 0.01; done`;

/** The pid of a `sleeper`, which ends with the test at the latest. */
function pidOf(box: Sandbox, name: string): number {
  const pid = Number(readFileSync(`${box.root}/workspace/${name}`, "utf8"));
  expect(pid).toBeGreaterThan(1);
  onTestFinished(() => {
    if (isAlive(pid)) process.kill(pid, "SIGKILL");
  });
  return pid;
}

describe.runIf(hasLinux)("real processes", () => {
  test.each(["", "setsid", "setsid env -i"])("Background child holds the pipe: %j", async (prefix) => {
    const box = await openDisk();
    const result = await box.call("bash", { command: `${prefix} ${sleeper("pid")} & ${started("pid")}; echo ok` });
    const pid = pidOf(box, "pid");
    expect(result).toMatchObject({ text: "ok\n", isError: false, background: true });
    expect(isAlive(pid)).toBe(true);

    process.kill(pid);
    await vi.waitUntil(() => !isAlive(pid), 30_000);
    expect((await box.call("bash", { command: "true" })).background).toBe(false);
  });

  test("a command that is cancelled as it starts leaves no process, even if its shell is slow to die", async () => {
    const { root } = await openDisk();
    const kill = vi.spyOn(ChildProcess.prototype, "kill").mockReturnValue(true);
    onTestFinished(() => kill.mockRestore());
    const state = { directory: root, variables: { PATH: process.env.PATH } };
    const shell = new DiskShell({ ...state, scratch: root, processes: new Processes(false), gate: new Gate() });
    const signals = { cancel: AbortSignal.abort(), timeout: new AbortController().signal };
    expect(await shell.run({ script: "sleep 300", state, onOutput() {}, ...signals })).toEqual({ status: "cancel" });
    expect(shell.hasBackground()).toBe(false);
  });

  test("a background process may write on after its call has ended", async () => {
    const box = await openDisk();
    await box.sh(`(${started("gate")}; seq 1 100000 && echo yes > survived) & echo ok`);
    expect(await box.sh(`echo go > gate; ${started("survived")}; cat survived`)).toBe("yes\n");
  });

  test("Timeout kills only the shell: the whole group dies, though it ignores SIGTERM", async () => {
    const box = await openDisk();
    const names = ["job", "piped", "daemon"];
    const text = await box.timeOut(`
      setsid ${sleeper("daemon")} &
      ${sleeper("job")} &
      (${names.map(started).join("; ")}; touch ready) &
      ${sleeper("piped", 'trap "" TERM')} | cat`);
    const alive = names.map((name) => isAlive(pidOf(box, name)));
    expect(text).toMatch(/timed out/);
    expect(alive).toEqual([false, false, true]);
  });

  test("cancel also kills what the command detached, and spares what earlier commands left", async () => {
    const box = await openDisk();
    await box.sh(`${sleeper("earlier")} >/dev/null 2>&1 & ${started("earlier")}`);
    const earlier = pidOf(box, "earlier");
    const command = `setsid env -i ${sleeper("daemon")} & ${started("daemon")}; echo up; sleep 300`;
    const request = box.request("bash", { command });
    await box.awaitOutput(request, "up");
    const daemon = pidOf(box, "daemon");
    await box.runner.cancel(request.id);
    expect([isAlive(earlier), isAlive(daemon)]).toEqual([true, false]);
  });

  test("Output stops after reattach: live output is read by offset, in whole characters", async () => {
    const box = await openDisk();
    const command = `printf 'one\\xf0\\x9f'; ${started("gate")}; printf '\\x98\\x80two'`;
    const request = box.request("bash", { command });
    const first = await box.awaitOutput(request, "one");
    expect(first.output).toBe("one");
    expect(await box.runner.run(request, { offset: first.offset, waitMs: 0 })).toEqual({ ...first, output: "" });
    expect(await box.runner.run(request, { offset: 0, waitMs: 0 })).toEqual(first);
    await box.put({ gate: "go" });
    expect(await box.finish(request, first.offset)).toMatchObject({ live: "😀two", text: "one😀two" });
  });

  test("a command's newest output can be read for as long as it runs, as a job too", async () => {
    const box = await openDisk();
    const command = `yes | head -c ${2 * LIMITS.liveOutputBytes}; echo newest; ${started("gate")}`;
    const request = box.request("bash", { command, background: true });
    await box.finish(request);
    await expect.poll(() => box.runner.tail(request.id), { timeout: 30_000 }).toMatch(/\ny\nnewest\n$/);
    expect(await box.runner.tail(request.id)).toHaveLength(LIMITS.outputTailChars);
    await box.put({ gate: "go" });
    await expect.poll(() => box.runner.tail(request.id), { timeout: 30_000 }).toBeNull();
  });

  test("Huge output exhausts memory", async () => {
    const box = await openDisk();
    const before = process.resourceUsage().maxRSS;
    const { text, live } = await box.call("bash", { command: "yes | head -c 500000000; echo end" });
    expect((process.resourceUsage().maxRSS - before) * 1024).toBeLessThan(250_000_000);
    expect(live.length).toBe(LIMITS.liveOutputBytes);
    expect(text.length).toBeLessThanOrEqual(LIMITS.toolResultBytes);
    expect(text).toMatch(/\ny\nend\n$/);
    const [, saved, path] = /The first (\d+) of 500000004 bytes are in (\S+),/.exec(text)!;
    expect([Number(saved), statSync(box.root + path).size]).toEqual([LIMITS.savedOutputBytes, LIMITS.savedOutputBytes]);
  });

  test("both streams keep their order, and errors name the command's own lines", async () => {
    const box = await openDisk();
    expect(await box.sh("echo 1\nnosuch\necho 3")).toBe("1\nbash: line 2: nosuch: command not found\n3\n");
  });

  test("the shell's state survives the command's own exit trap, and stays out of a trace", async () => {
    const box = await openDisk();
    expect(await box.sh("trap 'echo bye' EXIT; export A=1")).toBe("bye\n");
    expect(await box.sh("set -x; echo $A")).toBe("++ echo 1\n1\n");
  });

  test.each(["export POSIXLY_CORRECT=1", "set -eu; export SHELLOPTS", "set -a; exit"])(
    "commands still run after %s",
    async (first) => {
      const box = await openDisk();
      await box.sh(first);
      await box.sh("export A=1; exit");
      expect(await box.sh("echo $A; env | grep __belay || :")).toBe("1\n");
    },
  );

  test("a shell that is killed or replaced leaves the last state", async () => {
    const box = await openDisk();
    await box.sh("export A=1");
    expect(await box.error("bash", { command: "kill -9 $$" })).toBe("[Exit code 137]");
    expect(await box.sh("exec printenv A")).toBe("1\n");
    expect(await box.sh("echo $A")).toBe("1\n");
  });

  test("a command reaches its shell byte for byte, and inherits no descriptor", async () => {
    const box = await openDisk();
    const text = " \\ \\n\t\x01\x7f\x01\x01é😀 ".repeat(1000);
    await box.sh(`cat > f <<'EOF'\n${text}\nEOF\n`);
    expect(readFileSync(`${box.root}/workspace/f`, "utf8")).toBe(`${text}\n`);
    expect(await box.sh("test -e /proc/self/fd/3 || echo closed")).toBe("closed\n");
  });

  describe("the shell that is started ahead", () => {
    /** The pid of the shell that waits in `folder`. */
    function spareIn(folder: string): Promise<number> {
      const isSpare = (pid: string) => {
        try {
          const isBash = readFileSync(`/proc/${pid}/cmdline`, "latin1").startsWith("bash");
          return isBash && readlinkSync(`/proc/${pid}/cwd`) === folder;
        } catch {
          return false;
        }
      };
      return vi.waitUntil(() => Number(readdirSync("/proc").find(isSpare)), 30_000);
    }

    test("runs the next command, and is no background process meanwhile", async () => {
      const box = await openDisk();
      await box.sh("true");
      const spare = await spareIn(`${box.root}/workspace`);
      expect((await box.call("glob", { pattern: "*" })).background).toBe(false);
      expect(await box.sh("echo $$")).toBe(`${spare}\n`);
    });

    test.each([
      ["it was killed", (pid: number) => (process.kill(pid, "SIGKILL"), vi.waitUntil(() => !isAlive(pid), 30_000))],
      ["its directory was replaced", async (_: number, folder: string) => (rmdirSync(folder), mkdirSync(folder))],
    ])("is passed over if %s", async (_, spoil) => {
      const box = await openDisk();
      const folder = `${box.root}/workspace`;
      await box.sh("true");
      await spoil(await spareIn(folder), folder);
      expect(await box.call("bash", { command: "touch f; ls" })).toMatchObject({ text: "f\n", background: false });
    });

    test("does not run BASH_ENV before its command", async () => {
      const box = await openDisk();
      await box.sh("echo 'echo one' > rc; export BASH_ENV=$PWD/rc");
      await box.sh("true");
      await box.put({ rc: "echo two" });
      expect(await box.sh("true")).toBe("two\n");
    });
  });

  test("no file tool waits on a named pipe", async () => {
    const box = await openDisk();
    await box.sh("mkfifo pipe");
    expect(await box.error("read", { file_path: "pipe" })).toMatch(/not a regular file/);
    expect(await box.error("write", { file_path: "pipe", content: "x" })).toMatch(/not a regular file/);
    expect(await box.ok("grep", { pattern: "x" })).toBe("No matches.");
  });

  test("an edit shows under every name of a hard-linked file", async () => {
    const box = await openDisk();
    await box.sh("echo old > a; ln a b");
    await box.ok("edit", { file_path: "a", old_string: "old", new_string: "newer" });
    expect(await box.sh("cat b")).toBe("newer\n");
  });
});
