import { describe, expect, test } from "vitest";
import { defaultPushRules } from "../../src/features/repositories/push-rules.ts";
import { LIMITS } from "../../src/limits.ts";
import { sparesRefs } from "../../src/sandbox/egress/code-hosts.ts";
import { judgeGrantRequest, judgeOutbound, judgeRequest } from "../../src/sandbox/egress/judge.ts";
import { Rules } from "../../src/wire/anthropic/schemas/run-settings.ts";

const [OLD, NEW] = ["a", "b"].map((digit) => digit.repeat(40));
const ENDPOINT = "https://github.com/acme/app.git/git-receive-pack";
const DEFAULTS = Rules.parse(defaultPushRules("https://github.com/acme/app", "topic"));

/** `:ref` deletes, `+ref` creates, and `!ref` is forced. */
const pushOf = (refs: string) => ({
  updates: refs.split(" ").map((ref) => ({
    ref: `refs/${ref.replace(/^[:+!]/, "")}`,
    old: ref.startsWith("+") ? null : OLD,
    new: ref.startsWith(":") ? null : NEW,
    ...(ref.startsWith("!") && { forced: true }),
  })),
});
const judge = (rules, push, url = ENDPOINT) => judgeRequest(rules, { method: "POST", safe: false, push }, new URL(url));
const stateOf = (rules, more = {}) => ({
  config: { agent: { subagents: null }, settings: { rules }, environment: { network: { hosts: "all" } } },
  grants: [],
  refusedPushes: [],
  ...more,
});

test.each([
  ["heads/agent/a +heads/agent/b/c heads/topic", null],
  ["!heads/agent/a", null],
  ["!heads/topic", "ask"],
  ["heads/main", "ask"],
  ["heads/agent", "ask"],
  ["heads/Agent/a", "ask"],
  ["heads/topic-2", "ask"],
  ["+tags/agent/a", "ask"],
  ["notes/commits", "ask"],
  ["heads/agent/a heads/main", "ask"],
  ["heads/main :heads/agent/a", "deny"],
  [":tags/v1", "deny"],
])("by default, a push of %s gets %s", (refs, verdict) => {
  expect(judge(DEFAULTS, pushOf(refs))).toBe(verdict);
  expect(judge(DEFAULTS.toReversed(), pushOf(refs), ENDPOINT.replace("//", "//www."))).toBe(verdict);
  expect(judge(DEFAULTS, pushOf(refs), "https://other.test/a/git-receive-pack")).toBe(null);
});

test("a rule covers the refs and changes that it names, and no exception lifts another rule", () => {
  const rules = Rules.parse([
    { action: "deny", host: "*", git_refs: ["main", "agent/*-live"] },
    { action: "ask", host: "github.com", git_refs: ["refs/tags/*"], git_changes: ["update"] },
    { action: "ask", host: "github.com", git_refs: ["agent/*", "!agent/a-live"] },
  ]);
  const refs = ["heads/MAIN", "heads/agent/a-live", "+tags/main", "tags/v1", "!tags/v1", "heads/other"];
  expect(refs.map((ref) => judge(rules, pushOf(ref)))).toEqual(["deny", "deny", null, "ask", "ask", null]);
  expect(judge(rules, { ...pushOf("heads/other"), options: ["merge_request.auto_merge"] })).toBe("ask");
});

test.each([
  { action: "allow", host: "a.test", git_refs: ["a"] },
  { action: "ask", command: "git", git_refs: ["a"] },
  { action: "ask", host: "a.test", git_refs: ["a"], access: "read" },
  { action: "ask", host: "a.test", git_changes: ["delete"] },
  ...[[], ["a/**"], ["a b"], ["!"], ["v[0-9]"], ["a/"]].map((git_refs) => ({ action: "ask", host: "*", git_refs })),
])("%j is no rule", (rule) => {
  expect(Rules.safeParse([rule]).success).toBe(false);
});

