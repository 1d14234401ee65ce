import { noSuchSession, RequestError } from "../../src/core/errors.ts";
import { totalsAt } from "../../src/core/log/state.ts";
import { refreshTokens } from "../../src/features/mcp/refresh.ts";
import { visit } from "../../src/features/previews/visits.ts";
import { vaultAccess } from "../../src/features/vaults/access.ts";
import { assembleSession } from "../../src/runtime/assemble.ts";
import { SessionHost } from "../../src/runtime/session-host.ts";
import { serveSandbox } from "../../src/sandbox/egress/gateway.ts";
import { CHECKPOINT_URL } from "../../src/sandbox/egress/wire.ts";
import { kindOf } from "../../src/session.ts";
import { DEFAULT_NAMESPACE } from "../../src/store/namespace.ts";
import { Store } from "../../src/store/store.ts";
import { project } from "../../src/wire/anthropic/events/encode.ts";
import { httpStatus } from "../../src/wire/http/errors.ts";
import { FakeAlarm, Killed } from "./alarm.ts";
import { FakeSandbox } from "./sandbox.ts";
import { VolatileStorage } from "./storage.ts";
import { sleep } from "./time.ts";

export { Killed };

/** The object ended itself, for the caller to ask a new instance. */
class Restarted extends Killed {}

/** As a client would see it. */
function withStatus(error) {
  return error instanceof RequestError ? Object.assign(error, { status: httpStatus(error) }) : error;
}

const NEVER = new Promise(() => {});

/** Names a batch by what it is for, so that a test can fail the list of sessions or the webhooks alone. */
function placeOf(statements): [name: string, method: string] {
  const sql = statements.map((statement) => statement.sql).join();
  if (sql.includes("INSERT INTO sessions")) return ["index", "put"];
  if (sql.includes("DELETE FROM sessions")) return ["index", "remove"];
  if (/usage_marks|leases|spend_limit/.test(sql)) return ["spending", "batch"];
  return [sql.includes("webhook") ? "webhooks" : "d1", "batch"];
}

/** Plays the part of a Durable Object for the real `SessionHost`: storage, an alarm, an output gate, and a life that can end at any moment. */
export class Host {
  readonly sandbox = new FakeSandbox((box) => ({
    get: ([url, variable], _signal, env) => this.#send(box, "GET", url, env[variable]),
    post: ([url, variable], _signal, env) => this.#send(box, "POST", url, env[variable]),
    report: ([word]) => void this.world.onReport(this, word),
    checkpoint: () => this.#send(box, "POST", CHECKPOINT_URL),
    "belay-preview": (words) => box.ports.command(words, (url) => this.#send(box, "POST", url)),
  }));
  /** The events that a watcher has seen. */
  readonly seen = [];
  /** The answers that the gateway gave to its sandboxes. */
  readonly received: string[] = [];
  /** Whether it was a session, and has been deleted. */
  erased = false;
  /** Whether a call has run in a sandbox that was started on a guess. */
  hasUsedSpare = false;
  /** Its ledger at the moment of its deletion. */
  lastTotals = null;
  #storage = new VolatileStorage();
  #life = null;
  readonly #alarm = new FakeAlarm(
    () => this.database,
    () => this.#awake.session.background,
  );
  #held = [];
  readonly world;
  readonly id: string;

  constructor(world, id: string) {
    this.world = world;
    this.id = id;
  }

  get parts() {
    if (this.#life && !this.#life.session.parts) this.kill();
    return this.#awake.session.parts;
  }

  get #awake() {
    return this.#life ?? this.#boot();
  }

  /** For looking at what is stored without waking the object. */
  get database() {
    return this.#storage.database;
  }

  get storedLog() {
    return this.#storage.log;
  }

  get alarmAt(): number | null {
    return this.#alarm.at;
  }

  /** Calls a method of the session's object. Fails with `Killed` if the object dies before it answers. */
  invoke(method: string, ...args) {
    return this.#serve(method, kindOf(this.id).methods[method], args);
  }

  /** A visitor's request to a preview, such as `GET /`. */
  visit(port: number, line: string) {
    const [method, path] = line.split(" ");
    const request = new Request(`http://preview.test${path}`, { method });
    return this.#serve("visit", { run: visit }, [{ port, isWelcome: async () => true }, request]);
  }

