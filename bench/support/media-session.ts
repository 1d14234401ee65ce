import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import type { Call, Reply } from "./counting-model.ts";
import { png, SITE } from "./media-site.ts";
import type { MeteredBelay } from "./metered-belay.ts";
import { SUMMARY } from "./player.ts";

/** A real model takes its time, so that the requests of several threads are open together. */
const LAST_REPLY_MS = 1500;
const TASK = "The primary task.";
const ALLOWED = { permission_policy: { type: "always_allow" } };
const AGENT = {
  name: "media",
  model: "compat/wide",
  multiagent: { type: "coordinator", agents: [{ type: "self" }] },
  mcp_servers: [{ type: "url", name: "m", url: `https://${SITE}/mcp` }],
  tools: [
    { type: "agent_toolset_20260401", default_config: ALLOWED },
    { type: "mcp_toolset", mcp_server_name: "m", default_config: ALLOWED },
    { type: "custom", name: "ask", description: "Asks the client.", input_schema: { type: "object" } },
  ],
};

interface Listed {
  id: string;
  type: string;
  content?: { type: string }[];
}

/** A session that can get files in every way, and has the largest image as `a.png`. */
export class MediaSession {
  readonly belay: MeteredBelay;
  readonly id: string;

  private constructor(belay: MeteredBelay, id: string) {
    this.belay = belay;
    this.id = id;
  }

  static async create(belay: MeteredBelay): Promise<MediaSession> {
    const create = async (route: string, body: object): Promise<string> =>
      (await belay.server.client.post<{ id: string }>(`/v1/${route}`, { body })).id;
    const config = { type: "cloud", networking: { type: "limited", allowed_hosts: [SITE] } };
    const environment_id = await create("environments", { name: "media", config });
    const id = await create("sessions", { agent: await create("agents", AGENT), environment_id });
    await belay.request(`belay/sessions/${id}/workspace/a.png`, { method: "PUT", body: png() });
    return new MediaSession(belay, id);
  }

  /** One turn, in which the primary thread makes the calls of `steps`, and each subagent those of `childSteps`. */
  async turn(steps: Call[][], childSteps: Call[][] = []): Promise<void> {
    const taken = new Map<string | undefined, number>();
    const ended = Promise.withResolvers<void>();
    this.belay.model.script = async ({ hasTools, body }): Promise<Reply> => {
      if (!hasTools) return SUMMARY;
      const thread = body.includes(TASK) ? TASK : /Subtask \d+/.exec(body.toString("latin1"))?.[0];
      const step = taken.get(thread) ?? 0;
      taken.set(thread, step + 1);
      const call = (thread === TASK ? steps : childSteps)[step];
      if (call) return { call };
      await setTimeout(LAST_REPLY_MS);
      if (thread === TASK) ended.resolve();
      return { text: "Done." };
    };
    await this.belay.send(this.id, TASK);
    await Promise.race([ended.promise, this.belay.idle(this.id)]);
    await this.belay.idle(this.id);
  }

  async send(event: object): Promise<void> {
    const body = JSON.stringify({ events: [event] });
    await (await this.belay.request(`sessions/${this.id}/events`, { method: "POST", body })).arrayBuffer();
    await this.belay.idle(this.id);
  }

  async *events(query: object = {}): AsyncGenerator<Listed> {
    yield* this.belay.server.client.beta.sessions.events.list(this.id, query) as AsyncIterable<Listed>;
  }

  async expectFiles(count: number): Promise<void> {
    let files = 0;
    for await (const { content = [] } of this.events({ threads: "all" })) {
      files += content.filter(({ type }) => type !== "text").length;
    }
    assert.equal(files, count);
  }
}
