import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { WebSocket } from "ws";
import { launchBelay } from "../../test/support/server.ts";
import { type CountingModel, type Reply, type Script, startCountingModel } from "./counting-model.ts";
import { type Held, TOOL, type Written } from "./workload.ts";

const POLL_MS = 20;
const WINDOWS = {
  /** Never compacts. */
  "compat/wide": { context_window: 100_000_000 },
  "compat/narrow": { context_window: 48_000 },
};

type Server = Awaited<ReturnType<typeof launchBelay>>;

export interface SessionOptions {
  model?: keyof typeof WINDOWS;
  /** Offers the built-in tools as well as the trivial one. */
  sandbox?: boolean;
  idleTimeoutS?: number;
}

export const lookupCall = (number: number): Reply => ({ call: { name: TOOL.name, input: { number } } });
export const bashCall = (command: string): Reply => ({ call: { name: "bash", input: { command } } });

export async function getJson<T>(url: string): Promise<T> {
  const response = await fetch(url);
  if (!response.ok) assert.fail(`${url}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** A model that answers by whatever script it was last given. */
export class Player implements AsyncDisposable {
  script: Script = () => ({ text: "Done." });
  #model: CountingModel | undefined;

  static async start(): Promise<Player> {
    const player = new Player();
    player.#model = await startCountingModel((request) => player.script(request));
    return player;
  }

  get baseUrl(): string {
    return this.#model?.baseUrl ?? "";
  }

  /**
   * Answers with `steps` calls and then with text, once `start` has set a turn going. `ms` runs from the first request
   * to the last, which `transcriptBytes` is the size of.
   */
  async play(steps: number, replyAt: (step: number) => Reply, start: () => Promise<unknown>) {
    const played = Promise.withResolvers<{ ms: number; transcriptBytes: number }>();
    let step = 0;
    let firstAt = 0;
    this.script = ({ body }) => {
      if (step === 0) firstAt = performance.now();
      if (step < steps) return replyAt(step++);
      played.resolve({ ms: performance.now() - firstAt, transcriptBytes: body.length });
      return { text: "Done." };
    };
    const [result] = await Promise.all([played.promise, start()]);
    return result;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#model?.[Symbol.asyncDispose]();
  }
}

/** bench/workers/belay.ts on the local server, with a model of its own. */
export class MeteredBelay implements AsyncDisposable {
  readonly server: Server;
  readonly model: Player;

  private constructor(server: Server, model: Player) {
    this.server = server;
    this.model = model;
  }

  static async start(tier: "local" | "isolate", more: Record<string, string> = {}): Promise<MeteredBelay> {
    const model = await Player.start();
    const settings = { ...more, BELAY_COMPAT_BASE_URL: model.baseUrl, BELAY_MODELS: JSON.stringify(WINDOWS) };
    return new MeteredBelay(await launchBelay({ tier, settings, program: "bench/support/serve.ts" }), model);
  }

  async newSession({ model = "compat/wide", sandbox = false, idleTimeoutS }: SessionOptions = {}): Promise<string> {
    const create = async (route: string, body: object): Promise<string> =>
      (await this.server.client.post<{ id: string }>(`/v1/${route}`, { body })).id;
    const tools = sandbox ? [{ type: "agent_toolset_20260401" }] : [];
    return create("sessions", {
      agent: await create("agents", { name: "bench", model, tools, belay: { tools: [TOOL.name] } }),
      environment_id: await create("environments", { name: "bench", belay: { idle_timeout_s: idleTimeoutS } }),
      belay: { limits: { max_steps: 1_000_000 } },
    });
  }

  /** Not through the SDK, whose own work would be timed too. */
  async request(route: string, init: RequestInit = {}): Promise<Response> {
    const headers = { "x-api-key": this.server.apiKey, "content-type": "application/json" };
    const response = await fetch(`${this.server.url}/v1/${route}`, { headers, ...init });
    if (!response.ok) assert.fail(`${route}: ${await response.text()}`);
    return response;
  }

  async send(id: string, text = "Go."): Promise<void> {
    const body = JSON.stringify({ events: [{ type: "user.message", content: [{ type: "text", text }] }] });
    await (await this.request(`sessions/${id}/events`, { method: "POST", body })).arrayBuffer();
  }

  /** One whole turn. */
  async turn(id: string, steps: number, replyAt = lookupCall, text?: string) {
    const played = await this.model.play(steps, replyAt, () => this.send(id, text));
    await this.idle(id);
    return played;
  }

  async idle(id: string): Promise<void> {
    while ((await this.server.client.beta.sessions.retrieve(id)).status !== "idle") await setTimeout(POLL_MS);
  }

  /** Fails unless the session has just so many results, and none is an error. */
  async expectResults(id: string, count: number): Promise<void> {
    const results = await Array.fromAsync(
      this.server.client.beta.sessions.events.list(id, { types: ["agent.tool_result"] }),
    );
    assert.equal(results.filter((event) => "is_error" in event && !event.is_error).length, count);
    assert.equal(results.length, count);
  }

  async socket(id: string, query = ""): Promise<WebSocket> {
    const url = `${this.server.url.replace("http", "ws")}/v1/belay/sessions/${id}/ws?${query}`;
    const socket = new WebSocket(url, { headers: { "x-api-key": this.server.apiKey } });
    await once(socket, "open");
    return socket;
  }

  /** Wakes no object. */
  written(): Promise<Written> {
    return getJson(`${this.server.url}/bench/written`);
  }

  held(id: string): Promise<Held> {
    return getJson(`${this.server.url}/bench/held/${id}`);
  }

  bareExecMs(id: string, times: number): Promise<number> {
    return getJson(`${this.server.url}/bench/exec/${id}/${times}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.server.close(), this.model[Symbol.asyncDispose]()]);
  }
}
