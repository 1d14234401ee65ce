import assert from "node:assert/strict";
import { RequestError, StepFailed } from "../../src/core/errors.ts";
import { newId } from "../../src/core/ids.ts";
import { outcome } from "../outcomes/support.ts";
import { KEY } from "../spending/support.ts";
import { Killed } from "../world/host.ts";
import { sleep } from "../world/time.ts";
import { budgetOf, message, newSession, requestWith } from "../world/world.ts";
import { changeResources } from "./resources.ts";
import { MOST_SESSIONS, type Scene } from "./scene.ts";
import { SECRET } from "./secrets.ts";
import { randomSetup } from "./setup.ts";
import { addSkill } from "./skills.ts";
import type { Witness } from "./witness.ts";

function isWaiting(seen) {
  const status = seen.findLast(({ type }) => type.startsWith("session.status_"));
  return ["requires_action", "budget_reached"].includes(status?.stop_reason?.type);
}

/** The sessions' users. They ask for things at random, and never wait for each other. */
export class Clients {
  readonly #scene: Scene;
  readonly #requests = new Set<Promise<unknown>>();

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  get isQuiet() {
    return this.#requests.size === 0;
  }

  /** Starts one more request of each kind, so forks race with deletes and messages with rewinds. */
  step() {
    const scene = this.#scene;
    this.#track(this.#act());
    // Without this, sessions would spend most of a run waiting for an answer or at a bound.
    const waiting = scene.pick(scene.unarchived.filter(({ host }) => isWaiting(host.seen)));
    if (waiting) this.#track(this.answer(waiting));
    const visited = scene.pick(scene.live.filter(({ log }) => log.state.previews?.offers.length));
    if (visited) this.#track(scene.visitors.visit(visited));
    scene.chat?.act();
  }

