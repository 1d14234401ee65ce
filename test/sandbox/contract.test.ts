import { createCipheriv, hash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../cli/dev/server.ts";
import { PROTOCOL_VERSION, RUNNER_PORT, SECRET_HEADER, TRANSFER_FOLDER } from "../../src/sandbox/resident/wire.ts";
import { testTiers } from "../support/server.ts";
import { RemoteSandbox, textOf } from "./remote-sandbox.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const LOST = { kind: "SandboxLost" };
const CAP_SYS_ADMIN = 1n << 21n;
const HOST_SECRET = "known-only-to-the-host";

/** Text that is the same in every run and does not compress away. */
function noise(chars: number): string {
  const stream = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(chars));
  return stream.toString("base64").slice(0, chars);
}

describe.each(testTiers())("the %s tier", (tier) => {
  const isReal = tier !== "isolate";
  let folder: string;
  let server;

  beforeAll(async () => {
    process.env.HOST_SECRET = HOST_SECRET;
    folder = mkdtempSync(path.join(tmpdir(), "belay-contract-"));
    const entry = { main: path.join(import.meta.dirname, "port-worker.ts"), alias: {} };
    server = await startServer({ port: 0, state: path.join(folder, "state"), tier, settings: {}, entry });
  });

  afterAll(async () => {
    await server?.close();
    rmSync(folder, { recursive: true, force: true });
  });

  function started() {
    const sandbox = new RemoteSandbox(server.url, tier);
    onTestFinished(() => sandbox.send("destroy"));
    return sandbox.start();
  }

  /** Saves a real sandbox's start for each test of a block that leaves nothing but files in the workspace. */
  function useOneSandbox() {
    if (!isReal) return started;
    let sandbox;
    beforeAll(async () => void (sandbox = await new RemoteSandbox(server.url, tier).start()));
    afterAll(() => sandbox?.send("destroy"));
    return async () => {
      await sandbox.sh("find /workspace -mindepth 1 -delete");
      return sandbox;
    };
  }

  describe("starting", () => {
    test("no tier named takes the strongest, and a missing tier says how to get it", async () => {
      const sandbox = new RemoteSandbox(server.url, null);
      expect(await sandbox.send("tiers")).toEqual([...new Set([tier, "isolate"])]);
      expect((await sandbox.start()).handle).toEqual({ generation: 1, tier });
      await sandbox.send("destroy");

      sandbox.spec.tier = tier === "container" ? "local" : "container";
      await expect(sandbox.start()).rejects.toMatchObject({
        kind: "StepFailed",
        retryable: false,
        message: expect.stringMatching(/no \w+ tier.*belay dev --sandbox/),
      });
    });

    test("sessions do not share files", async () => {
      const [one, other] = await Promise.all([started(), started()]);
      await one.sh("echo mine > /workspace/a; echo mine > /tmp/b");
      expect(await other.sh("ls -A /workspace; test -e /tmp/b || echo none")).toBe("none");
    });
  });

  describe("calls", () => {
    const emptied = useOneSandbox();

    test("each tool works", async () => {
      const sandbox = await emptied();
      const file_path = "/workspace/src/greeting.txt";
      expect(await sandbox.tool("write", { file_path, content: "hello wörld\n" })).toMatchObject({ isError: false });
      await sandbox.tool("edit", { file_path, old_string: "hello", new_string: "goodbye" });
      expect((await sandbox.tool("read", { file_path })).text).toContain("goodbye wörld");
      expect((await sandbox.tool("glob", { pattern: "**/*.txt" })).text).toContain("src/greeting.txt");
      expect((await sandbox.tool("grep", { pattern: "good.ye" })).text).toContain("greeting.txt");
      expect(await sandbox.sh("pwd; cat src/greeting.txt")).toBe("/workspace\ngoodbye wörld");

      await sandbox.sh(`echo ${PIXEL} | base64 -d > pixel.png`);
      const { content } = await sandbox.tool("read", { file_path: "/workspace/pixel.png" });
      expect(content).toContainEqual({ type: "image", mediaType: "image/png", data: PIXEL });
    });

    test.runIf(isReal)("the runner's port runs nothing for a caller that lacks its secret", async () => {
      const sandbox = await emptied();
      const call = { id: "stray", thread: 0, tool: "bash", input: { command: "touch /workspace/ran" } };
      const input = { call, offset: 0, waitMs: 5000 };
      const body = JSON.stringify({ version: PROTOCOL_VERSION, generation: sandbox.handle.generation, input });
      for (const header of ["", `-H '${SECRET_HEADER}: guess'`]) {
        const post = (operation) => `curl -s ${header} -d '${body}' http://127.0.0.1:${RUNNER_PORT}/${operation}`;
        for (const operation of ["claim", "run"]) expect(await sandbox.sh(post(operation))).toContain('"refusal"');
      }
      expect(await sandbox.sh("test -e ran || echo none")).toBe("none");
    });

    test("a model's mistake is an error result, and the sandbox goes on", async () => {
      const sandbox = await emptied();
      expect(await sandbox.tool("bash", { comand: "true" })).toMatchObject({ isError: true });
      expect(await sandbox.tool("read", { file_path: "/workspace/missing" })).toMatchObject({ isError: true });
      expect(await sandbox.sh("echo fine")).toBe("fine");
    });

    test("Slow tool dispatched twice: a call's id starts it once", async () => {
      const sandbox = await emptied();
      const call = sandbox.newCall("bash", { command: "echo once >> count; sleep 0.2; echo done" });
      const [first, second] = await Promise.all([sandbox.finish(call), sandbox.finish(call)]);
      expect([second, await sandbox.finish(call)]).toEqual([first, first]);
      expect(await sandbox.sh("cat count")).toBe("once");
    });

    test("Huge output exhausts memory: the most that a runner sends is still accepted", async () => {
      const sandbox = await emptied();
      await sandbox.tool("write", { file_path: "/workspace/wide", content: `${"😀\u0001".repeat(200)}\n`.repeat(900) });
      const { text, output, isError } = await sandbox.tool("bash", { command: "cat wide" });
      expect(isError, text).toBe(false);
      expect(output.length).toBeGreaterThan(100_000);
      expect(text.length).toBeLessThan(60_000);
      expect(await sandbox.tool("read", { file_path: "/workspace/wide" })).toMatchObject({ isError: false });
    });

    test("ending a wait leaves the call running, and cancel ends it", async () => {
      const sandbox = await emptied();
      const call = sandbox.newCall("bash", { command: "sleep 300; touch late" });
      await expect(sandbox.poll(call, { abortAfterMs: 100 })).rejects.toMatchObject({ kind: "TimeoutError" });
      expect(await sandbox.poll(call, { waitMs: 0 })).toEqual({ output: "", offset: 0 });

      const result = await sandbox.send("cancel", { id: call.id });
      expect(result.isError).toBe(true);
      expect((await sandbox.finish(call)).text).toBe(textOf(result));
      expect(await sandbox.sh("ls")).toBe("");
    });

    test("a call that is cancelled before it arrives never runs", async () => {
      const sandbox = await emptied();
      const call = sandbox.newCall("bash", { command: "touch ran" });
      await sandbox.send("cancel", { id: call.id });
      expect(await sandbox.finish(call)).toMatchObject({ isError: true });
      expect(await sandbox.sh("ls")).toBe("");
    });

    test("Timeout kills only the shell", async () => {
      const sandbox = await emptied();
      const result = await sandbox.tool("bash", { command: "sleep 300 | cat", timeout_ms: 300 });
      expect(result).toMatchObject({ isError: true, background: false, text: expect.stringMatching(/timed? ?out/i) });
    });
  });

  describe("jobs", () => {
    const GATE = "until [ -e /tmp/go ]; do sleep 0.05; done";

    test("a job runs beside later calls, and its end is polled for", async () => {
      const sandbox = await started();
      const command = `cd /tmp; export A=job; ${GATE}; echo done; echo late > /workspace/late; exit 3`;
      const { job, background } = await sandbox.tool("bash", { command, background: true });
      expect({ job, background }).toEqual({ job: { id: "job_call_1", command }, background: true });
      expect(await sandbox.send("jobs", { ids: [job.id], waitMs: 0 })).toEqual([]);
      await sandbox.pack(null, "one");

      const polling = sandbox.send("jobs", { ids: [job.id], waitMs: 50_000 });
      await sandbox.sh("export A=mine; touch /tmp/go");
      const text = expect.stringMatching(/^done\n\[job_call_1 ended with exit code 3 after/);
      expect(await polling).toEqual([{ id: job.id, text, reported: false }]);
      expect(await sandbox.tool("bash", { command: "pwd; echo $A; cat late" })).toMatchObject({
        text: "/workspace\nmine\nlate\n",
        background: false,
      });
    });

    test("a kill ends the job, and counts as telling the model", async () => {
      const sandbox = await started();
      const { job } = await sandbox.tool("bash", { command: "sleep 300", background: true });
      const killed = await sandbox.tool("job", { action: "kill", id: job.id });
      expect(killed).toMatchObject({ isError: false, background: false, text: expect.stringContaining("was killed") });
      expect(await sandbox.send("jobs", { ids: [job.id], waitMs: 0 })).toMatchObject([{ reported: true }]);
    });

    test("Old handle reaches a new container: a job is lost with its sandbox", async () => {
      const sandbox = await started();
      const { handle } = sandbox;
      const { job } = await sandbox.tool("bash", { command: "sleep 300", background: true });
      await sandbox.start();
      await expect(sandbox.send("jobs", { handle, ids: [job.id], waitMs: 0 })).rejects.toMatchObject(LOST);
      expect((await sandbox.tool("job", { action: "wait", id: job.id })).text).toMatch(/has no job/);
    });

    test.runIf(isReal)("Output stops after reattach: a job and a wait for it outlive the object", async () => {
      const sandbox = await started();
      const { job } = await sandbox.tool("bash", { command: `echo one; ${GATE}; echo two`, background: true });
      const wait = sandbox.newCall("job", { action: "wait", id: job.id });
      await sandbox.poll(wait, { waitMs: 0 });
      await sandbox.killObject();
      await sandbox.sh("touch /tmp/go", 1);
      expect((await sandbox.finish(wait)).text).toMatch(/^one\ntwo\n\[\w+ ended with exit code 0/);
    });
  });

  describe("checkpoints", () => {
    test("files, deletions and the shell's state reach a new sandbox", async () => {
      const sandbox = await started();
      await sandbox.sh("mkdir -p app/empty; echo old > gone; echo out > /mnt/out; echo tmp > /tmp/a; echo home > ~/a");
      await sandbox.sh("mkdir -p /var/tmp; echo no > /var/tmp/scratch");
      const first = await sandbox.pack(null, "one");
      await sandbox.sh("rm gone; cd app; echo 'echo ran' > run; chmod 755 run; ln -s run link; export COLOR=teal");
      const second = await sandbox.pack("one", "two");
      await sandbox.sh("true");
      expect(await sandbox.pack("two", "three")).toBeNull();

      await sandbox.start();
      expect(await sandbox.sh("ls -A /workspace")).toBe("");
      await sandbox.start();
      await sandbox.restore(null, "two", [first, second]);
      expect(await sandbox.pack("two", "four")).toBeNull();
      expect(await sandbox.sh("pwd; echo $COLOR; readlink link; ./run; ls ..; ls; cat /mnt/out")).toBe(
        ["/workspace/app", "teal", "run", "ran", "app", "empty", "link", "run", "out"].join("\n"),
      );
      expect(
        await sandbox.sh(
          "pwd; echo ${COLOR:-unset}; cat /tmp/a /home/belay/a; test -e /var/tmp/scratch || echo none",
          1,
        ),
      ).toBe("/workspace\nunset\ntmp\nhome\nnone");
    });

    test("a pack of several MB moves out and in, and a lost one loses nothing", async () => {
      const sandbox = await started();
      const content = noise(6_000_000);
      await sandbox.tool("write", { file_path: "/workspace/large", content });
      const lost = await sandbox.send("pack", { step: { base: null, id: "lost" }, unread: true });
      expect(lost).toBe("unread");
      const pack = await sandbox.pack(null, "kept");
      expect(pack.length).toBeGreaterThan(4_000_000);
      if (isReal) expect(await sandbox.sh(`ls -A ${TRANSFER_FOLDER}`)).toBe("");

      await sandbox.start();
      await sandbox.restore(null, "kept", [pack]);
      expect(await sandbox.sh("sha256sum large")).toBe(`${hash("sha256", content)}  large`);
      if (isReal) expect(await sandbox.sh(`ls -A ${TRANSFER_FOLDER}`)).toBe("");
    });

    test.each([1000, 2_000_000])("a damaged checkpoint of %i bytes is not taken for a lost sandbox", async (size) => {
      const sandbox = await started();
      await sandbox.tool("write", { file_path: "/workspace/file", content: noise(size) });
      const pack = await sandbox.pack(null, "one");
      await sandbox.start();
      await expect(sandbox.restore(null, "one", [pack], { damaged: true })).rejects.toMatchObject({
        kind: "StepFailed",
        retryable: false,
        message: "The checkpoint is damaged.",
      });
      expect(await sandbox.sh("echo alive")).toBe("alive");
    });

    test("bytes that are no pack fail the restore, and the sandbox goes on", async () => {
      const sandbox = await started();
      const restoring = sandbox.restoreBytes(null, "one", Buffer.from(noise(500_000)));
      await expect(restoring).rejects.toMatchObject({ kind: "StepFailed", retryable: false });
      expect(await sandbox.sh("echo alive")).toBe("alive");
    });
  });

  describe("generations", () => {
    test("Old handle reaches a new container", async () => {
      const sandbox = await started();
      const handle = sandbox.handle;
      await sandbox.sh("true");
      await sandbox.start();

      const call = sandbox.newCall("bash", { command: "touch stale" });
      expect(await sandbox.send("attaches", { handle })).toBe(false);
      await expect(sandbox.poll(call, { handle })).rejects.toMatchObject(LOST);
      await expect(sandbox.send("cancel", { handle, id: call.id })).rejects.toMatchObject(LOST);
      await expect(sandbox.send("pack", { handle, step: { base: null, id: "x" } })).rejects.toMatchObject(LOST);
      await expect(sandbox.restore(null, "x", [], { handle })).rejects.toMatchObject(LOST);
      expect(await sandbox.sh("ls")).toBe("");
    });

    test("destroy ends a call in flight, and may be repeated", async () => {
      const sandbox = await started();
      const call = sandbox.newCall("bash", { command: "sleep 300" });
      await sandbox.poll(call, { waitMs: 0 });
      const polling = sandbox.poll(call, { waitMs: 50_000 }).catch((error) => error);
      await sandbox.send("destroy");
      expect(await polling).toMatchObject(LOST);
      expect(await sandbox.send("attaches")).toBe(false);
      await sandbox.send("destroy");

      await sandbox.killObject();
      await expect(sandbox.poll(call)).rejects.toMatchObject(LOST);
    });

    test.runIf(!isReal)("the sandbox dies with the object", async () => {
      const sandbox = await started();
      expect(await sandbox.send("attaches")).toBe(true);
      await sandbox.killObject();
      expect(await sandbox.send("attaches")).toBe(false);
    });
  });

  describe.runIf(isReal)("kills", () => {
    test("Exec hangs around deploys; Output stops after reattach", async () => {
      const sandbox = await started();
      const command = "echo before; until [ -e /tmp/go ]; do sleep 0.05; done; echo after; echo ran >> count";
      const call = sandbox.newCall("bash", { command });
      const { offset } = await sandbox.awaitOutput(call, "before\n");
      const cutOff = sandbox.poll(call, { offset }).catch(() => {});
      await sandbox.killObject();

      expect(await sandbox.sh("echo hi; touch /tmp/go", 1)).toBe("hi");
      const result = await sandbox.finish(call, offset);
      expect(result).toMatchObject({ isError: false, output: "after\n" });
      expect(result.text).toContain("before\nafter");
      expect(await sandbox.sh("cat count")).toBe("ran");
      await cutOff;
    });

    test("a restarted object's old handle is refused by the new runner, and a start replaces that", async () => {
      const sandbox = await started();
      const handle = sandbox.handle;
      await sandbox.start();
      await sandbox.killObject();
      const large = Buffer.from(noise(500_000));
      await expect(sandbox.restoreBytes(null, "x", large, { handle })).rejects.toThrow(/replaced/);
      expect(await sandbox.sh(`test -e ${TRANSFER_FOLDER} || echo untouched; touch second`)).toBe("untouched");

      await sandbox.killObject();
      await sandbox.start();
      expect(await sandbox.sh("ls")).toBe("");
    });

    test.each(["the same", "a restarted"])("a runner's death ends the generation, for %s object", async (object) => {
      const sandbox = await started();
      if (object === "a restarted") await sandbox.killObject();
      const command = "kill -9 $(grep -lx belay-runner /proc/[0-9]*/comm | cut -d/ -f3); sleep 300";
      await expect(sandbox.tool("bash", { command })).rejects.toMatchObject({
        ...LOST,
        message: "The sandbox has stopped.",
      });
      expect(await sandbox.send("attaches")).toBe(false);
      await sandbox.start();
      expect(await sandbox.sh("echo again")).toBe("again");
    });

    test("a killed sandbox is lost, not a failed command", async () => {
      const sandbox = await started();
      const call = sandbox.newCall("bash", { command: "echo up; sleep 300" });
      await sandbox.awaitOutput(call, "up");
      const killing =
        tier === "container"
          ? sandbox.send("killContainer")
          : sandbox.sh("kill -9 $(grep -lx belay-guest /proc/[0-9]*/comm | cut -d/ -f3)", 1).catch(() => {});
      await expect(sandbox.finish(call)).rejects.toMatchObject(LOST);
      await killing;
    });

    test("no process of Belay's answers to the name node", async () => {
      const sandbox = await started();
      const listing = "cat /proc/[0-9]*/{comm,cmdline} 2>/dev/null | tr '\\0' '\\n'";
      const names = (await sandbox.sh(listing)).split("\n");
      expect(names).toContain("belay-runner");
      expect(names.filter((name) => /node|MainThread/.test(name))).toEqual([]);
    });
  });

  describe.runIf(isReal)("a real machine", () => {
    const emptied = useOneSandbox();

    test("git and node work", async () => {
      const sandbox = await emptied();
      const commit = "git -c user.name=test -c user.email=test@example.com commit -qm first";
      expect(await sandbox.sh(`git init -q -b main; touch a; git add a; ${commit}; git log --format=%s`)).toBe("first");
      expect(await sandbox.sh("node -p '6 * 7'")).toBe("42");
    });

    test("Background child holds the pipe", async () => {
      const sandbox = await started();
      const result = await sandbox.tool("bash", { command: "setsid sleep 300 & echo ok" });
      expect(result).toMatchObject({ isError: false, background: true, output: "ok\n" });
    });

    test("the host's files, variables and loopback are out of reach", async () => {
      const sandbox = await emptied();
      const file = path.join(folder, "secret");
      writeFileSync(file, HOST_SECRET);
      const listener = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
      onTestFinished(() => void listener.close());
      await once(listener, "listening");

      for (const hidden of [file, import.meta.filename]) {
        expect(await sandbox.sh(`test -e '${hidden}' || echo hidden`)).toBe("hidden");
      }
      const variables = await sandbox.sh("cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n'; env");
      expect(variables).toContain("LANG=C.UTF-8");
      expect(variables).not.toContain(HOST_SECRET);
      const connect = `(: < /dev/tcp/127.0.0.1/${listener.address().port}) 2>/dev/null || echo refused`;
      expect(await sandbox.sh(connect)).toBe("refused");
    });

    test("no process can gain CAP_SYS_ADMIN", async () => {
      const bounding = await (await emptied()).sh("grep CapBnd /proc/self/status | cut -f2");
      expect(BigInt(`0x${bounding}`) & CAP_SYS_ADMIN).toBe(0n);
    });

    // A container has an interface, which leads only to Cloudflare's proxy.
    test.runIf(tier === "local")(
      "there is no route but loopback, no capability, and no writing to the system",
      async () => {
        const sandbox = await emptied();
        expect(await sandbox.sh("tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' '")).toBe("lo");
        expect(await sandbox.sh("grep CapEff /proc/self/status")).toMatch(/\s0+$/);
        expect(await sandbox.sh("for d in /usr/bin /usr/lib /opt/belay; do test ! -w $d || echo $d; done")).toBe("");
        expect(await sandbox.sh("whoami; ls /usr/local; cut -d: -f1 /etc/passwd")).toBe("belay\nbin\nbelay");
        expect(await sandbox.sh("npm --version")).toMatch(/^\d+\.\d+/);
      },
    );
  });
});