describe("an approval", () => {
  const push = pushOf("heads/fix +tags/v1");
  const target = { method: "POST", url: ENDPOINT };
  const grant = { call: "call", ...target, push, at: 0 };
  const send = (request, { grants = [grant], now = 0, rules = DEFAULTS } = {}) =>
    judgeOutbound(stateOf(rules, { grants }), { ...target, safe: false, refusal: null, ...request }, now);

  test("covers its push in any order, and nothing else", () => {
    const [fix, tag] = push.updates;
    expect(send({ push: { updates: [tag, fix] } })).toEqual({ refusal: null, grant });
    const others = [
      send({ push: { updates: [fix] } }),
      send({ push: pushOf("heads/fix +tags/v1 heads/agent/a") }),
      send({ push: pushOf("heads/main +tags/v1") }),
      send({ push: { updates: [{ ...fix, new: OLD }, tag] } }),
      send({ push: { updates: [{ ...fix, old: NEW }, tag] } }),
      send({ push: { ...push, options: ["a"] } }),
      send({ push, url: ENDPOINT.replace("app", "other") }),
      send({ push }, { now: LIMITS.grantMs }),
      send({ push }, { grants: [{ ...grant, push: undefined }] }),
    ];
    for (const other of others) expect(other).toEqual({ refusal: expect.stringContaining("needs approval") });
  });

  test("is not used up by a probe, and does not cover what cannot be read", () => {
    const rules = [{ action: "ask", host: "github.com" }];
    expect(send({ safe: true, push: { updates: [] } }, { rules })).toEqual({ refusal: null });
    expect(send({ safe: true, push: { updates: [] } }, { rules, grants: [] }).refusal).toContain("needs approval");
    expect(send({ unreadablePush: "why" }, { rules }).refusal).toContain("cannot read it: why");
    expect(send({ unreadablePush: "why" }).refusal).toContain("cannot read it: why");
    expect(send({ unreadablePush: "why" }, { rules: [] })).toEqual({ refusal: null });
  });

  test("is asked for a push that was refused, and that no rule denies", () => {
    const refusedPushes = [push, pushOf(":heads/old"), pushOf("heads/main")].map((one) => ({
      url: ENDPOINT,
      push: one,
    }));
    const ask = (input) => judgeGrantRequest(stateOf(DEFAULTS, { refusedPushes }), { ...target, ...input });
    expect(ask({})).toEqual({
      decision: "ask",
      reason: `The push to https://github.com/acme/app.git would update refs/heads/main (${OLD} to ${NEW}).`,
      push: pushOf("heads/main"),
    });
    expect(ask({ ref: "fix" }).push).toEqual(push);
    const hopeless = [
      { ref: "old" },
      { ref: "unknown" },
      { url: ENDPOINT.replace("app", "other") },
      { method: "PUT", url: "https://api.github.com/repos/acme/app/pulls/1/merge" },
    ];
    expect(hopeless.map((input) => ask(input).decision)).toEqual(Array(4).fill("deny"));
  });
});

function passes(rules, method: string, url: string, body = {}, type = "application/json") {
  const spares = sparesRefs(method, new URL(url), { type, text: JSON.stringify(body) });
  const safe = method === "GET" || url.endsWith("/git-upload-pack");
  return judgeOutbound(stateOf(rules), { method, url, safe, sparesRefs: spares }, 0).refusal === null;
}

