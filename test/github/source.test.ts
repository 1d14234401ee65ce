// The source alone, between real payloads and the loopback GitHub. test/examples has it in a whole server.
import { sign } from "@octokit/webhooks-methods";
import { marked } from "marked";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { createApp } from "../../src/features/github/apps.ts";
import { manifestFor, registrationLink } from "../../src/features/github/manifest.ts";
import { defused, mentions } from "../../src/features/github/text.ts";
import { RetryLater } from "../../src/features/triggers/source.ts";
import { github as source } from "../../src/features/triggers/sources/github/index.ts";
import { Keyring } from "../../src/features/vaults/keyring.ts";
import { LIMITS } from "../../src/limits.ts";
import { DEFAULT_NAMESPACE } from "../../src/store/namespace.ts";
import { Store } from "../../src/store/store.ts";
import { MemoryD1 } from "../world/d1.ts";
import { requestWith } from "../world/world.ts";
import { APP, BOT, startGitHub } from "./fake.ts";
import { comment, example, EXAMPLES, failedCheck, OWNER, REPOSITORY, reviewComment } from "./payloads.ts";

const SECRET = "whsec_for-tests";
const CALL = `@${APP.slug} please fix it`;
const HUMAN = { login: OWNER, type: "User" };

const github = await startGitHub();
afterAll(() => github.close());
github.roles[OWNER] = "admin";
const repository = github.addRepository(REPOSITORY);
const commitTo = (branch: string, subject = "Fix it") => {
  const parent = repository.tipOf(branch) || "main";
  repository.git(
    "update-ref",
    `refs/heads/${branch}`,
    repository.git("commit-tree", "-p", parent, "-m", subject, "main^{tree}"),
  );
};

const store = new Store({ DB: new MemoryD1() }, DEFAULT_NAMESPACE);
const keyring = new Keyring("k".repeat(32));
const toFake = (url: string, init) => fetch(url.replace("https://api.github.com", github.url), init);
const app = await createApp(
  { store, keyring, fetch: toFake },
  { number: APP.id, private_key: github.pem },
  requestWith(),
);

let notes;
beforeEach(() => {
  notes = {};
  repository.pulls.length = repository.comments.length = 0;
  github.before = () => undefined;
});

const contextWith = (settings = {}) => ({
  settings: { github_app_id: app.id, repositories: ["codertocat/*"], ...settings },
  signingSecrets: ["an-earlier-secret", SECRET],
  store,
  keyring: () => keyring,
  fetch: toFake,
  notes: { read: () => notes },
});

async function receive([event, payload], settings = {}, secret = SECRET) {
  const body = JSON.stringify(payload);
  const headers = new Headers({ "x-github-event": event, "x-hub-signature-256": await sign(secret, body) });
  return (await source.receive({ headers, body }, contextWith(settings))).arrival;
}

/** What becomes of an event: a message with its thread, the reason that it is ignored, or null if it is not listed. */
async function outcomeOf(event, settings = {}) {
  const arrival = await receive(event, settings);
  if (!arrival?.data) return arrival?.reason ?? null;
  const admitIn = async (thread: string) => {
    const admission = await source.admit(arrival.data, { ...contextWith(settings), thread });
    if (admission.type === "moved") return admitIn(admission.thread);
    Object.assign(notes, admission.notes);
    return admission.reason ?? { ...admission, kind: arrival.kind, thread };
  };
  return admitIn(arrival.thread);
}

it("takes every published example without an error, and acts only on a label and a failed check", async () => {
  const arrivals = [];
  for (const { name, examples } of EXAMPLES) {
    for (const payload of examples) arrivals.push(await receive([name, payload], { label: "bug" }));
  }
  expect(arrivals.length).toBeGreaterThan(300);
  const causes = arrivals.flatMap((arrival) => arrival?.data?.cause.type ?? []);
  expect(new Set(causes)).toEqual(new Set(["label", "failed_check"]));
});

it("refuses a wrong or missing signature, and knows a request again by its body", async () => {
  await expect(receive(comment(CALL), {}, "another")).rejects.toMatchObject({ code: "unauthenticated" });
  for (const signature of ["", "sha256=zz"]) {
    const request = { headers: new Headers({ "x-hub-signature-256": signature }), body: "{}" };
    await expect(source.receive(request, contextWith())).rejects.toMatchObject({ code: "unauthenticated" });
  }
  const ids = await Promise.all([CALL, CALL, `${CALL}!`].map(async (text) => (await receive(comment(text))).outsideId));
  expect(new Set(ids).size).toBe(2);
});

