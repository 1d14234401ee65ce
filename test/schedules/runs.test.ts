import { describe, expect, it } from "vitest";
import { newId } from "../../src/core/ids.ts";
import { createKey, revokeKey } from "../../src/features/keys/keys.ts";
import { createStore } from "../../src/features/memory/stores.ts";
import { pauseRunsOf } from "../../src/features/runs/object.ts";
import { putRun } from "../../src/features/schedules/rows.ts";
import { Keyring } from "../../src/features/vaults/keyring.ts";
import { RepositoryTokens } from "../../src/features/vaults/repository-tokens.ts";
import { createVault } from "../../src/features/vaults/vaults.ts";
import { createWebhook } from "../../src/features/webhooks/endpoints.ts";
import { LIMITS } from "../../src/limits.ts";
import { archiveResource, insertResource } from "../../src/store/resources.ts";
import { reencrypt } from "../../src/wire/belay/reencrypt.ts";
import { memoryDatabase } from "../support/database.ts";
import { bash, calls, fail, HANG, say } from "../world/model.ts";
import { sleep } from "../world/time.ts";
import { budgetOf, message, requestWith, toolsWith } from "../world/world.ts";
import { cron, HOUR, MINUTE, Schedules } from "./rig.ts";

const BROKEN = fail({ retryable: false, message: "No such model." });
const ASKING = { agent: { tools: toolsWith("always_ask") } };
const WAITS: [wait: string, params: Record<string, unknown>, script: unknown[]][] = [
  ["an approval", ASKING, [bash("echo hi")]],
  ["the result of a custom tool", {}, [calls(["ask", {}])]],
  ["a higher budget or limit", { budget: budgetOf(1) }, []],
];

describe("a slot that comes while a run is working", () => {
  it.each([
    ["is skipped, on record", {}, ["succeeded", "skipped", "succeeded"]],
    ["runs beside it, if that is allowed", { belay: { overlap: "allow" } }, ["succeeded", "succeeded", "succeeded"]],
  ])("%s", async (_, params, statuses) => {
    const rig = new Schedules();
    rig.world.model.script = [sleep(2.5 * HOUR).then(() => say("late"))];
    const schedule = await rig.create(params);
    await rig.wait(3 * HOUR);
    expect(schedule.statuses()).toEqual(statuses);
    const [first, second] = schedule.runs();
    expect(second.error?.message).toBe(second.session_id ? undefined : `The run ${first.id} was still going.`);
  });

  it("runs if the run has only left a server, which is stopped when idle", async () => {
    const rig = new Schedules();
    rig.world.model.script = [calls(["bash", { command: `sleep ${5 * HOUR}`, background: true }])];
    const schedule = await rig.create();
    await rig.wait(HOUR + MINUTE);
    const { parts, sandbox } = rig.world.hosts.get(schedule.runs()[0].session_id);
    expect(schedule.statuses()).toEqual(["running"]);
    parts.log.append([{ type: "job.serving", job: parts.log.state.tasks[0].id }]);
    await rig.wait(MINUTE);
    expect([schedule.statuses(), parts.log.state.tasks.length]).toEqual([["succeeded"], 1]);
    await rig.wait(15 * MINUTE);
    expect([sandbox.isRunning, rig.world.model.requests.length]).toEqual([false, 2]);
  });

  it("is skipped all the same once too many are, and so is running now", async () => {
    const rig = new Schedules();
    rig.world.model.script = () => HANG;
    const schedule = await rig.create({ schedule: cron("* * * * *"), belay: { overlap: "allow" } });
    await rig.wait((LIMITS.openRuns + 1) * MINUTE);
    expect(schedule.statuses()).toEqual([...Array(LIMITS.openRuns).fill("running"), "skipped"]);
    await expect(schedule.ask("run")).rejects.toMatchObject({ code: "rate_limited" });
  });
});

describe.each(WAITS)("a run that waits for %s, with no slot to come", (_, params, script) => {
  const endings = [
    ["interrupted", "cancelled", (session) => session.send({ type: "user.interrupt" })],
    ["deleted", "cancelled", (session) => session.call("remove")],
    ["rewound", "cancelled", async (session) => session.rewind((await session.events("user.message"))[0].id)],
    ["archived", "failed", (session) => session.call("archive", requestWith())],
  ];
  // An interrupt does nothing to a session that its budget holds.
  it.each(endings.slice(params.budget ? 1 : 0))("and is %s ends on record as %s", async (_how, status, end) => {
    const rig = new Schedules();
    rig.world.model.script = [...script];
    const schedule = await rig.create({ ...params, schedule: null });
    await schedule.ask("run");
    await rig.wait(MINUTE);
    await end(schedule.session(0));
    await rig.wait(MINUTE);
    expect([schedule.statuses(), schedule.host.alarmAt]).toEqual([[status], null]);
  });
});

