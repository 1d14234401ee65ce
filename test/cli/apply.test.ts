import { once } from "node:events";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scaffold } from "../../cli/apply/scaffold.ts";
import { launchBelay } from "../support/server.ts";
import { signed } from "../triggers/sign.ts";
import { contentsOf, folderOf, put } from "./fixtures.ts";
import { belay, sessionOf, startProcess, valuesOf } from "./user.ts";

let server, beta;

function use({ url, apiKey }) {
  vi.stubEnv("BELAY_URL", url);
  vi.stubEnv("BELAY_API_KEY", apiKey);
}

beforeAll(async () => {
  server = await launchBelay({ tier: "isolate" });
  beta = server.client.beta;
});
beforeEach(() => use(server));
afterAll(() => server?.close());

/** The steps by their kind. */
async function apply(dir: string, ...flags: string[]) {
  const { code, stdout, stderr } = await belay("apply", dir, "--json", ...flags);
  expect(code, stderr).toBe(0);
  return Object.fromEntries(valuesOf(stdout).map((step) => [step.kind, step]));
}
const actionsOf = (steps) => Object.values(steps).map(({ action }) => action);
const edit = (dir: string, file: string, from: string | RegExp, to: string) =>
  put(dir, { [file]: readFileSync(join(dir, file), "utf8").replace(from, to) });
const SKILL = "skills/status-report/SKILL.md";