it("reads back the events that GitHub failed to deliver to this trigger, oldest first", async () => {
  const [url, at] = ["https://belay.test/hooks/trig_1", Date.now()];
  const [event, first] = comment(`${CALL} first`);
  github.miss(...comment(`${CALL} too old`), { url, at: at - 1 });
  github.miss(event, Object.fromEntries(Object.entries(first).reverse()), { url, at });
  for (let count = 0; count < 150; count++) github.miss("star", { action: "created" }, { url, at });
  github.miss(...comment(`${CALL} delivered`), { url, at, status_code: 200 });
  github.miss(...comment(`${CALL} elsewhere`), { url: "https://belay.test/hooks/trig_2", at });
  github.miss(event, { action: "created" }, { url, at, status_code: 400 });
  github.miss(...comment(`${CALL} second`), { url, at: at + 1, status_code: 503 });
  expect(await Array.fromAsync(source.missed(at, { ...contextWith(), triggerId: "trig_1" }))).toEqual([
    { sentAt: at, arrival: await receive([event, first]) },
    { sentAt: at, arrival: undefined },
    { sentAt: at + 1, arrival: expect.objectContaining({ summary: expect.stringContaining("second") }) },
  ]);
});

it.each([
  ["@acme-belay, go", true],
  ["Thanks, **@ACME-Belay**.", true],
  ["> old words\n\n- then @acme-belay", true],
  ["> @acme-belay go\nstill the quote", false],
  ["Write `@acme-belay`", false],
  ["- a\n  ```\n  @acme-belay\n  ```", false],
  ["    @acme-belay", false],
  ["<!-- mention @acme-belay for help -->", false],
  ["Try <code>@acme-belay</code>", false],
  ["@acme-belay-two, @acme-belay/team, me@acme-belay.com, https://example.com/@acme-belay", false],
])("finds a mention in %j: %s", async (text, isMention) => {
  expect(await mentions(text, APP.slug)).toBe(isMention);
});