describe.each([
  ["github.com", "https://api.github.com", "https://api.github.com/graphql"],
  ["*", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"],
  ["code.test", "https://code.test/api/v3", "https://code.test/api/graphql"],
  ["*.test", "https://code.test/api/v3", "https://code.test/api/graphql"],
])("under a rule on the refs of %s, %s", (host, root, graphql) => {
  const rules = [{ action: "ask", host, git_refs: ["main"] }];
  const rest = (line: string, body?) =>
    passes(rules, line.split(" ")[0], `${root}/repos/a/b${line.split(" ")[1]}`, body);
  const query = (text: string) => passes(rules, "POST", graphql, { query: text });

  test("takes reads, pull requests and comments", () => {
    const lines = `GET /git/refs, POST /pulls, PATCH /pulls/1, POST /issues/1/comments, PATCH /issues/comments/1,
      POST /pulls/1/comments/2/replies`.split(/,\s+/);
    expect(lines.filter((line) => !rest(line))).toEqual([]);
    expect(rest("POST /pulls/1/reviews", { event: "COMMENT" })).toBe(true);
    const documents = [
      "{ viewer { login } } # a comment",
      'query { search(query: "mutation {") { issueCount } }',
      "mutation Open($input: CreatePullRequestInput!) { made: createPullRequest(input: $input) { pullRequest { ...f } } } fragment f on PullRequest { id }",
      'mutation { addComment(input: {body: "a \\") mergeBranch {"}) { clientMutationId } }',
    ];
    expect(documents.filter((text) => !query(text))).toEqual([]);
  });

  test("takes nothing else", () => {
    const lines =
      `PUT /pulls/1/merge, POST /pulls/1/merge, PUT /pulls/1/update-branch, POST /merges, POST /merge-upstream,
      PUT /contents/a, DELETE /contents/a, POST /git/refs, PATCH /git/refs/heads/main, DELETE /git/refs/heads/main,
      POST /git/refs/heads/a/git-upload-pack, POST /branches/a/rename, DELETE /branches/main/protection, POST /releases,
      PATCH , DELETE , POST /rulesets, POST /keys, POST /hooks, POST /dispatches, POST /actions/workflows/1/dispatches,
      POST /transfer, PATCH /pulls/1?base=main, POST /pulls/1%2Fmerge, PUT /contents/a.git/info/lfs/objects`.split(
        /,\s+/,
      );
    expect(lines.filter((line) => rest(line))).toEqual([]);
    expect(rest("POST /pulls/1/reviews", { event: "APPROVE" })).toBe(false);
    expect(rest("PATCH /pulls/1", { base: "main" })).toBe(false);
    const fields = "mergePullRequest enablePullRequestAutoMerge enqueuePullRequest createCommitOnBranch updateRefs";
    const documents = [
      ...fields.split(" ").map((field) => `mutation { ${field}(input: $a) { id } }`),
      "mutation { addComment: mergeBranch(input: $a) { id } }",
      "mutation { addComment(input: $a) { id }, deleteRef(input: $a) { id } }",
      "query query { a } mutation query { mergeBranch(input: $a) { id } }",
      "mutation { ...addComment } fragment addComment on Mutation { mergeBranch(input: $a) { id } }",
      "mutation { ... on Mutation { mergeBranch(input: $a) { id } } }",
      "mutation { addComment # (\n mergeBranch(input: $a) # )\n }",
      'mutation { addComment(body: """ " """) { id } mergeBranch(a: """ " """) { id } }',
      'mutation { updatePullRequest(input: {baseRefName: "main"}) { id } }',
    ];
    expect(documents.filter(query)).toEqual([]);
    expect(passes(rules, "POST", graphql, [{ query: "{ a }" }])).toBe(false);
    const form = { a: "&query=mutation{mergeBranch}&", query: "{ a }" };
    expect(passes(rules, "POST", graphql, form, "application/x-www-form-urlencoded")).toBe(false);
  });
});

test("a named host takes fetches and large files but no unknown write, and other hosts are left alone", () => {
  const on = (host) => [{ action: "deny", host, git_refs: ["main"] }];
  const post = (host, path) => passes(on(host), "POST", `https://code.test${path}`);
  expect(post("code.test", "/a/b.git/git-upload-pack")).toBe(true);
  expect(post("code.test", "/a/b.git/info/lfs/objects/batch")).toBe(true);
  expect(post("code.test", "/api/v4/projects/1/repository/commits")).toBe(false);
  expect(post("*", "//API/v%33/repos/a/b/merges")).toBe(false);
  expect(post("*", "/api/orders")).toBe(true);
  expect(post("github.com", "/api/v3/repos/a/b/merges")).toBe(true);
});
