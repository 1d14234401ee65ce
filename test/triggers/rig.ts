// Real triggers, starting real sessions, in the virtual time of test/world.

import { z } from "zod";
import { TriggerHost } from "../../src/features/triggers/host.ts";
import { webhook } from "../../src/features/triggers/sources/webhook.ts";
import { BackgroundWork } from "../../src/runtime/background-work.ts";
import { loadTrigger, startThread, TriggerRequests } from "../../src/wire/anthropic/catalog/triggers.ts";
import { planFile } from "../../src/wire/planning/resources.ts";
import { newLife, type Schedules } from "../schedules/rig.ts";
import { memoryDatabase } from "../support/database.ts";
import { ALARM_TABLE, FakeAlarm, Killed } from "../world/alarm.ts";
import { finish, runUntil, sleep } from "../world/time.ts";
import { requestWith } from "../world/world.ts";

/** Plays the part of a trigger's Durable Object. */
class TriggerObject {
  readonly database = memoryDatabase("trigger");
  readonly #alarm = new FakeAlarm(
    () => this.database,
    () => this.#awake.background,
  );
  #life = null;
  readonly triggers: Triggers;
  readonly id: string;

  constructor(triggers: Triggers, id: string) {
    this.triggers = triggers;
    this.id = id;
    this.database.query(ALARM_TABLE);
  }

  /** Nothing is left to do but to forget old records. */
  get isAtRest() {
    return this.database.query("SELECT 1 FROM outbox").length === 0;
  }

  get alarmAt() {
    return this.#alarm.isArmed ? this.#alarm.at : null;
  }

  get #awake() {
    if (this.#life) return this.#life;
    const { rig } = this.triggers;
    const life = (this.#life = newLife());
    const base = rig.portsOf(life, () => this.kill());
    const query = (...statement) => {
      if (life.isOver) throw new Killed();
      return this.database.query(...statement);
    };
    const session = (id: string) =>
      Object.fromEntries(
        ["create", "reviewThread", "takeDelivery", "takeDecision", "stopDelivery"].map((method) => [
          method,
          base.outside(method, (...args) => rig.world.host(id).invoke(method, ...args)),
        ]),
      );
    const ports = {
      ...base,
      sources: this.triggers.sources,
      files: rig.world.files,
      session,
      startSession: (trigger, id, extras) => {
        this.triggers.started.add(id);
        return startThread(base, trigger, session(id), extras);
      },
      planFile: (file) => planFile(base.sources, { type: "file", ...file }, ""),
    };
    const send = base.outside("fetch", (request) => this.triggers.web(request));
    const clock = { now: () => Date.now(), sleep, random: rig.world.random };
    const hosted = new TriggerHost(ports, {
      id: this.id,
      database: { ...this.database, query },
      sync: base.outside("sync", async () => {}),
      clock,
      outside: { sendPublic: send, sendMapped: send },
    });
    const alarm = this.#alarm.portFor(() => !life.isOver, rig.world.errors);
    const background = new BackgroundWork(alarm, clock, () => (life.isOver ? {} : hosted.tasks));
    background.open(this.#alarm.at);
    return Object.assign(life, { hosted, background });
  }

  at(work: (hosted: TriggerHost) => unknown) {
    const { hosted, background } = this.#awake;
    const value = work(hosted);
    background.schedule();
    return value;
  }

  async wakeFor(reason: string, delayMs: number) {
    this.at((hosted) => hosted.wakeFor(reason, Date.now() + delayMs));
  }

  async review(reason?: string) {
    const { ended, hosted, background } = this.#awake;
    await Promise.race([ended.promise, hosted.tasks.review.run(reason)]);
    background.schedule();
  }

  kill() {
    this.#life?.end();
    this.#life = null;
  }
}

const CHAT = "https://chat.example.com/posts";

/** A source that does what each delivery's data says, and posts its replies to `Triggers.posts`. */
const chat = {
  type: "chat",
  settings: {},
  secrets: { token: z.string() },
  needsSecret: false,
  async admit(data, { fetch, thread }) {
    if (data.ask) await fetch(data.ask).then(({ ok }) => ok || Promise.reject(new Error("The chat is down.")));
    if (data.movesTo && data.movesTo !== thread) return { type: "moved", thread: data.movesTo };
    return { type: "message", payload: data.text, replyTo: thread, ...data.admission };
  },
  replies: {
    async post(reply, to, { fetch }) {
      const { ok } = await fetch(CHAT, { method: "POST", body: JSON.stringify({ ...reply, to }) });
      if (!ok) throw new Error("The chat is down.");
    },
    wasPosted: async ({ id }, _to, { fetch }) => (await (await fetch(CHAT)).json()).includes(id),
  },
};

export class Triggers {
  /** What the chat has been sent. It drops no repeat. */
  readonly posts: Record<string, string>[] = [];
  /** The sessions that a trigger has asked for. */
  readonly started = new Set<string>();
  /** Answers what a source sends. */
  web = (request: Request): Response | Promise<Response> => this.chat(request);
  readonly rig: Schedules;
  readonly sources;

  constructor(rig: Schedules, sources = [webhook, chat]) {
    this.rig = rig;
    this.sources = sources;
  }

  async chat(request: Request) {
    if (request.method === "POST") this.posts.push(await request.json());
    return Response.json(this.posts.map(({ id }) => id));
  }

  ask(method: string, args: unknown[], request = requestWith()) {
    const life = newLife();
    const requests = new TriggerRequests(this.rig.portsOf(life, life.end), request, "https://belay.test", this.sources);
    return finish(Promise.race([life.ended.promise, requests[method](...args)]));
  }

  /** `agent` and `environment` are definitions, as for a schedule. */
  async create({ agent = {}, environment = {}, ...params } = {}, request = requestWith()) {
    const { rig } = this;
    const made = await rig.params({ agent, environment });
    const defaults = { name: "chat", instructions: "Answer.", source: { type: "chat", token: "a-secret-token" } };
    const fields = { ...defaults, agent: made.agent, environment_id: made.environment_id, ...params };
    const { id, secret } = await this.ask("create", [fields], request);
    const host = new TriggerObject(this, id);
    rig.hosts.set(id, host);
    const deliveries = () => host.at((hosted) => hosted.list({ limit: 100_000 })).data.toReversed();
    const receive = (arrival) => host.at((hosted) => hosted.receive({ summary: "", ...arrival }));
    return {
      id,
      secret,
      host,
      deliveries,
      receive,
      /** The text is also the outside id. */
      say: (thread: string | null, text: string, { kind = "message", ...data } = {}) =>
        receive({ kind, outsideId: text, thread, data: { text, ...data } }),
      statuses: () => deliveries().map(({ status }) => status),
      session: (delivery: number) => rig.world.session(deliveries()[delivery].session_id),
      get: async () => (await finish(loadTrigger(rig.store, id))).trigger,
      ask: (method: string, ...args) => this.ask(method, [id, ...args]),
      /** Waits until neither it nor a session has anything left to do. */
      rest: () =>
        runUntil(
          () => host.isAtRest && [...rig.world.hosts.values()].every(({ alarmAt }) => alarmAt === null),
          "the trigger is at rest",
        ),
    };
  }
}

/** The event that a delivery's message quotes, or undefined if it is another's message. */
export function quoteIn({ content }) {
  const quoted = /<event>\n(.*)\n<\/event>/.exec(content[0]?.text ?? "")?.[1];
  return quoted && JSON.parse(quoted);
}
