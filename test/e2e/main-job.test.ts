import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { isUnderDocker, testTiers } from "../support/server.ts";
import { bash, call, message, textOf, until, useSharedBelay } from "./support.ts";

const GIT = "git -c user.name=Test -c user.email=test@example.test";
const TEST = `import assert from "node:assert";
import test from "node:test";
import { mean } from "./mean.mjs";
test("mean", () => assert.equal(mean([2, 4]), 3));
`;

function tempFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), "belay-repo-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return { folder, sh: (script: string, input?) => execFileSync("sh", ["-c", script], { cwd: folder, input }) };
}

function buggyRepository() {
  const { folder, sh } = tempFolder();
  writeFileSync(
    path.join(folder, "mean.mjs"),
    "export const mean = (all) => all.reduce((a, b) => a * b) / all.length;\n",
  );
  writeFileSync(path.join(folder, "mean.test.mjs"), TEST);
  return sh(`git init -q . && git add . && ${GIT} commit -qm "Add mean" && tar -c .`);
}

describe.each(testTiers())("a session in the %s tier", (tier) => {
  const rig = useSharedBelay(tier);

  it.skipIf(tier === "isolate")("fixes a bug in a git repository, runs its tests and commits", async () => {
    const session = await rig.open([
      { reasoning: "See what fails first.", ...bash("node --test --test-reporter=tap") },
      { calls: [call("grep", { pattern: "reduce" }), call("read", { file_path: "mean.mjs" })].flatMap((r) => r.calls) },
      call("edit", { file_path: "mean.mjs", old_string: "a * b", new_string: "a + b" }),
      bash(`node --test --test-reporter=tap && ${GIT} commit -qam "Fix mean"`),
      { text: "Fixed." },
    ]);
    expect((await session.fetch("workspace/?format=tar", { method: "PUT", body: buggyRepository() })).ok).toBe(true);

    const stream = await rig.belay.client.beta.sessions.events.stream(session.id);
    await session.send(message("Make the tests pass."));
    const seen = [];
    for await (const event of stream) if (seen.push(event) && event.type === "session.status_idle") break;

    expect(seen.at(-1).stop_reason.type).toBe("end_turn");
    expect(seen.filter(({ type }) => type === "agent.tool_result").map(textOf)).toEqual([
      expect.stringContaining("# fail 1"),
      expect.stringContaining("mean.mjs:1"),
      expect.stringContaining("a * b"),
      expect.any(String),
      expect.stringContaining("# pass 1"),
    ]);
    const { folder, sh } = tempFolder();
    sh("tar -x", Buffer.from(await (await session.fetch("workspace/?format=tar")).arrayBuffer()));
    expect(String(sh("git fsck && git status --short && git log --format=%s"))).toBe("Fix mean\nAdd mean\n");
    expect(readFileSync(path.join(folder, "mean.mjs"), "utf8")).toContain("a + b");
  });

  it.skipIf(isUnderDocker)("starts no sandbox until a tool needs one", async () => {
    const session = await rig.open([{ text: "Hello." }, bash("echo hi")]);
    await session.turn();
    expect(await session.events("belay.sandbox_started")).toEqual([]);
    await session.turn();
    expect(await session.events("belay.sandbox_started")).toMatchObject([{ generation: 1, tier }]);
  });

  it("loses no file, directory or variable to an idle stop", async () => {
    const session = await rig.open(
      [
        bash("mkdir -p /var/tmp; mkdir a; cd a; export WORD=kept; echo one > f; echo x > /var/tmp/f"),
        { text: "ok" },
        bash("echo $PWD $WORD $(cat f); ls /var/tmp/f"),
      ],
      { belay: { idle_timeout_s: 1 } },
    );
    await session.turn();
    await until(async () => (await session.events("belay.sandbox_stopped")).length);
    expect(await session.file("a/f")).toBe("one\n");
    await session.turn();
    const [, { text }] = await session.results();
    expect(text).toContain("/workspace/a kept one");
    expect(text).toMatch(/No such file.*sandbox was replaced/s);
  });

  it("resumes after a SIGKILL with no request, and repeats no change", async () => {
    const session = await rig.open([]);
    rig.model.script = (_, index) => [bash("echo a >> f"), { stall: true }, bash("echo b >> f"), { text: "ok" }][index];
    await session.send(message("go"));
    await until(() => rig.model.requests.length === 2);
    await rig.belay.restart();
    await until(() => rig.model.requests.length === 4);
    await session.idle();
    expect(await session.file("f")).toBe("a\nb\n");
    expect((await session.events("span.model_request_end")).map((end) => end.is_error)).toEqual([
      false,
      true,
      false,
      false,
    ]);
  });

  it("stops a command at an interrupt, and goes on with a valid history", async () => {
    const session = await rig.open([bash("echo begun; sleep 300"), { text: "ok" }]);
    await session.send(message("go"));
    // The simulated shell gives its output only at its end.
    const begun = tier === "isolate" ? "belay.sandbox_started" : "belay.tool_output";
    await until(async () => (await session.events(begun)).length);
    await session.send({ type: "user.interrupt" });
    await session.idle();
    expect(await session.results()).toMatchObject([{ is_error: true, text: expect.stringMatching(/interrupted/i) }]);
    await session.turn("again");
    expect((await session.events("agent.message")).map(textOf)).toEqual(["ok"]);
  });
});