  #track(work: Promise<unknown>) {
    const request = work
      .catch((error) => error instanceof RequestError || this.#scene.world.errors.push(error))
      .finally(() => this.#requests.delete(request));
    this.#requests.add(request);
  }

  /** As a careful client would, it sends a request again until it has an answer. */
  async #insist(request: () => Promise<unknown>) {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (!(error instanceof Killed || error instanceof StepFailed || error.status === 503)) throw error;
        await sleep(500);
      }
    }
  }

  ask({ host }, method: string, ...args) {
    return this.#insist(() => host.invoke(method, ...args));
  }

  async send(witness: Witness, input) {
    const [event] = await this.ask(witness, "send", [input], requestWith());
    witness.accepted.push(event.id);
  }

  async #create(plan, parent?: Witness) {
    const witness = this.#scene.witnessOf(newId("sesn"), parent);
    this.#scene.created.add(witness);
    await this.ask(witness, parent ? "createFork" : "create", { ...plan, keyId: KEY });
    return witness;
  }

  async #start() {
    const witness = await this.#create(this.#plan());
    if (this.#scene.world.random() < 0.5) await this.ask(witness, "warm", false);
  }

  async #fork(parent: Witness, at: string) {
    const lines = await parent.ledger(at);
    const fork = await this.#create(await this.ask(parent, "planFork", at), parent);
    if (!fork.isLive) return;
    const { id } = fork.host.seen.findLast(({ type }) => type === "belay.forked");
    assert.deepEqual(await fork.ledger(id), lines, "A fork missed its files.");
  }

  answer(witness: Witness) {
    const { seen } = witness.host;
    const answerTo = (id: string) => {
      const asks = seen.find((event) => event.id === id).evaluated_permission === "ask";
      if (!asks || seen.some((event) => event.tool_use_id === id))
        return { type: "user.custom_tool_result", custom_tool_use_id: id };
      return { type: "user.tool_confirmation", tool_use_id: id, result: this.#scene.pick(["allow", "allow", "deny"]) };
    };
    const stop = seen.findLast(({ type }) => type === "session.status_idle")?.stop_reason;
    if (stop?.type === "budget_reached") return Promise.all([this.raiseBounds(witness), this.#raiseCaps()]);
    const waiting = stop?.event_ids ?? [];
    return Promise.all(waiting.map((id) => this.send(witness, answerTo(id))));
  }

  #plan() {
    const { environment, resources } = randomSetup(this.#scene.world.random);
    const plan = newSession({
      agent: { ...this.#scene.agent(), skills: [addSkill(this.#scene.world)] },
      roster: this.#scene.pick([[], [{ name: "worker" }]]),
      budget: this.#scene.isMetered ? budgetOf(this.#scene.pick([200, 600, 2000])) : null,
      settings: this.#scene.pick([{}, { limits: { max_active_s: 20 } }]),
      environment: { ...environment, networking: { ...environment.networking, allow_mcp_servers: true } },
      resources: [...resources, this.#scene.memory.resource],
      vaultIds: [this.#scene.secrets.vaultId],
      initialEvents: [this.#scene.isGraded ? outcome() : message("go")],
    });
    if (!this.#scene.isGraded) return plan;
    const agents = [...(plan.agent.multiagent?.agents ?? []), { type: "advisor", model: "claude-opus-5-5" }];
    return { ...plan, agent: { ...plan.agent, multiagent: { type: "coordinator", agents } } };
  }

  /** Each try starts from the bounds as they are, so a late one lowers none. */
  raiseBounds({ host }: Witness, { seconds, cents } = { seconds: 20, cents: 400 }) {
    return this.#insist(() => {
      const { budgetUsd = null, settings = {} } = host.erased ? {} : host.storedLog.state.config;
      const mostSeconds = settings.limits?.max_active_s;
      const patch = {
        ...(budgetUsd !== null && { budget: budgetOf(Math.round(budgetUsd * 100) + cents) }),
        ...(mostSeconds && { belay: { limits: { max_active_s: mostSeconds + seconds } } }),
      };
      return host.invoke("update", patch, requestWith());
    });
  }

  /** Word of it reaches only some sessions. */
  #raiseCaps() {
    this.#scene.caps.raise(3);
    const told = this.#scene.live.filter(() => this.#scene.world.random() < 0.8);
    return Promise.all(told.map((witness) => this.ask(witness, "reviewCaps")));
  }

  async #act() {
    const witness = this.#scene.pick(this.#scene.live);
    if (!witness) return this.#start();
    // A message that is still queued has no fixed place in the history yet.
    const point = this.#scene.pick(witness.host.seen.filter(({ type }) => type !== "user.message"))?.id;
    const remove = () => this.ask(witness, "remove");
    const fork = () => point && this.#scene.live.length < MOST_SESSIONS && this.#fork(witness, point);
    const upload = () => witness.host.invoke("upload", { path: "upload" }, new Response(String(Date.now())).body);
    const send = () => this.send(witness, message("go"));
    // A trigger holds back the answers that are graded, and its check expects every one.
    const isGraded = this.#scene.isGraded && !witness.log.state.config.deploymentId?.startsWith("trig_");
    const actions = [
      send,
      isGraded ? () => this.send(witness, outcome()) : send,
      () => this.send(witness, message(`Use ${SECRET}.`)),
      () => this.answer(witness),
      () => this.answer(witness),
      () => this.send(witness, { type: "user.interrupt" }),
      () =>
        upload().catch((error) =>
          assert.ok(
            [Killed, StepFailed, RequestError].some((kind) => error instanceof kind),
            error,
          ),
        ),
      () => point && this.ask(witness, "rewind", point, requestWith()),
      () => this.ask(witness, "stop", requestWith()),
      () => this.ask(witness, "warm", false),
      () => this.raiseBounds(witness),
      () => this.#raiseCaps(),
      () => this.ask(witness, ...changeResources(witness)),
      fork,
      () => Promise.all([fork(), sleep(100 * this.#scene.world.random()).then(remove)]),
    ];
    return this.#scene.pick(actions)();
  }
}
