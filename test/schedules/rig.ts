// Real schedules, starting real sessions, in the virtual time of test/world.

import { vi } from "vitest";
import { scheduleTasks } from "../../src/features/schedules/tasks.ts";
import { Keyring } from "../../src/features/vaults/keyring.ts";
import { BackgroundWork } from "../../src/runtime/background-work.ts";
import { DEFAULT_NAMESPACE } from "../../src/store/namespace.ts";
import { loadResource } from "../../src/store/resources.ts";
import { Store } from "../../src/store/store.ts";
import { createAgent } from "../../src/wire/anthropic/catalog/agents.ts";
import { DeploymentRequests } from "../../src/wire/anthropic/catalog/deployments.ts";
import { createEnvironment } from "../../src/wire/anthropic/catalog/environments.ts";
import { runOf, startRun } from "../../src/wire/anthropic/catalog/plan-run.ts";
import { AgentCreate } from "../../src/wire/anthropic/schemas/agents.ts";
import { DeploymentCreate } from "../../src/wire/anthropic/schemas/deployments.ts";
import { EnvironmentCreate } from "../../src/wire/anthropic/schemas/environments.ts";
import { memoryDatabase } from "../support/database.ts";
import { ALARM_TABLE, FakeAlarm, Killed } from "../world/alarm.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { message, requestWith, toolsWith, World } from "../world/world.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const cron = (expression: string, timezone = "UTC") => ({ type: "cron", expression, timezone });

const NEVER = new Promise(() => {});

/** A Worker's request, or one life of an object. Once it has ended, nothing that it began gets any further. */
export function newLife() {
  const life = { isOver: false, ended: Promise.withResolvers(), end: () => {} };
  life.ended.promise.catch(() => {});
  life.end = () => ((life.isOver = true), life.ended.reject(new Killed()));
  return life;
}