describe("who and what calls the agent", () => {
  it.each([
    ["a comment", comment(CALL)],
    ["a new issue", example("issues.opened", { issue: { body: CALL } })],
    ["a label", example("issues.labeled", { label: { name: "Belay" } })],
  ])("%s starts work on the issue's own branch", async (_, event) => {
    expect(await outcomeOf(event)).toMatchObject({
      thread: "codertocat/hello-world#1",
      payload: { from: OWNER, branch: "agent/issue-1", issue: { title: "Spelling error in the README file" } },
      session: {
        repositories: [
          { url: `https://github.com/${REPOSITORY}`, authorization_token: `${app.id}:push`, checkout: null },
        ],
      },
    });
  });

  it("is not a stranger, a bot, an edit, a quote, another label or another repository", async () => {
    const stranger = comment(CALL, null, { sender: { login: "Stranger" } });
    expect(await outcomeOf(stranger)).toBe("Stranger has no write access.");
    expect(await outcomeOf(stranger, { allowed_users: ["stranger"] })).toMatchObject({ type: "message" });
    expect(await outcomeOf(example("issues.labeled", { label: { name: "belay" }, sender: { login: "x" } }))).toMatch(
      /no write/,
    );
    expect(await outcomeOf(comment(CALL, null, { sender: BOT }))).toBe("A bot sent it.");
    expect(await outcomeOf(example("issue_comment.edited", { comment: { body: CALL } }))).toBeNull();
    expect(await outcomeOf(comment(`> ${CALL}`))).toMatch(/does not mention/);
    expect(await outcomeOf(example("issues.labeled"))).toBeNull();
    expect(await outcomeOf(comment(CALL), { repositories: ["Codertocat/Hello"] })).toMatch(/source.repositories/);
  });

  it("needs no mention in a review of its own pull request, which is its issue's thread", async () => {
    commitTo("agent/issue-1");
    const pull = repository.addPull({ ref: "agent/issue-1", user: BOT });
    const checkout = { type: "branch", name: "agent/issue-1" };
    expect(await outcomeOf(reviewComment("Rename this.", pull))).toMatchObject({
      thread: "codertocat/hello-world#1",
      payload: { request: "Rename this.", path: "README.md" },
      replyTo: { number: pull.number, proposal: null },
    });
    expect((await outcomeOf(comment(CALL))).session.repositories).toMatchObject([{ checkout }]);
    const review = (state: string) =>
      example("pull_request_review.submitted", {
        review: { state, body: "Well." },
        pull_request: { number: pull.number, user: BOT },
      });
    expect(await outcomeOf(review("changes_requested"))).toMatchObject({ type: "message" });
    expect(await outcomeOf(review("approved"))).toBeNull();
    const others = repository.addPull({ ref: "agent/issue-1", user: { login: "other[bot]", type: "Bot" } });
    expect(await outcomeOf(reviewComment("Rename this.", others))).toMatch(/does not mention/);
  });

  it("may push to a person's pull request, but not to the default branch or for a fork", async () => {
    const sessionFor = async (fields, settings = {}) => {
      const outcome = await outcomeOf(comment(CALL, repository.addPull({ user: HUMAN, ...fields })), settings);
      return outcome.session
        ? { ...outcome.session.repositories[0], free: outcome.session.rules[0].git_refs, thread: outcome.thread }
        : outcome;
    };
    expect(await sessionFor({ ref: "fix" })).toMatchObject({
      checkout: { name: "fix" },
      free: ["*", "!agent/*", "!refs/heads/fix"],
    });
    expect(await sessionFor({ ref: "main" })).toMatchObject({ free: ["*", "!agent/*"] });
    expect(await sessionFor({ ref: "gone", state: "closed" })).toMatchObject({
      checkout: null,
      free: ["*", "!agent/*"],
    });
    // The branch's name must not get a stranger's code into the issue's session.
    const fork = { ref: "agent/issue-1", from: "stranger/Hello-World", sha: "a".repeat(40) };
    expect(await sessionFor(fork)).toMatch(/from a fork/);
    expect(await sessionFor(fork, { forks: "read" })).toMatchObject({
      thread: "codertocat/hello-world#104",
      authorization_token: `${app.id}:read`,
      checkout: { type: "commit", sha: fork.sha },
    });
  });

  it("hears of one failed check for each commit, and of only so many until a person writes", async () => {
    const pull = repository.addPull({ ref: "agent/issue-1", user: BOT });
    const pushAndFail = () => {
      commitTo("agent/issue-1");
      return failedCheck(repository.show(repository.pulls[0]));
    };
    for (let round = 0; round < LIMITS.githubFailedCommits; round++) {
      const check = pushAndFail();
      const expected = { kind: "follow_up", payload: { failed_check: "Octocoders-linter" } };
      // A delivery may be admitted twice.
      expect([await outcomeOf(check), await outcomeOf(check)]).toMatchObject([expected, expected]);
      expect(await outcomeOf(failedCheck(repository.show(repository.pulls[0]), 2))).toMatch(/has been told/);
    }
    expect(await outcomeOf(pushAndFail())).toMatch(/since a person last wrote/);
    await outcomeOf(comment(CALL, pull));
    expect(await outcomeOf(failedCheck(pull))).toMatch(/latest commit/);
    expect(await outcomeOf(pushAndFail())).toMatchObject({ type: "message" });
  });

  it("hears of a check that fails before the pull request is open, but not of a fork's branch of that name", async () => {
    const checkOf = (head_sha: string) =>
      example("check_run.completed", {
        check_run: { head_sha, pull_requests: [], check_suite: { head_branch: "agent/issue-3" } },
      });
    commitTo("agent/issue-3");
    const check = checkOf(repository.tipOf("agent/issue-3"));
    expect(await outcomeOf(check, { failed_checks: "all" })).toMatchObject({
      kind: "follow_up",
      thread: "codertocat/hello-world#3",
      payload: { failed_check: "Octocoders-linter", branch: "agent/issue-3" },
      replyTo: { number: 3, proposal: { branch: "agent/issue-3" } },
    });
    expect(await outcomeOf(checkOf("a".repeat(40)))).toMatch(/latest commit/);
    const { number } = repository.addPull({ ref: "agent/issue-3", user: BOT });
    expect(await outcomeOf(check)).toMatchObject({ replyTo: { number, proposal: null } });
    repository.pulls[0].state = "closed";
    expect(await outcomeOf(check)).toMatch(/latest commit/);
  });

  it("starts on a failed check of a writer's pull request only if told to", async () => {
    const checkOf = (user) => failedCheck(repository.addPull({ ref: "main", user }));
    expect(await outcomeOf(checkOf(HUMAN))).toMatch(/did not open/);
    expect(await outcomeOf(checkOf({ login: "x", type: "User" }), { failed_checks: "all" })).toMatch(/no write/);
    expect(await outcomeOf(checkOf(HUMAN), { failed_checks: "all" })).toMatchObject({ kind: "message" });
    expect(await outcomeOf(checkOf(BOT), { failed_checks: "none" })).toBeNull();
  });
});