describe("records of runs", () => {
  it("are forgotten beyond the latest, unless they are open, recent or another deployment's", async () => {
    const rig = new Schedules();
    rig.world.model.script = [calls(["ask", {}])];
    const [schedule, other] = [await rig.create({ schedule: null }), await rig.create({ schedule: null })];
    const [open, endsLate] = [await schedule.ask("run"), await schedule.ask("run")];
    await other.ask("run");
    await rig.wait(2 * LIMITS.keptRunMs);
    const endedAt = (run, time: number) =>
      putRun({ ...run, belay: { ...run.belay, status: "succeeded", ended_at: new Date(time).toISOString() } });
    const old = Array.from({ length: LIMITS.keptRuns }, (_, index) => {
      const time = Date.parse(open.created_at) + MINUTE + index;
      return endedAt({ ...open, id: `drun_${index}`, created_at: new Date(time).toISOString() }, time);
    });
    await rig.store.transact([...old, endedAt(endsLate, Date.now())]);

    await schedule.ask("run");
    const ids = schedule.runs().map(({ id }) => id);
    expect(ids.slice(0, 3)).toEqual([open.id, endsLate.id, "drun_1"]);
    expect([ids.length, other.runs().length]).toEqual([LIMITS.keptRuns + 2, 1]);
  });
});

describe("a run that still waits at the next slot", () => {
  it.each(WAITS)("for %s fails, and can never go on", async (wait, params, script) => {
    const rig = new Schedules();
    rig.world.model.script = [...script];
    const schedule = await rig.create(params);
    await rig.wait(1.5 * HOUR);
    expect(schedule.statuses()).toEqual(["running"]);
    await schedule.ask("update", { budget: null });
    await rig.wait(HOUR);
    expect(schedule.runs().map(({ belay }) => [belay.status, belay.message])).toEqual([
      ["failed", `It was stopped while it waited for ${wait}.`],
      ["succeeded", null],
    ]);
    const session = schedule.session(0);
    await expect(session.update({ budget: budgetOf(900) })).rejects.toThrow("archived");
    await expect(session.send(message("go on"))).rejects.toThrow("archived");
    expect([rig.world.index.get(session.id).approvals, session.host.alarmAt]).toEqual([[], null]);
  });

  it("fails too if it is a subagent that waits", async () => {
    const rig = new Schedules();
    rig.world.model.script = [calls(["delegate", { message: "help" }]), bash("echo hi")];
    const multiagent = { type: "coordinator", agents: [{ type: "self" }] };
    const schedule = await rig.create({ agent: { ...ASKING.agent, multiagent } });
    await rig.wait(2.5 * HOUR);
    expect(schedule.runs().map(({ belay }) => belay.message)).toEqual([
      "It was stopped while it waited for an approval.",
      null,
    ]);
  });

  it("fails once, if a kill comes between stopping it and saying so", async () => {
    const rig = new Schedules();
    rig.world.model.script = () => bash("echo hi");
    const schedule = await rig.create(ASKING);
    await rig.wait(1.5 * HOUR);
    rig.at = (place, kill) => place === "after reviewRun" && ((rig.at = () => {}), kill());
    await rig.wait(HOUR);
    expect(schedule.statuses()).toEqual(["failed", "running"]);
    expect((await schedule.get()).belay.consecutive_failures).toBe(1);
  });

  it("succeeds if it is answered in time", async () => {
    const rig = new Schedules();
    rig.world.model.script = [bash("echo hi")];
    const schedule = await rig.create(ASKING);
    await rig.wait(1.5 * HOUR);
    const [{ id }] = await schedule.session(0).events("agent.tool_use");
    await schedule.session(0).send({ type: "user.tool_confirmation", tool_use_id: id, result: "allow" });
    await rig.wait(MINUTE);
    expect(schedule.statuses()).toEqual(["succeeded"]);
  });
});