  async #serve(method: string, called, args) {
    // Nobody creates a session again once it has been deleted.
    if (this.erased) throw withStatus(noSuchSession());
    const life = this.#awake;
    const answer = async () => {
      const value = await life.session.serve(called.creates === true, (parts) => called.run(parts, ...args));
      await this.#pass(life, `answer ${method}`);
      this.#sync();
      return value;
    };
    return Promise.race([life.ended.promise, answer()]).catch((error) =>
      error instanceof Restarted ? this.#serve(method, called, args) : Promise.reject(withStatus(error)),
    );
  }

  kill({ losingUnsynced = true, error = new Killed() } = {}) {
    const life = this.#life;
    if (!life) return;
    this.#life = null;
    life.ended.reject(error);
    if (losingUnsynced) {
      this.#storage.loseUnsynced();
      this.#held = [];
    }
    this.#sync();
    this.#alarm.arm();
  }

  /** The whole server is down for `ms`: no alarm rings meanwhile. */
  async outage(ms: number) {
    this.kill({ losingUnsynced: false });
    this.#alarm.disarm();
    await sleep(ms);
    this.#alarm.arm();
  }

  /** As a caller that outlives the object does, it asks again if that dies. */
  async insist(method: string, ...args) {
    for (;;) {
      try {
        return await this.invoke(method, ...args);
      } catch (error) {
        if (!(error instanceof Killed)) throw error;
      }
    }
  }

  /** A request of the sandbox, through the real gateway. Returns the answer's text, or throws it. */
  async #send({ generation }, method: string, url: string, token?: string) {
    const { world } = this;
    const send = async (request: Request) => {
      world.sent.push(`${request.method} ${request.url}`);
      return world.site(request);
    };
    const ask =
      (name: string) =>
      (...args) =>
        this.insist(name, ...args);
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const response = await serveSandbox(new Request(url, { method, headers }), {
      hosts: undefined,
      sendPublic: send,
      sendMapped: send,
      sessionId: this.id,
      generation,
      session: {
        lendSecrets: ask("lendSecrets"),
        admitRequest: ask("admitRequest"),
        checkpoint: ask("checkpoint"),
        serveOwnRoute: ask("serveOwnRoute"),
      },
    });
    const text = await response.text();
    this.received.push(text);
    if (!response.ok) throw new Error(text);
    return text;
  }

  /** As the Worker's refresher does, it outlives the object. */
  readonly #refresh = (stale, admit) => {
    const { store, settings, random } = this.world;
    const send = (request) => this.world.web(request);
    const ports = {
      clock: { now: () => Date.now(), sleep, random },
      tokens: vaultAccess(store, { ...settings }).tokens,
      outside: { hosts: settings?.BELAY_EGRESS_HOSTS, sendPublic: send, sendMapped: send },
    };
    const life = this.#life;
    return refreshTokens(ports, stale, async (request) => {
      if (!life) throw new Killed();
      return Promise.race([life.ended.promise, admit(request)]);
    });
  };

  #sync() {
    this.#storage.sync();
    for (const event of this.#held.splice(0)) {
      this.seen.push(event);
      this.world.onSeen(this, event);
    }
  }

  /** A place where the world may pause the object, fail the operation or kill. The dead never get past it. */
  async #pass(life, place: string) {
    if (this.#life === life) await this.world.at(place, this);
    if (this.#life !== life) await NEVER;
  }

  /** Puts a place before and after each of the methods. As in workerd, a gated call waits for earlier writes. */
  #outside(life, name: string, target, methods: string[], { gated = true, result = (value) => value } = {}) {
    const wrap =
      (method) =>
      async (...args) => {
        await this.#pass(life, `before ${name}.${method}`);
        if (gated) this.#sync();
        const [outcome] = await Promise.allSettled([(async () => target[method](...args))()]);
        await this.#pass(life, `after ${name}.${method}`);
        if (outcome.status === "rejected") throw outcome.reason;
        return result(outcome.value);
      };
    return Object.assign(Object.create(target), Object.fromEntries(methods.map((method) => [method, wrap(method)])));
  }

  #platform(life) {
    const { world, id, sandbox } = this;
    const outside = this.#outside.bind(this, life);
    const { database } = this.#storage;
    const ifAlive =
      (method) =>
      (...args) => {
        if (this.#life !== life) throw new Killed();
        return database[method](...args);
      };
    const upload = (value) =>
      value?.uploadPart ? outside("bucket", value, ["uploadPart", "complete", "abort"]) : value;
    const send = outside("web", { fetch: (request) => world.web(request) }, ["fetch"]).fetch;
    const batch = (statements) => {
      const [name, method] = placeOf(statements);
      return outside(name, { [method]: () => world.d1.batch(statements) }, [method])[method]();
    };
    const other = (name, otherId, methods) => {
      const ask = (method) => [method, (...args) => world.host(otherId).insist(method, ...args)];
      return outside(name, Object.fromEntries(methods.map(ask)), methods);
    };
    const DB = { prepare: (sql) => world.d1.prepare(sql), batch };
    const BUCKET = outside("bucket", world.bucket, ["head", "get", "put", "list", "delete", "createMultipartUpload"], {
      result: upload,
    });
    return {
      id,
      clock: { now: () => Date.now(), sleep, random: world.random },
      database: { query: ifAlive("query"), transaction: ifAlive("transaction") },
      sync: outside("storage", { sync() {} }, ["sync"]).sync,
      model: outside("model", world.model, ["call"]),
      store: new Store({ DB, BUCKET }, DEFAULT_NAMESPACE),
      settings: { ...world.settings },
      capacity: outside("capacity", world.capacity.portOf(id), ["claim", "release"]),
      outside: { hosts: world.settings?.BELAY_EGRESS_HOSTS, sendPublic: send, sendMapped: send },
      refreshTokens: outside("refresher", { refresh: this.#refresh }, ["refresh"]).refresh,
      files: outside("files", world.files, ["findReadable"]),
      peer: (peerId) => other("peer", peerId, ["shareWithFork"]),
      builder: (buildId) => other("builder", buildId, ["start", "awaitOutcome", "verify"]),
      currentEnvironment: async (environmentId) => world.environments.get(environmentId) ?? null,
      isAnyCapped: async (owners) => owners.some((owner) => world.cappedOwners.has(owner)),
      reportRun: outside("deployment", { wake: (depl) => world.reportRun(depl, this.id) }, ["wake"]).wake,
      sandbox: Object.assign(outside("sandbox", sandbox, ["start", "destroy"], { gated: false }), {
        snapshotsOf: () => outside("snapshots", sandbox.snapshotsOf(), ["take"], { gated: false }),
        attach(handle) {
          const runner = sandbox.attach(handle);
          if (!runner) return null;
          const ports = outside("ports", sandbox.box.ports, ["listens", "relay"], { gated: false });
          return Object.assign(outside("runner", runner, Object.keys(runner), { gated: false }), { ports });
        },
      }),
    };
  }

  #boot() {
    const life = { ended: Promise.withResolvers(), session: null };
    life.ended.promise.catch(() => {});
    this.#life = life;
    const platform = this.#platform(life);
    life.session = new SessionHost({
      alarm: this.#alarm.portFor(() => this.#life === life, this.world.errors),
      clock: platform.clock,
      isStored: () => true,
      start: async () => {},
      open: (schedule) =>
        this.#open(life, assembleSession(kindOf(this.id).blueprint, platform, { preview() {}, schedule })),
      erase: async (parts) => {
        if (this.#life !== life) return;
        this.#sync();
        this.erased = parts?.log.isEmpty === false;
        this.#storage = new VolatileStorage();
        this.#alarm.disarm();
        if (this.erased) this.kill();
      },
      restart: () => {
        const error = new Restarted();
        this.kill({ error });
        throw error;
      },
    });
    life.session.start(this.#alarm.at);
    return life;
  }

  /** Watchers see an event once it is durable. */
  #open(life, parts) {
    const { log } = parts;
    log.observe({
      committed: (entries) => {
        const deletion = entries.find(({ record }) => record.type === "session.deleted");
        if (deletion && !log.state.copying) this.lastTotals = totalsAt(log.state, deletion.at);
        this.#held.push(...entries.flatMap((entry) => project(log, entry)).map(({ event }) => event));
        setTimeout(() => this.#life === life && this.#sync(), 2);
      },
    });
    return parts;
  }
}
