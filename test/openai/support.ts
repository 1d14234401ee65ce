import OpenAI from "openai";
import { expect } from "vitest";
import { until } from "../e2e/support.ts";
import { TestServer } from "../mcp/server.ts";
import type { Script } from "../support/providers/index.ts";

/** The server and the model, which agents-api.test.ts starts for all the suites. */
export let rig;
export const shareRig = (started) => void (rig = started);

export const desk = Object.assign(new TestServer(), { accessToken: "dummy-bearer-0" });

export const LOOKUP = {
  type: "function",
  name: "lookup",
  description: "Finds a price.",
  parameters: { type: "object" },
};
export const HOSTED = { type: "openai_hosted" };
export const PRICE = {
  type: "object",
  properties: { price: { type: "number" }, code: { type: "string", pattern: "^(a+)+$" } },
  required: ["price"],
};

export const clientOf = (apiKey = rig.belay.apiKey) =>
  new OpenAI({ baseURL: `${rig.belay.url}/openai/v1`, apiKey, maxRetries: 0 });
export const api = () => clientOf().beta.agents;
export const all = (page) => Array.fromAsync(page);
export const short = ({ type }) => type.replace("agent.session.", "");
export const said = (text) => ({
  type: "agent.session.input.message",
  input: [{ role: "user", content: [{ type: "input_text", text }] }],
});
export const CANCEL = { type: "agent.session.input.cancel" };
export const send = (id, ...events) => api().sessions.events.create(id, { events });
export const reaches = (id, status) => until(async () => (await api().sessions.retrieve(id)).status === status);
export const turnsOf = (id) => all(api().sessions.turns.list(id, { order: "asc", limit: 1 }));

export function open(script: Script, agent = {}, params = {}) {
  Object.assign(rig.model, { script, requests: [] });
  return api().sessions.create({
    agent: { model: rig.model.model, ...agent },
    environment: { type: "none" },
    ...params,
  });
}

export async function turn(id, params = {}) {
  const stream = api()
    .sessions.stream(id, { input: "go", ...params })
    .withResultCollection();
  const events = await all(stream);
  return { events, result: await stream.finalResult().catch((error) => error) };
}

/** The items of a session, which must be the same in both orders and by any page. */
export async function itemsOf(id) {
  const items = await all(api().sessions.items.list(id, { order: "asc", limit: 2 }));
  expect(await all(api().sessions.items.list(id, { limit: 1 }))).toEqual(items.toReversed());
  return items;
}