describe("failure", () => {
  it("three times in a row pauses the schedule with the reason, and unpausing starts afresh", async () => {
    const rig = new Schedules();
    rig.world.model.script = [BROKEN, BROKEN, say("fine"), BROKEN, BROKEN, BROKEN, BROKEN];
    const schedule = await rig.create();
    await rig.wait(9 * HOUR);
    expect(schedule.statuses()).toEqual(["failed", "failed", "succeeded", "failed", "failed", "failed"]);
    expect(await schedule.get()).toMatchObject({
      paused_reason: { type: "error", error: { type: "unknown_error" } },
      belay: { paused_message: "3 runs in a row failed. The last: No such model." },
    });
    expect(schedule.host.alarmAt).toBeNull();
    await schedule.ask("unpause");
    await rig.wait(2 * HOUR);
    expect(schedule.statuses().slice(6)).toEqual(["failed", "succeeded"]);
  });

  it("to reach a session is retried for a while, and then counts", async () => {
    const rig = new Schedules();
    const schedule = await rig.create();
    rig.at = (place) => place === "before create" && Promise.reject(new Error("Overloaded."));
    await rig.wait(5 * HOUR);
    expect(schedule.runs().map(({ session_id, error }) => [session_id, error.type])).toEqual(
      Array.from({ length: 3 }, () => [null, "unknown_error"]),
    );
    expect([(await schedule.get()).belay.paused_message, schedule.host.alarmAt]).toEqual([
      expect.stringContaining("Overloaded."),
      null,
    ]);
  });

  // The type is told from the refusal's words, so this also fails if one of those is reworded.
  it.each([
    ["agents", "archived", "agent_archived_error"],
    ["environments", "archived", "environment_archived_error"],
    ["vaults", "archived", "vault_archived_error"],
    ["memory_stores", "archived", "memory_store_archived_error"],
    ["environments", "deleted", "environment_not_found_error"],
    ["vaults", "deleted", "vault_not_found_error"],
    ["memory_stores", "deleted", "session_resource_not_found_error"],
    ["files", "deleted", "file_not_found_error"],
  ])("because one of its %s was %s pauses it at once", async (table, fate, type) => {
    const rig = new Schedules();
    const { file_id } = rig.world.files.resource("/mnt/a", "a");
    const store = await createStore(rig.store, { name: "notes" }, requestWith());
    const vault = await createVault(rig.store, { display_name: "ci" }, requestWith());
    const resources = [
      { type: "file", file_id },
      { type: "memory_store", memory_store_id: store.id },
    ];
    const schedule = await rig.create({ resources, vault_ids: [vault.id] });
    if (table === "files") rig.world.files.stored.clear();
    else if (fate === "deleted") rig.world.d1.sqlite.exec(`DELETE FROM ${table}`);
    else {
      const { id } = rig.world.d1.sqlite.prepare(`SELECT id FROM ${table}`).get();
      await archiveResource(rig.store, table.slice(0, -1), id, requestWith());
    }
    await rig.wait(3 * HOUR);
    expect(schedule.runs()).toMatchObject([{ session_id: null, error: { type } }]);
    expect((await schedule.get()).paused_reason).toEqual({ type: "error", error: { type } });
  });

  it("does not count for a manual run, or for one that someone interrupts", async () => {
    const rig = new Schedules();
    rig.world.model.script = [BROKEN, HANG];
    const schedule = await rig.create();
    await schedule.ask("run");
    await rig.wait(HOUR);
    await schedule.session(1).send({ type: "user.interrupt" });
    await rig.wait(MINUTE);
    expect([schedule.statuses(), (await schedule.get()).belay.consecutive_failures]).toEqual([
      ["failed", "cancelled"],
      0,
    ]);
  });

  it("of a model call that then succeeds is none", async () => {
    const rig = new Schedules();
    rig.world.model.script = [fail()];
    const schedule = await rig.create();
    await rig.wait(1.5 * HOUR);
    expect(schedule.statuses()).toEqual(["succeeded"]);
  });
});

