import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { sleep, within } from "../../src/util/deadline.ts";
import { type ProviderKind, type Script, startProvider } from "../support/providers/index.ts";
import { launchBelay } from "../support/server.ts";

export const call = (name: string, input: object) => ({ calls: [{ name, input }] });
export const bash = (command: string) => call("bash", { command });
export const message = (text: string) => ({ type: "user.message", content: [{ type: "text", text }] });
export const textOf = (event) => event.content.map((block) => block.text ?? "").join("");

/** Waits for a truthy value, and returns it. Each look makes work for the server, so a long wait looks less often. */
export function until(condition) {
  const startedAt = performance.now();
  return within({ what: `The wait for ${condition}`, ms: 50_000 }, async (signal) => {
    for (;;) {
      const value = await condition();
      if (value) return value;
      await sleep(Math.min(40 + (performance.now() - startedAt) / 4, 400), signal);
    }
  });
}

/** What a user can do with one session, through the official SDK wherever it has a way. */
export function sessionHandle({ client, url, apiKey }, id: string) {
  const session = {
    id,
    /** A request to one of Belay's own routes. */
    fetch: (route: string, init = {}) =>
      fetch(`${url}/v1/belay/sessions/${id}/${route}`, { ...init, headers: { "x-api-key": apiKey, ...init.headers } }),
    post: (route: string, body: object) =>
      session.fetch(route, {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "content-type": "application/json" },
      }),
    async file(path: string) {
      const response = await session.fetch(`workspace/${path}`);
      return response.ok ? response.text() : response.status;
    },
    send: (...events) => client.beta.sessions.events.send(id, { events }),
    async events(type?: string) {
      const events = await Array.fromAsync(client.beta.sessions.events.list(id, { include: "belay" }));
      return events.filter((event) => !type || event.type === type);
    },
    results: async () =>
      (await session.events("agent.tool_result")).map((event) => ({ ...event, text: textOf(event) })),
    async idle(reason = "end_turn") {
      await until(async () => (await client.beta.sessions.retrieve(id)).status === "idle");
      const idle = (await session.events("session.status_idle")).at(-1);
      expect(idle.stop_reason.type, JSON.stringify(await session.events("session.error"))).toBe(reason);
      return idle;
    },
    async turn(text = "go", reason?: string) {
      await session.send(message(text));
      return session.idle(reason);
    },
  };
  return session;
}

async function launchWithModel(tier, provider: ProviderKind = "anthropic", settings = async () => ({})) {
  const model = await startProvider(provider);
  try {
    return { model, belay: await launchBelay({ tier, settings: { ...model.settings, ...(await settings()) } }) };
  } catch (error) {
    await model.close();
    throw error;
  }
}

const closeBoth = ({ belay, model }) => Promise.all([belay?.close(), model?.close()]);

function createRig() {
  const rig = {
    belay: undefined,
    model: undefined,
    /** A new session whose model follows `script`. */
    async open(script: Script, environment = {}, session = {}, definition = {}) {
      Object.assign(rig.model, { script, requests: [] });
      const { beta } = rig.belay.client;
      const tools = [{ type: "agent_toolset_20260401" }];
      const agent = await beta.agents.create({ name: "e2e", model: rig.model.model, tools, ...definition });
      const { id } = await beta.environments.create({ name: "e2e", ...environment });
      return sessionHandle(
        rig.belay,
        (await beta.sessions.create({ agent: agent.id, environment_id: id, ...session })).id,
      );
    },
  };
  afterEach(() => {
    if (rig.model.refusals.length > 0) throw new Error(`The model refused: ${rig.model.refusals.splice(0).join("; ")}`);
  });
  return rig;
}

/** One real server and one strict model for the tests of a file. `settings` runs before the server starts. */
export function useBelay(tier, { provider = "anthropic" as ProviderKind, settings = async () => ({}) } = {}) {
  const rig = createRig();
  beforeAll(async () => void Object.assign(rig, await launchWithModel(tier, provider, settings)));
  afterAll(() => closeBoth(rig));
  return rig;
}

/** By tier, the servers that no file is using. They end with the test process. */
// oxlint-disable-next-line no-empty-pattern -- Vitest reads from this pattern which fixtures are needed.
const withSpares = test.extend("spares", { scope: "worker" }, ({}, { onCleanup }) => {
  const spares = new Map();
  onCleanup(async () => {
    await Promise.all([...spares.values()].map(closeBoth));
  });
  return spares;
});

async function deleteSessions({ client: { beta } }) {
  for (const { id } of await Array.fromAsync(beta.sessions.list())) await beta.sessions.delete(id);
}

/**
 * Like `useBelay` with no settings, but the server goes on to the next file of this process, without its sessions. One
 * file has it at a time, so a test may restart it. Agents, files and the like stay, so a test must not list them all.
 */
export function useSharedBelay(tier) {
  const rig = createRig();
  withSpares.beforeAll(async ({ spares }) => {
    const spare = spares.get(tier);
    spares.delete(tier);
    const { belay, model } = spare ?? (await launchWithModel(tier));
    Object.assign(rig, { belay, model });
    // A failed test may leave the server dead or busy. Then the next file starts its own.
    return () =>
      deleteSessions(rig.belay).then(
        () => spares.set(tier, rig),
        () => closeBoth(rig),
      );
  });
  return rig;
}