/** Plays the part of a deployment's Durable Object. */
class ScheduleHost {
  readonly database = memoryDatabase("deployment");
  readonly #alarm = new FakeAlarm(
    () => this.database,
    () => this.#awake.background,
  );
  #life = null;
  readonly rig: Schedules;
  readonly id: string;

  constructor(rig: Schedules, id: string) {
    this.rig = rig;
    this.id = id;
    this.database.query(ALARM_TABLE);
  }

  get alarmAt() {
    return this.#alarm.isArmed ? this.#alarm.at : null;
  }

  get #awake() {
    if (this.#life) return this.#life;
    const life = (this.#life = newLife());
    const ports = this.rig.portsOf(life, () => this.kill());
    const query = (...statement) => {
      if (life.isOver) throw new Killed();
      return this.database.query(...statement);
    };
    const send = ports.outside("webhook", (request) => this.rig.world.web(request));
    const clock = { now: () => Date.now(), sleep, random: this.rig.world.random };
    const tasks = scheduleTasks(ports, {
      id: this.id,
      database: { ...this.database, query },
      clock,
      outside: { sendPublic: send, sendMapped: send },
    });
    const alarm = this.#alarm.portFor(() => !life.isOver, this.rig.world.errors);
    const background = new BackgroundWork(alarm, clock, () => (life.isOver ? {} : tasks));
    background.open(this.#alarm.at);
    return Object.assign(life, { wakeups: tasks.review, background });
  }

  async wakeFor(reason: string, delayMs: number) {
    const { wakeups, background } = this.#awake;
    wakeups.add(reason, Date.now() + delayMs);
    background.schedule();
  }

  async review(reason?: string) {
    const { ended, wakeups, background } = this.#awake;
    await Promise.race([ended.promise, wakeups.run(reason)]);
    background.schedule();
  }

  kill() {
    this.#life?.end();
    this.#life = null;
  }

  /** Only an object that is not running can lose it. */
  loseAlarm() {
    this.kill();
    this.#alarm.disarm();
  }
}

export class Schedules {
  readonly world: World;
  readonly store: Store;
  readonly hosts = new Map<string, ScheduleHost>();
  /** Runs before and after each call that a schedule or a request makes. It may wait, throw, or `kill` the caller. */
  at = (_place: string, _kill: () => void): unknown => {};
  readonly ports;

  constructor(start = "2030-01-01T00:00:30Z", seed?: number) {
    this.world = new World(seed);
    this.store = this.world.store;
    this.ports = this.portsOf(newLife(), () => {});
    vi.setSystemTime(start);
    this.world.settings = { BELAY_VAULT_KEY: "the-first-vault-key-0123456789abcdef" };
    this.world.reportRun = (id, sessionId) => this.host(id).wakeFor(sessionId, 0);
  }

  host(id: string) {
    if (!this.hosts.has(id)) this.hosts.set(id, new ScheduleHost(this, id));
    return this.hosts.get(id);
  }

  portsOf(life, kill: () => void) {
    const pass = async (place: string) => {
      if (!life.isOver) await this.at(place, kill);
      if (life.isOver) await NEVER;
    };
    const outside =
      (name: string, call) =>
      async (...args) => {
        await pass(`before ${name}`);
        const [outcome] = await Promise.allSettled([call(...args)]);
        await pass(`after ${name}`);
        if (outcome.status === "rejected") throw outcome.reason;
        return outcome.value;
      };
    const { world } = this;
    const batch = (statements) => {
      const isRead = statements.every(({ sql }) => sql.trim().startsWith("SELECT"));
      return outside(isRead ? "read" : "write", () => world.d1.batch(statements))();
    };
    const store = new Store(
      { DB: { prepare: (sql) => world.d1.prepare(sql), batch }, BUCKET: world.bucket },
      DEFAULT_NAMESPACE,
    );
    const ports = {
      outside,
      store,
      sources: { store, files: world.files },
      startRun: (deployment, id) => startRun(ports, runOf(deployment), ports.session(id)),
      keyring: () => new Keyring(world.settings.BELAY_VAULT_KEY),
      terms: () => world.model.terms(),
      session: (id) => ({
        create: outside("create", (...args) => world.host(id).invoke("create", ...args)),
        reviewRun: outside("reviewRun", (stop) => world.host(id).invoke("reviewRun", stop)),
      }),
      deployment: (id) => ({
        wakeFor: outside("wakeFor", (reason, delayMs) => this.host(id).wakeFor(reason, delayMs)),
        review: outside("review", (reason) => this.host(id).review(reason)),
      }),
    };
    return ports;
  }

  /** One request, in a Worker of its own. Fails with `Killed` if that dies. */
  ask(method: string, args: unknown[], request = requestWith()) {
    const life = newLife();
    const requests = new DeploymentRequests(this.portsOf(life, life.end), request);
    return finish(Promise.race([life.ended.promise, requests[method](...args)]));
  }

  async params({ agent: definition = {}, environment = {}, ...rest } = {}) {
    const tools = toolsWith("always_allow");
    const settings = AgentCreate.parse({ name: "a", model: "demo", tools, ...definition });
    return DeploymentCreate.parse({
      name: "nightly",
      agent: (await createAgent(this.store, settings, requestWith())).id,
      environment_id: (
        await createEnvironment(this.store, {}, EnvironmentCreate.parse({ name: "e", ...environment }), requestWith())
      ).id,
      initial_events: [message("go")],
      schedule: cron("0 * * * *"),
      ...rest,
    });
  }

  /** By default it runs on the hour. */
  async create(params = {}, request = requestWith()) {
    return this.handle((await this.ask("create", [await this.params(params)], request)).id);
  }

  handle(id: string) {
    const sql = "SELECT body FROM deployment_runs WHERE deployment_id = ? ORDER BY rowid";
    const runs = () =>
      this.world.d1.sqlite
        .prepare(sql)
        .all(id)
        .map(({ body }) => JSON.parse(body));
    return {
      id,
      host: this.host(id),
      runs,
      statuses: () => runs().map(({ belay }) => belay.status),
      slots: () => runs().map(({ trigger_context }) => trigger_context.scheduled_at),
      session: (run: number) => this.world.session(runs()[run].session_id),
      get: async () => (await loadResource(this.store, "deployment", id)).resource,
      ask: (method: string, ...args) => this.ask(method, [id, ...args]),
    };
  }

  /** Every session that exists. */
  sessionIds() {
    return [...this.world.hosts.values()].filter((host) => !host.parts.log.isEmpty).map(({ id }) => id);
  }

  wait(ms: number) {
    return finish(sleep(ms));
  }

  until(isDone: () => unknown) {
    return runUntil(isDone);
  }
}