describe("a reply", () => {
  const NAMED = { amp: "&", lt: "<", gt: ">", quot: '"' };
  const decoded = (html: string) =>
    html.replaceAll(/&(?:#(\d+)|(\w+));/g, (_, code, name) => NAMED[name] ?? String.fromCharCode(code));
  const reply = (text: string, id = "sevt_1") => ({
    type: "answer",
    text,
    id,
    createdAt: Date.now(),
    link: "https://belay.test/s",
  });
  const to = { repository: REPOSITORY, number: 7, proposal: { branch: "agent/issue-7", base: "main", issue: 7 } };
  const post = (sent) => source.replies.post(sent, to, contextWith());

  it("opens one pull request once there is a commit, and not again after it was closed", async () => {
    await post(reply("A question."));
    expect(repository.pulls).toEqual([]);
    commitTo("agent/issue-7", "Fix it for @octocat\n\nMore.");
    for (const text of ["Done, @octocat.", "Again."]) await post(reply(text));
    expect(repository.pulls).toMatchObject([
      { title: "Fix it for @\u200Boctocat", body: expect.stringMatching(/Closes #7\.[^]*@\u200Bocto/) },
    ]);
    expect(repository.comments[1].body).toContain("#100. [Open it in Belay](https://belay.test/s)");
    repository.pulls[0].state = "closed";
    await post(reply("As you wish."));
    expect(repository.pulls).toHaveLength(1);
  });

  it("pings nobody, commands no bot, loads no image, and fits", async () => {
    const text =
      "@a @org/team &#64;b &#x40;c &commat;d <p>&#64e &#x40g\n/deploy now\n![x](https://e.test/a) <IMG src=x> <!-- belay:sevt_2 -->";
    const html = await marked(defused(text));
    expect(html).not.toMatch(/(@|#64;?|#x40;?|&commat;)\w|^\/deploy|<img|<!--/im);
    expect(defused(text).replaceAll("\u200B", "")).toBe(text);
    for (const piece of ["@", "`@` ", "~"]) await post(reply(piece.repeat(LIMITS.replyChars)));
    expect(repository.comments).toHaveLength(3);
  });

  it.each([
    "Add `@types/node`, or `` `@claude` ``, to *it*.",
    "```python\n@cache\ndef f(): return '&#64;' < a[0]\n\n/deploy now\n```\nThen `vec![1]`.",
    "1. Write:\n\n   ~~~html\n   <!-- a -->\n     <img src=x> </pre>\n   ~~~\n2. ```\n   @a\n   ```",
    "> ````\n> ```\n>   @a\n> ````",
    "```\n@never closed",
  ])("keeps the code in %j exact for people, and hides it from bots", async (text) => {
    const shown = async (markdown: string) =>
      [...(await marked(markdown)).matchAll(/<code.*?>([^]*?)\n?<\/code>/g)].map(([, html]) =>
        decoded(html.replaceAll("<span></span>", "")),
      );
    expect(await shown(text)).not.toEqual([]);
    expect(await shown(defused(text))).toEqual(await shown(text));
    expect(defused(text)).not.toMatch(/@|\u200B|^\/|!\[|<img|<!--/m);
  });

  it("pings nobody from what only looks like code, and leaves harmless code as it is", async () => {
    for (const text of ["<div>\n`@a`", '<a title="`"> @a `', "<!`x`-- ` @a\n`", "    ```\n@a"]) {
      expect(decoded(await marked(defused(text)))).not.toContain("@a");
    }
    const harmless = "`a[0]`\n```sh\nls /tmp\n```";
    expect(defused(harmless)).toBe(harmless);
  });

  it("is found on a later page, but not in a person's copy of it", async () => {
    const wasPosted = () => source.replies.wasPosted(reply("Done."), to, contextWith());
    const copy = { number: 7, at: Date.now(), user: HUMAN, body: "<!-- belay:sevt_1 -->" };
    repository.comments.push(...Array(150).fill(copy));
    await post(reply("Another.", "sevt_10"));
    expect(await wasPosted()).toBe(false);
    await post(reply("Done."));
    expect(await wasPosted()).toBe(true);
  });

  it("waits as long as a rate limit asks, and takes no other 403 for one", async () => {
    const failureAfter = (status: number, message: string, headers = {}) => {
      github.before = ({ route }) => route.endsWith("/comments") && { status, headers, json: { message } };
      return post(reply("Done.")).catch((error) => (error instanceof RetryLater ? error.delayMs : error.code));
    };
    const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.ceil(Date.now() / 1000) + 900) };
    expect(await failureAfter(429, "Slow down", { "retry-after": "30" })).toBe(30_000);
    expect(await failureAfter(403, "API rate limit exceeded", spent)).toBeGreaterThan(800_000);
    expect(await failureAfter(403, "You have exceeded a secondary rate limit")).toBe(60_000);
    expect(await failureAfter(403, "Unable to create comment because issue is locked.")).toBe("invalid");
    expect(await failureAfter(502, "Bad Gateway")).toBe("unavailable");
  });
});

it("gives a new App the console's page as its homepage", () => {
  const server = "https://belay.example";
  expect(manifestFor(server, "http://127.0.0.1/").url).toBe(`${server}/`);
  expect(new URL(registrationLink(server, "github.com")).searchParams.get("url")).toBe(`${server}/`);
});
