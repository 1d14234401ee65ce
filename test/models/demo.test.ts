import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createModels } from "../../src/models/index.ts";
import type { Loose } from "../support/providers/wire.ts";
import { BASH, requestFor, text, user } from "./requests.ts";

const TOOLS = ["bash", "read", "write", "edit"].map((name) => ({ ...BASH, name }));
const models = createModels({}, { fetch: () => Promise.reject(new Error("the demo needs no network")) });

/** Carries out the demo's calls, with a temporary folder for `/workspace`. */
function toolsInFolder() {
  const root = mkdtempSync(join(tmpdir(), "belay-demo-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return (name: string, source: string) => {
    const { command, file_path, content, old_string, new_string } = JSON.parse(source.replaceAll("/workspace", root));
    if (name === "bash") {
      const { stdout, status } = spawnSync("/bin/sh", ["-c", command], { cwd: root, env: { PATH: "/usr/bin:/bin" } });
      return { content: [text(String(stdout))], isError: status !== 0 };
    }
    mkdirSync(dirname(file_path), { recursive: true });
    if (name === "write") writeFileSync(file_path, content);
    if (name === "edit") writeFileSync(file_path, readFileSync(file_path, "utf8").split(old_string).join(new_string));
    return { content: [text(readFileSync(file_path, "utf8"))], isError: false };
  };
}

async function runTurn(message: string, { tools = TOOLS, run = toolsInFolder(), messages = [] as Loose[] } = {}) {
  const [said, called]: string[][] = [[], []];
  messages.push(user(message));
  for (;;) {
    let preview = "";
    const options = { signal: new AbortController().signal, onText: (piece: string) => (preview += piece) };
    const { parts }: Loose = await models.call(requestFor("demo", { tools, messages }), options);
    const [answer, ...calls] = parts;
    expect(answer.text).toMatch(/^\[Scripted demo, not a real model\]/);
    expect(preview).toBe(answer.text);
    said.push(answer.text);
    called.push(...calls.map(({ name }: Loose) => name));
    messages.push({ role: "assistant", parts });
    if (calls.length === 0) return { last: said.at(-1), called, messages };
    const results = calls.map((call: Loose) => ({
      callId: call.id,
      name: call.name,
      ...run(call.name, call.arguments),
    }));
    messages.push({ role: "tool", results });
  }
}

test("walks through a sample fix whose test really fails and then passes", async () => {
  const { last, called } = await runTurn("Fix my app.");
  expect(called).toEqual(["write", "write", "bash", "read", "edit", "bash"]);
  expect(last).toContain("PASS: the sum of 1 2 3 is 6");
});

test("stops when a result is not what its script expects", async () => {
  const { last, called } = await runTurn("Fix it.", { run: () => ({ content: [text("Disk full")], isError: true }) });
  expect(called).toEqual(["write", "write"]);
  expect(last).toMatch(/did not expect.*Disk full/s);
});

test("runs each message that starts with a dollar sign, and reports its outcome", async () => {
  const first = await runTurn("$ echo $((6 * 7))\necho again");
  expect(first.last).toContain("The command ended:\n\n    42\n    again");
  expect((await runTurn("$ exit 3", { messages: first.messages })).last).toContain("The command failed");
});

test("takes neither a workspace's instructions nor Belay's news for a request", async () => {
  const ask = async (...messages: Loose[]) => {
    const options = { signal: new AbortController().signal, onText: () => {} };
    return ((await models.call(requestFor("demo", { tools: TOOLS, messages }), options)) as Loose).parts;
  };
  const instructions = { role: "system", text: "From AGENTS.md: be brief." };
  const failedClone = user("[It could not be cloned. The end of the output:\nfatal]");
  expect((await ask(user("$ make"), instructions, failedClone))[1]).toMatchObject({ arguments: '{"command":"make"}' });

  const { messages } = await runTurn("$ true");
  const ended = user("[Your job has ended. The end of its output follows.]\nbuilt");
  expect(await ask(...messages, ended)).toEqual([{ type: "text", text: expect.stringMatching(/tells me.*built/s) }]);
  expect(await ask(...messages, user("[WIP] Fix it."))).toHaveLength(3);
});

test("names the tools that the agent lacks", async () => {
  const { last, called } = await runTurn("Fix it.", { tools: [BASH] });
  expect(called).toEqual([]);
  expect(last).toContain("write, read, edit");
});

test("can be cancelled", async () => {
  const outcome = await models.call(requestFor("demo"), { signal: AbortSignal.abort(), onText: () => {} });
  expect(outcome).toMatchObject({ type: "failure", retryable: false });
});
