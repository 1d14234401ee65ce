// How a folder is read. No server is needed.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rootOf } from "../../cli/apply/discover.ts";
import { readLock, trackedIn } from "../../cli/apply/lock.ts";
import { Project } from "../../cli/apply/project.ts";
import { bodyOf } from "../../cli/apply/tree.ts";
import { folderOf, put } from "./fixtures.ts";

const sourcesIn = (root: string, warn: (text: string) => void = () => {}) =>
  new Project(root, warn).read([root], trackedIn(root, readLock(root)));

function read(files) {
  const follow = ({ path, part }) => `${part} of ${path}`;
  const bodies = sourcesIn(folderOf(files)).map((each) => [each.path, each.digest ?? bodyOf(each.tree, follow)]);
  return Object.fromEntries(bodies);
}

const agent = (front = "", prose = "") => `---\nmodel: demo\n${front}\n---\n${prose}`;
const SKILL = "---\nname: notes\ndescription: Café notes\n---\nTake notes.\n";
const AGENT = agent(
  "tools:\n  - type: agent_toolset_20260401\n    default_config:\n      enabled: false",
  "Café\nau lait\n",
);

test.each([
  ["a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ["capital letters in keys", (text) => text.replace(/^\w+:/gm, (key) => key.toUpperCase())],
])("files saved with %s mean the same", (_, save) => {
  const plain = read({ "agents/a.md": AGENT, "s/SKILL.md": SKILL });
  expect(plain["agents/a.md"].system).toBe("Café\nau lait");
  expect(read({ "agents/a.md": save(AGENT), "s/skill.md": save(SKILL) })).toEqual(plain);
});

test("keys and values are read as their fields need, and the user's own keys are left alone", () => {
  const text = `# A comment
Type: Agent
Name: 2048
Model: {ID: demo, Effort: High}
metadata: {Release_Train: 1.10, Live: no}
Tools:
  - &tools {Type: Agent_Toolset_20260401, defaultConfig: {Enabled: no}}
  - {type: custom, name: T, description: d, input_schema: {type: object, properties: {Name: {}}}}
belay: {<<: {Approval-Timeout-S: "60"}}`;
  expect(read({ "x.YML": text })["x.YML"]).toEqual({
    name: "2048",
    model: { id: "demo", effort: "high" },
    metadata: { Release_Train: "1.10", Live: "no" },
    tools: [
      { type: "agent_toolset_20260401", default_config: { enabled: false } },
      { type: "custom", name: "T", description: "d", input_schema: { type: "object", properties: { Name: {} } } },
    ],
    belay: { approval_timeout_s: 60 },
  });
});

test("kinds, references, patterns and includes follow the format of ant apply", () => {
  const vault = `vlt_${"A".repeat(24)}`;
  const bodies = read({
    "README.md": "# Not an agent",
    "AGENTS.md": "Nor this",
    "ci.yaml": "a: [broken",
    ".claude/agents/other.md": agent(),
    "claude-lock.json": JSON.stringify({ resources: { "./solo.md": { kind: "agent", id: "agent_elsewhere" } } }),
    "solo.md": agent(),
    "skills/README.md": "",
    "skills/notes/SKILL.md": SKILL,
    "agents/lead.md": agent(
      "skills: [../skills/*]\ntools: [tools/*.json]\nmultiagent: {type: coordinator, agents: [{path: z.json, version: latest}, {type: self}]}",
    ),
    "agents/z.json": '// A comment\n{"model": "demo"}',
    "agents/tools/t.json": '[{"type": "agent_toolset_20260401"}]',
    "brief/environment.yaml": "description: d",
    "brief/memory_store_state.md": "---\n---\nWhat was done.",
    "brief/keys.yaml": "type: vault",
    "brief/deployment.md": `---
agent: ..\\agents\\lead.md
environment_id: ./environment.yaml
vault_ids: [keys.yaml, ${vault}]
resources: [{path: memory_store_state.md, access: read_only}]
budget: {type: limit, max_list_cost: {amount: 500, currency: usd}}
---
Go.`,
  });
  expect(Object.entries(bodies)).toEqual([
    ["skills/notes", expect.any(String)],
    ["brief/environment.yaml", { name: "brief", description: "d" }],
    ["brief/memory_store_state.md", { name: "memory_store_state", description: "What was done." }],
    ["brief/keys.yaml", { display_name: "keys" }],
    ["agents/z.json", { name: "z", model: "demo" }],
    [
      "agents/lead.md",
      {
        name: "lead",
        model: "demo",
        skills: [{ type: "custom", skill_id: "id of skills/notes", version: "version of skills/notes" }],
        tools: [{ type: "agent_toolset_20260401" }],
        multiagent: { type: "coordinator", agents: [{ type: "agent", id: "id of agents/z.json" }, { type: "self" }] },
      },
    ],
    ["solo.md", { name: "solo", model: "demo" }],
    [
      "brief/deployment.md",
      {
        name: "brief",
        agent: { type: "agent", id: "id of agents/lead.md", version: "version of agents/lead.md" },
        environment_id: "id of brief/environment.yaml",
        vault_ids: ["id of brief/keys.yaml", vault],
        resources: [
          { type: "memory_store", memory_store_id: "id of brief/memory_store_state.md", access: "read_only" },
        ],
        budget: { type: "limit", max_list_cost: { amount: "500", currency: "USD" } },
        initial_events: [{ type: "user.message", content: [{ type: "text", text: "Go." }] }],
      },
    ],
  ]);
});

const scheduled = (expression: string) =>
  `---\nagent: ../agents/a.md\nenvironment_id: e\nschedule:\n  type: cron\n  timezone: UTC\n  expression: ${expression}\n---\nGo.`;
const ENVIRONMENT = { "agents/a.md": agent(), "deployments/e": "" };
const withId = (text: string) => text.replace("id: e", `id: env_${"a".repeat(24)}`);
const triggered = (source: string) => ({
  ...ENVIRONMENT,
  "triggers/t.md": withId(`---\nagent: ../agents/a.md\nenvironment_id: e\nsource: {${source}}\n---\nGo.`),
});

test("a trigger's source is spelled as the API does, and its variables need not be set", () => {
  const { source } = read(triggered("type: Slack, botToken: $UNSET"))["triggers/t.md"];
  expect(source).toEqual({ type: "slack", bot_token: "$UNSET" });
});

test.each([
  ["t.md:4: source.type: ", triggered("type: slak")],
  ["t.md:4: source.thread_pointer: must be a JSON Pointer", triggered("type: webhook, thread_pointer: id")],
  ["t.md:4: source.bot_tokn: is not a known field", triggered("type: slack, bot_tokn: $TOKEN")],
  ["a.md:3: tols: is not a known field", { "agents/a.md": agent("tols: []") }],
  ["a.md:3: Model: is given twice", { "agents/a.md": agent("Model: demo") }],
  ["a.md:3: model: is not valid YAML", { "agents/a.md": agent("model: demo") }],
  ["a.md:2: model: unknown model", { "agents/a.md": "---\nmodel: nope\n---" }],
  ["a.md:3: description: is not valid YAML", { "agents/a.md": agent("description: a: b") }],
  ["a.md:1: no line of --- ends", { "agents/a.md": "---\nmodel: demo" }],
  ["a.md:5: is not UTF-8", { "agents/a.md": Buffer.from(agent("", "Café"), "latin1") }],
  ["a.md:3: system: is also given by the text from line 5", { "agents/a.md": agent("system: a", "b") }],
  ["a.md:3: metadata: is too large or too deep", { "agents/a.md": agent("metadata: &a [*a]") }],
  ['a.md:4: skills: there is nothing at "nope"', { "agents/a.md": agent("skills:\n  - nope") }],
  ["a.md:3: skills: Belay downloads nothing", { "agents/a.md": agent("skills: [https://example.com/s]") }],
  ["a.md:3: skills: b.md declares no skill", { "agents/a.md": agent("skills: [b.md]"), "agents/b.md": agent() }],
  [
    "a.md:3: multiagent.agents: leads back",
    { "agents/a.md": agent("multiagent: {type: coordinator, agents: [a.md]}") },
  ],
  [
    "t.yaml:2: tools[0].configs: expected array",
    { "agents/a.md": agent("tools: [../t.yaml]"), "t.yaml": "type: agent_toolset_20260401\nconfigs: 1" },
  ],
  ["d.md:3: environment_id: e declares no environment", { ...ENVIRONMENT, "deployments/d.md": scheduled("x") }],
  ["d.md:7: schedule.expression: ", { ...ENVIRONMENT, "deployments/d.md": withId(scheduled("61 * * * *")) }],
  [
    "d.md:7: expression: is not valid YAML. A value that starts with * needs quotes",
    { ...ENVIRONMENT, "deployments/d.md": scheduled("*/5 * * * *") },
  ],
  ["SKILL.md:1: no line of --- ends", { "s/SKILL.md": "---", "agents/a.md": agent("skills: [../s]") }],
  ["belay-lock.json:2: version: ", { "belay-lock.json": '{\n"version": "one", "servers": []}' }],
])("a mistake names its file, line and key: %s", (message, files) => {
  expect(() => read(files)).toThrow(message);
});

test.each([
  ["---\nname: My Café_Notes\ndescription: Use when: asked\nhint: [a] [b]\n---\n", "my-cafe-notes", /:2: name: may/],
  ["# Notes\n\nTakes notes.", "s", /:1: description: is missing/],
  [`---\ndescription: >\n  ${"word\n  ".repeat(300)}\nname: n\n---\n`, "n", /:2: description: is cut to 1024/],
  ["---\nname: n\ndescription: Fixes #12\n---\n", "n", /:3: description: is cut at " #"/],
])("a skill that is off-spec is uploaded with a warning (%#)", (text, name, warning) => {
  const warnings = [];
  const [skill] = sourcesIn(folderOf({ "s/SKILL.md": text }), (line) => warnings.push(line));
  expect([skill.name, warnings]).toEqual([name, [expect.stringMatching(warning)]]);
});

test("a skill that cannot be uploaded stops nothing that does not need it", () => {
  const warnings = [];
  const sources = sourcesIn(folderOf({ "s/SKILL.md": "", "agents/a.md": agent() }), (line) => warnings.push(line));
  expect(sources.map(({ path }) => path)).toEqual(["agents/a.md"]);
  expect(warnings).toEqual([expect.stringMatching(/SKILL.md:1: description: is required. The skill is skipped/)]);
});

test.each([
  ["description: Triage #bugs", 1],
  ["description: #general", 1],
  ["description: Reviews C # and F # code", 1],
  ['description: "Triage #bugs" # quoted', 0],
  ["description: C# # short", 0],
  ["description: Reviews code    # aligned", 0],
])("%s gets %i warnings of a value that a comment cuts", (front, count) => {
  const warnings = [];
  sourcesIn(folderOf({ "agents/a.md": agent(front) }), (line) => warnings.push(line));
  expect(warnings).toEqual(Array(count).fill(expect.stringContaining('a.md:3: description: is cut at " #"')));
});

test("a skill is uploaded without hidden files, secrets or what its links lead to", () => {
  const root = folderOf({ secret: "x", "s/SKILL.md": SKILL, "s/.env": "x", "s/node_modules/a": "", "s/bin/run": "" });
  put(root, { "s/prod.env": "A=1" });
  symlinkSync("../secret", join(root, "s/link"));
  const warnings = [];
  const [skill] = sourcesIn(root, (text) => warnings.push(text));
  expect(skill.files.map(({ path }) => path)).toEqual(["s/SKILL.md", "s/bin/run"]);
  expect(warnings).toEqual([
    expect.stringContaining("s/link is not a plain file"),
    expect.stringContaining("s/prod.env seems to hold a secret"),
  ]);
});

test("a name such as build hides no agent, no skill and no part of a skill", () => {
  const sources = sourcesIn(
    folderOf({
      "agents/vendor/agent.md": AGENT,
      "skills/build/SKILL.md": SKILL,
      "skills/build/dist/run.js": "",
      "dist/agents/copy.md": AGENT,
    }),
  );
  expect(sources.map(({ path }) => path).toSorted()).toEqual(["agents/vendor/agent.md", "skills/build"]);
  expect(sources.find(({ files }) => files).files.map(({ path }) => path)).toContain("build/dist/run.js");
});

test("every way into a folder finds the same root, so that nothing is applied twice", () => {
  const root = folderOf({ "agents/a.md": "", "agents/b/agent.md": "", "skills/s/SKILL.md": "" });
  const ways = [".", "agents", "agents/a.md", "agents/b", "agents/b/agent.md", "skills/s", "skills/s/SKILL.md"];
  expect(new Set(ways.map((way) => rootOf(join(root, way))))).toEqual(new Set([root]));
});