describe("a run's session", () => {
  it.each([
    ["its deployment's budget", true, { budget: budgetOf(700) }, budgetOf(700), {}],
    ["a default budget", true, {}, budgetOf(LIMITS.defaultRunUsd * 100), {}],
    ["a default cap on tokens, with no price", false, {}, null, { limits: { max_tokens: LIMITS.defaultRunTokens } }],
    [
      "its agent's cap",
      false,
      { agent: { belay: { limits: { max_tokens: 9e6 } } } },
      null,
      { limits: { max_tokens: 9e6 } },
    ],
    ["its deployment's cap", false, { belay: { limits: { max_tokens: 8e6 } } }, null, { limits: { max_tokens: 8e6 } }],
  ])("has %s", async (_, isPriced, params, budget, settings) => {
    const rig = new Schedules();
    if (!isPriced) rig.world.model.price = null;
    const schedule = await rig.create(params);
    await schedule.ask("run");
    const session = await schedule.session(0).call("retrieve");
    expect([session.budget, session.belay, session.deployment_id]).toEqual([budget, settings, schedule.id]);
  });

  it("gets the latest token of its repository, also under a new vault key, until archiving erases that", async () => {
    const rig = new Schedules();
    const withToken = (authorization_token) => ({
      resources: [{ type: "github_repository", url: "https://git.test/acme/app", authorization_token }],
    });
    const environment = { config: { type: "cloud", networking: { type: "limited", allowed_hosts: ["git.test"] } } };
    const schedule = await rig.create({ environment, ...withToken("dummy-first-token") });
    await schedule.ask("update", withToken("dummy-second-token"));
    await schedule.ask("update", { name: "keeps the token" });
    const other = { type: "github_repository", url: "https://git.test/acme/other" };
    await schedule.ask("update", { resources: [other, ...withToken().resources], belay_keep_tokens: true });
    const newer = "the-second-vault-key-0123456789abcdef";
    await reencrypt({ store: rig.store, keyring: new Keyring(`${newer} ${rig.world.settings.BELAY_VAULT_KEY}`) });
    rig.world.settings = { BELAY_VAULT_KEY: newer };

    await schedule.ask("run");
    const { id, resources } = await schedule.session(0).call("retrieve");
    const tokens = new RepositoryTokens(rig.store, () => new Keyring(newer));
    expect(await tokens.read(id, resources[0].id)).toBeNull();
    expect(await tokens.read(id, resources[1].id)).toBe("dummy-second-token");
    await schedule.ask("archive");
    expect(rig.world.d1.sqlite.prepare("SELECT session_id FROM repository_tokens").all()).toEqual([{ session_id: id }]);
  });

  it("passes no deployment on to a fork", async () => {
    const schedule = await new Schedules().create();
    await schedule.ask("run");
    const fork = await schedule.session(0).fork((await schedule.session(0).idle()).id);
    expect((await fork.call("retrieve")).deployment_id).toBeNull();
  });
});

describe("revoking a schedule's key", () => {
  it.each([
    ["pauses it at once", true],
    ["starts no run, even if the request dies before it tells the schedule", false],
  ])("%s", async (_, isTold) => {
    const rig = new Schedules();
    const { id } = await createKey(rig.store, { name: "ci", scopes: ["run"] }, requestWith());
    const schedule = await rig.create({}, { ...requestWith(), actor: { id, name: "ci", isAdmin: false } });
    await revokeKey(rig.store, id, requestWith());
    await (isTold ? pauseRunsOf(rig.ports, id) : rig.wait(HOUR));
    expect([schedule.runs(), schedule.host.alarmAt]).toEqual([[], null]);
    expect((await schedule.get()).belay.paused_message).toContain(`${id}, was revoked`);
  });
});

it("webhooks hear of a deployment's whole life", async () => {
  const rig = new Schedules();
  const heard = [];
  rig.world.web = async (request) => (heard.push((await request.json()).data), new Response());
  await createWebhook(rig.store, rig.world.settings, { url: "https://hooks.example.com/" }, requestWith());
  const schedule = await rig.create();
  for (const request of [["update", { name: "n" }], ["pause"], ["pause"], ["run"], ["unpause"], ["archive"]]) {
    await rig.wait(MINUTE);
    await schedule.ask(...request);
  }
  await rig.wait(MINUTE);
  const typesAbout = (field, id) => heard.filter((data) => data[field] === id).map(({ type }) => type.split(".")[1]);
  expect(typesAbout("deployment_id", schedule.id)).toEqual(["created", "updated", "paused", "unpaused", "archived"]);
  expect(new Set(typesAbout("deployment_run_id", schedule.runs()[0].id))).toEqual(new Set(["started", "succeeded"]));
});

it("a server takes only so many deployments, even from requests that race, until one is archived", async () => {
  const rig = new Schedules();
  const first = await rig.create({ schedule: null });
  const model = await first.get();
  const fill = (count) => Array.from({ length: count }, () => insertResource({ ...model, id: newId("depl") }));
  await rig.store.transact(fill(LIMITS.deployments - 2));
  const rival = fill(1);
  rig.at = (place) => place === "before write" && rig.store.transact(rival.splice(0));
  await expect(rig.create()).rejects.toMatchObject({
    code: "invalid",
    message: expect.stringContaining("Archive one"),
  });
  await first.ask("archive");
  expect((await (await rig.create()).get()).status).toBe("active");
});

it("a deployment's outbox has the same table as a session's, since one class reads both", () => {
  const columns = (kind) => memoryDatabase(kind).query("SELECT * FROM pragma_table_info('outbox')");
  expect(columns("deployment")).toEqual(columns("session"));
});