/** Stands before the server. When `cut` gives true for a POST that the server has carried out, its answer is lost. */
async function useProxy(cut: () => boolean) {
  const proxy = createServer((incoming, outgoing) => {
    // Without its key, a repeat is as one that comes a day later.
    const { "idempotency-key": _, host: __, ...headers } = incoming.headers;
    const onward = request(server.url + incoming.url, { method: incoming.method, headers }, (answer) => {
      if (incoming.method === "POST" && cut()) answer.resume().on("end", () => outgoing.writeHead(501).end());
      else answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  use({ ...server, url: `http://127.0.0.1:${proxy.address().port}` });
}

async function census() {
  const lists = [beta.skills, beta.environments, beta.agents, beta.deployments];
  return Promise.all(lists.map(async (kind) => (await Array.fromAsync(kind.list())).length));
}

test("a new folder's schedule runs to its end within its own limit", async () => {
  const { deployment } = await apply(folderOf(scaffold("scheduled")));
  const { stdout } = await belay("schedules", "run", deployment.id);
  expect(await belay("attach", stdout.trim())).toMatchObject({ code: 0, stdout: expect.stringContaining("PASS") });
});

test("a trigger's file is applied, shows its secret once, and is run from the command line", async () => {
  const file = "triggers/alerts.md";
  const dir = folderOf({
    ...scaffold("paged"),
    [file]: `---
agent: ../agents/paged.md
environment_id: ../environments/sandbox.yaml
source: { type: webhook, thread_pointer: $POINTER }
max_daily_sessions: 5
---
Look into this alert.
`,
  });
  expect((await belay("apply", dir)).stderr).toContain("Set the variable POINTER");
  vi.stubEnv("POINTER", "/old");
  const { id, url, secret } = (await apply(dir)).trigger;
  for (const [value, action] of [
    ["/old", "unchanged"],
    ["", "unchanged"],
    ["/rotated", "update"],
  ]) {
    vi.stubEnv("POINTER", value);
    expect((await apply(dir)).trigger).toMatchObject({ action });
  }
  expect(JSON.stringify(contentsOf(dir))).not.toContain(secret);

  edit(dir, file, "max_daily_sessions: 5\n", "");
  vi.stubEnv("POINTER", "");
  expect(await belay("apply", dir)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Set the variable POINTER"),
  });
  vi.stubEnv("POINTER", "/incident");
  expect((await apply(dir)).trigger).toMatchObject({ action: "update", id });
  const [listed] = valuesOf((await belay("triggers", "--json")).stdout);
  expect(listed).toMatchObject({ name: "alerts", source: { thread_pointer: "/incident" }, max_daily_sessions: 50 });

  await belay("triggers", "pause", id);
  const next = (await belay("triggers", "rotate", id, "--overlap", "60")).stdout.trim();
  for (const key of [secret, next]) await fetch(url, signed(key, key.slice(-8), { incident: "\u001b[2J" }));
  const ignored = async () => (await belay("triggers", "deliveries", id, "--status", "ignored")).stdout;
  await expect.poll(async () => (await ignored()).match(/The trigger is paused/g)?.length).toBe(2);
  expect(await ignored()).not.toContain("\u001b");

  rmSync(join(dir, file));
  await apply(dir, "--prune");
  expect((await fetch(url, signed(next, "late", {}))).status).toBe(404);
});

test("a new folder applies as it is, once, and its agent runs with its skill and environment", async () => {
  const dir = join(folderOf(), "My Reviewer");
  expect((await belay("init", dir)).code).toBe(0);
  const before = await census();
  expect(actionsOf(await apply(dir, "--dry-run"))).toEqual(Array(4).fill("create"));
  expect([await census(), contentsOf(dir)]).toEqual([before, scaffold("my-reviewer")]);

  const { environment, deployment } = await apply(dir);
  await beta.deployments.pause(deployment.id);
  const files = contentsOf(dir);
  expect(actionsOf(await apply(dir))).toEqual(Array(4).fill("unchanged"));
  expect(contentsOf(dir)).toEqual(files);

  edit(dir, "agents/my-reviewer.md", "careful", "bold");
  await belay("init", dir);
  const { stdout, stderr } = await belay("run", "$ ls /mnt/skills", "--agent", dir);
  expect(stdout).toContain("status-report");
  expect(stderr).toContain("my-reviewer.md differs from the server's agent");
  expect((await beta.sessions.retrieve(sessionOf(stdout))).environment_id).toBe(environment.id);
});

test("an edit reaches all that refer to it, and a line that is taken out is cleared", async () => {
  const dir = folderOf(scaffold("edits"));
  edit(dir, "agents/edits.md", "model: demo", "model: {id: demo, effort: low}\nmetadata: {a: b, c: d}\ndescription: x");
  const { agent, skill, deployment } = await apply(dir);
  edit(dir, SKILL, "three", "four");
  const plan = await apply(dir, "--dry-run");
  expect(actionsOf(plan)).toEqual(["update", "unchanged", "update", "update"]);
  expect(await apply(dir)).toMatchObject({ agent: { fields: ["skills"] }, deployment: { fields: ["agent"] } });
  expect((await beta.agents.retrieve(agent.id)).skills[0].version).toBe(
    (await beta.skills.retrieve(skill.id)).latest_version_id,
  );

  put(dir, { "agents/edits.md": "---\nmodel: demo\nmetadata: {a: b}\nbelay: {limits: {max_tokens: 9}}\n---" });
  edit(dir, "deployments/weekly.md", /schedule:\n[^]*run\n---/, "---");
  await apply(dir);
  const { model, metadata, belay: settings, ...rest } = await beta.agents.retrieve(agent.id);
  expect([model, metadata, settings]).toEqual([
    { id: "demo", speed: "standard" },
    { a: "b" },
    { limits: { max_tokens: 9 } },
  ]);
  expect(rest).toMatchObject({ version: 3, description: null, system: null, tools: [], skills: [] });
  expect(await beta.deployments.retrieve(deployment.id)).toMatchObject({ agent: { version: 3 }, schedule: null });
});

test("rosters, memory stores and vaults are applied and updated", async () => {
  const files = (word: string) => ({
    "agents/helper.md": `---\nmodel: demo\n---\n${word}`,
    "agents/lead.yaml": "model: demo\nmultiagent: {type: coordinator, agents: [helper.md, {type: self}]}",
    "environments/e.yaml": `description: ${word}`,
    "memory_stores/m.yaml": `description: ${word}`,
    "vaults/v.yaml": `display_name: ${word}`,
    "deployments/d.md": `---\nagent: ../agents/lead.yaml\nenvironment_id: ../environments/e.yaml\nvault_ids: [../vaults/v.yaml]\nresources: [../memory_stores/m.yaml]\n---\nGo.`,
  });
  const dir = folderOf(files("one"));
  await apply(dir);
  const { agent, vault, memory_store, deployment } = await apply(put(dir, files("two")));
  expect((await beta.agents.retrieve(agent.id)).multiagent.agents).toMatchObject([{ version: 2 }, { id: agent.id }]);
  expect((await beta.memoryStores.retrieve(memory_store.id)).description).toBe("two");
  expect(await beta.deployments.retrieve(deployment.id)).toMatchObject({
    vault_ids: [vault.id],
    resources: [{ memory_store_id: memory_store.id }],
  });
  expect(actionsOf(await apply(dir))).toEqual(Array(5).fill("unchanged"));
});

test("losing the answer to every request in turn makes no duplicate and no extra version", async () => {
  const dir = folderOf(scaffold("lost"));
  const before = await census();
  let posts = 0;
  let cutAt = 0;
  await useProxy(() => ++posts === cutAt);
  // A run first repeats the update whose answer was lost, so each gets one request further.
  async function failuresUntilDone() {
    for (let failures = 0; ; failures++) {
      [posts, cutAt] = [0, failures < 2 ? 1 : 2];
      if ((await belay("apply", dir)).code === 0) return failures;
      expect(failures).toBeLessThan(8);
    }
  }
  expect(await failuresUntilDone()).toBe(4);
  edit(dir, SKILL, "three", "four");
  expect(await failuresUntilDone()).toBe(3);

  const steps = await apply(dir);
  expect(actionsOf(steps)).toEqual(Array(4).fill("unchanged"));
  expect(await census()).toEqual(before.map((count) => count + 1));
  expect((await beta.skills.versions.list(steps.skill.id)).data).toHaveLength(2);
  expect((await beta.deployments.retrieve(steps.deployment.id)).agent).toMatchObject({
    id: steps.agent.id,
    version: 2,
  });
});

test("what a killed run made is found, even after an edit, and a stranger's namesake is left alone", async () => {
  const stranger = await beta.agents.create({ name: "killed", model: "demo" });
  const dir = folderOf({ "agents/killed.md": "---\nmodel: demo\n---" });
  await useProxy(() => run.child.kill("SIGKILL"));
  const run = startProcess(["apply", dir]);
  expect((await run.ended).stderr).toContain(`makes a second agent with the name of ${stranger.id}`);

  const before = await census();
  const { agent } = await apply(put(dir, { "agents/killed.md": "---\nname: renamed\nmodel: demo\n---" }));
  expect(await census()).toEqual(before);
  expect((await beta.agents.retrieve(agent.id)).name).toBe("renamed");
  expect(await beta.agents.retrieve(stranger.id)).toEqual(stranger);
});

test("a change made on the server is not written over unless forced", async () => {
  const dir = folderOf(scaffold("drift"));
  const { agent, environment } = await apply(dir);
  await beta.agents.update(agent.id, { system: "by hand" });
  await beta.environments.archive(environment.id);
  const { code, stderr } = await belay("apply", dir);
  expect([code, (await beta.agents.retrieve(agent.id)).system]).toEqual([1, "by hand"]);
  expect(stderr).toMatch(/sandbox.yaml: env_\w+ was archived.*\nagents\/drift.md: agent_\w+ was changed/);
  expect(actionsOf(await apply(dir, "--force"))).toEqual(["unchanged", "create", "update", "update"]);
  expect((await beta.agents.retrieve(agent.id)).system).toContain("careful engineer");
});

test("nothing is archived unless asked, and a renamed file or a lost lock file can adopt", async () => {
  const dir = folderOf(scaffold("prune"));
  const { deployment } = await apply(dir);
  const archivedAt = async () => (await beta.deployments.retrieve(deployment.id)).archived_at;
  renameSync(join(dir, "deployments/weekly.md"), join(dir, "deployments/monday.md"));
  expect((await apply(dir, "--adopt", "--prune")).deployment).toMatchObject({ action: "update", id: deployment.id });
  rmSync(join(dir, "belay-lock.json"));
  expect(actionsOf(await apply(dir, "--adopt"))).toEqual(Array(4).fill("update"));

  rmSync(join(dir, "deployments"), { recursive: true });
  expect((await belay("apply", dir)).stderr).toContain(`monday.md is gone, but ${deployment.id} stays`);
  expect((await apply(dir, "--prune", "--dry-run")).deployment.action).toBe("archive");
  expect(await archivedAt()).toBeNull();
  // Naming one file does not make the others count as gone.
  expect(actionsOf(await apply(join(dir, "environments/sandbox.yaml"), "--prune"))).toEqual(["unchanged", "archive"]);
  expect(await archivedAt()).not.toBeNull();
});

test("the server's refusal names its file, line and key, and the run can be finished", async () => {
  const dir = folderOf(scaffold("refused"));
  edit(dir, "deployments/weekly.md", "../environments/sandbox.yaml", `env_${"a".repeat(24)}`);
  expect((await belay("apply", dir)).stderr).toContain("deployments/weekly.md:4: environment_id: ");
  put(dir, scaffold("refused"));
  expect(actionsOf(await apply(dir))).toEqual(["unchanged", "unchanged", "unchanged", "create"]);
  edit(dir, SKILL, "name: status-report", "name: other");
  expect((await belay("apply", dir)).stderr).toContain("SKILL.md:2: name: is other, and must stay status-report");
});

test("one folder serves two tenants, and knows a server that has moved", async () => {
  const other = await launchBelay({ tier: "isolate" });
  onTestFinished(() => other.close());
  const dir = folderOf(scaffold("tenants"));
  const first = await apply(dir);
  use(other);
  expect((await belay("run", "hi", "--agent", dir)).stderr).toContain("Run `belay apply` first");
  expect(actionsOf(await apply(dir))).toEqual(Array(4).fill("create"));
  await useProxy(() => false);
  expect((await apply(dir)).agent).toMatchObject({ action: "unchanged", id: first.agent.id });
  use(other);
  expect(actionsOf(await apply(dir))).toEqual(Array(4).fill("unchanged"));
});
