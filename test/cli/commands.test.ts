import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { projectPath } from "../../cli/dev/project.ts";
import { PATIENCE } from "../dev/home.ts";
import { startProvider } from "../support/providers/index.ts";
import { launchBelay } from "../support/server.ts";
import { contentsOf, folderOf, git, put, repositoryOf } from "./fixtures.ts";

let provider, server;

beforeAll(async () => {
  provider = await startProvider("compat");
  server = await launchBelay({ tier: "isolate", settings: provider.settings });
});

afterAll(() => Promise.all([server?.close(), provider?.close()]));

/** Starts a client command, which finds the server by itself. */
function start(args: string[], input = "") {
  const env = { ...process.env, XDG_STATE_HOME: server.home };
  const child = spawn(process.execPath, [projectPath("cli/main.ts"), ...args], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.end(input);
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
  return {
    child,
    shows: (text: string) => expect.poll(() => seen.stdout + seen.stderr, PATIENCE).toContain(text),
    ended: once(child, "close").then(([code]) => ({ code, ...seen })),
  };
}

const belay = (...args: string[]) => start(args).ended;
const sessionOf = (text: string) => /sesn_\w+/.exec(text)[0];
const valuesOf = (stdout: string) => JSON.parse(`[${stdout.trimEnd().replaceAll("\n", ",")}]`);
const WRITE = { calls: [{ name: "write", input: { file_path: "/workspace/a", content: "half done" } }] };

test("run works on a copy of a repository, without its ignored files, and writes the changes back", async () => {
  const dir = put(repositoryOf({ ".gitignore": ".env\n*.log\n", a: "old\n", b: "" }), { ".env": "secret" });
  const task = "$ test ! -e .env && test -e .git/HEAD && echo new > a && rm b && touch c debug.log";
  const { code, stdout } = await belay("run", task, "--dir", dir, "--write");
  expect(stdout).toContain(`Wrote 3 changes to ${dir}`);
  expect(git(dir, "status", "--short", "--ignored")).toBe(" M a\n D b\n?? c\n!! .env\n");
  expect(code).toBe(0);
});

test("a session is listed and replayed as JSON, and its files are fetched later", async () => {
  const first = await belay("run", "$ echo hi > greeting");
  const id = sessionOf(first.stdout);
  const listed = await belay("sessions", "--json", "--limit", "1");
  expect(valuesOf(listed.stdout)).toMatchObject([{ id, title: "$ echo hi > greeting" }]);

  const dir = folderOf();
  const values = valuesOf((await belay("attach", id, "--json", "--dir", dir, "--write")).stdout);
  expect(values.map(({ type }) => type)).toContain("agent.tool_result");
  const files = [{ path: "greeting", change: "added", written: true, conflict: null }];
  expect(values.at(-1)).toMatchObject({ type: "cli.result", session_id: id, outcome: "end_turn", files });
  expect(contentsOf(dir)).toEqual({ greeting: "hi\n" });
});

test("chat gives each piped line a turn, and a model's text cannot drive the terminal", async () => {
  provider.script = [{ text: ["one\x1b]52;c;", "eA==\x07\x1b[2J\b"] }, { text: "two" }];
  const { code, stdout } = await start(["chat", "--model", provider.model], "first\nsecond\n").ended;
  expect(stdout).toMatch(/^> first\none.*\n> second\ntwo\n\nDone/);
  expect(stdout).not.toMatch(/(?!\n)\p{Cc}/u);
  expect(code).toBe(0);
});

test("Ctrl-C interrupts the turn, and half-done work is not written", async () => {
  provider.script = [WRITE, { text: "Thinking it over", stall: true }];
  const dir = folderOf({ a: "mine" });
  const run = start(["run", "go", "--model", provider.model, "--dir", dir, "--write"]);
  await run.shows("Thinking");
  run.child.kill("SIGINT");
  const { code, stdout } = await run.ended;
  expect(stdout).toContain(` attach ${sessionOf(stdout)} --dir ${dir} --write`);
  expect([code, contentsOf(dir)]).toEqual([130, { a: "mine" }]);
  expect((await server.client.beta.sessions.retrieve(sessionOf(stdout))).status).toBe("idle");
});

test("a run outlasts a kill of the server, and shows nothing twice", async () => {
  provider.script = [WRITE, { text: "Thinking it over", stall: true }];
  const dir = folderOf();
  const run = start(["run", "go", "--model", provider.model, "--dir", dir, "--write"]);
  await run.shows("Thinking");
  await server.kill();
  await run.shows("Reconnecting");
  provider.script = [WRITE, { text: "Thinking it over" }];
  await server.restart();
  const { code, stdout } = await run.ended;
  expect(stdout.match(/● write|Thinking/g)).toEqual(["● write", "Thinking"]);
  expect([code, contentsOf(dir)]).toEqual([0, { a: "half done" }]);
});

test("run does not wait for ever on a custom tool", async () => {
  provider.script = [{ calls: [{ name: "lookup", input: {} }] }];
  const tools = [{ type: "custom", name: "lookup", description: "Looks up.", input_schema: { type: "object" } }];
  const agent = await server.client.beta.agents.create({ name: "asker", model: provider.model, tools });
  const { code, stdout } = await belay("run", "go", "--agent", agent.id);
  expect(stdout).toContain("Waiting for a custom tool");
  expect(code).toBe(1);
});

test.each([
  [["run", "go", "--model", "openai/gpt-5"], "OPENAI_API_KEY is not set"],
  [["run", "go", "--model", "nonsense"], 'unknown model "nonsense"'],
  [["run", "go", "--write"], "--write needs --dir"],
])("%j fails, and says why", async (args, reason) => {
  const { code, stdout, stderr } = await belay(...args);
  expect(stdout + stderr).toContain(reason);
  expect(code).toBe(1);
});
