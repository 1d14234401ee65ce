import { afterAll, beforeEach, expect, test } from "vitest";
import { AUTH_HOST, CLIENT, MCP_HOST, MCP_URL, oauth, TestServer } from "../mcp/server.ts";
import { call, message, sessionHandle, textOf, until, useBelay } from "./support.ts";

const DONE = { text: "done" };
const ALLOW = { default_config: { permission_policy: { type: "always_allow" } } };
const BEARER = { type: "static_bearer", mcp_server_url: MCP_URL, token: "dummy-bearer-0" };
const use = (tool: string, text = "x") => call(`mcp__desk__${tool}`, { text });

let server: TestServer;
let http;
const rig = useBelay("isolate", {
  async settings() {
    http = await Object.assign(new TestServer(), { intercept: (request) => server.fetch(request) }).listen();
    return { BELAY_EGRESS_HOSTS: JSON.stringify({ [MCP_HOST]: http.origin, [AUTH_HOST]: http.origin }) };
  },
});
beforeEach(() => void (server = new TestServer()));
afterAll(() => http.close());

async function open(script, { toolset = ALLOW as object, auth = undefined as object | undefined } = {}) {
  Object.assign(rig.model, { script, requests: [] });
  const { beta } = rig.belay.client;
  const agent = await beta.agents.create({
    name: "mcp",
    model: rig.model.model,
    mcp_servers: [{ type: "url", name: "desk", url: MCP_URL }],
    tools: [{ type: "mcp_toolset", mcp_server_name: "desk", ...toolset }],
  });
  const config = { type: "cloud", networking: { type: "limited", allow_mcp_servers: true } };
  const environment = await beta.environments.create({ name: "mcp", config });
  const vault = await beta.vaults.create({ display_name: "mcp" });
  const credential = auth && (await beta.vaults.credentials.create(vault.id, { auth }));
  const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id, vault_ids: [vault.id] });
  const session = sessionHandle(rig.belay, id);
  return {
    ...session,
    said: async () => (await session.events("agent.mcp_tool_result")).map(textOf),
    errors: async () => (await session.events("session.error")).map(({ error }) => error),
    validate: () => beta.vaults.credentials.mcpOAuthValidate(credential.id, { vault_id: vault.id }),
  };
}

test("a call waits for approval, and carries the vault's bearer token, which nobody sees", async () => {
  server = Object.assign(new TestServer("stateful"), { accessToken: BEARER.token });
  const toolset = { configs: [{ name: "whoami", permission_policy: { type: "always_allow" } }] };
  const session = await open([use("whoami"), use("send"), DONE], { toolset, auth: BEARER });
  const { stop_reason } = await session.turn("go", "requires_action");
  const asked = (await session.events("agent.mcp_tool_use")).at(-1);
  expect(asked).toMatchObject({
    name: "send",
    mcp_server_name: "desk",
    input: { text: "x" },
    evaluated_permission: "ask",
  });
  expect([stop_reason.event_ids, server.ran]).toEqual([[asked.id], ["whoami x"]]);

  await session.send({ type: "user.tool_confirmation", tool_use_id: asked.id, result: "allow" });
  await session.idle();
  expect(await session.said()).toEqual(["you are **************", "sent x"]);
  expect(server.sessions.size).toBe(1);
  expect(JSON.stringify([await session.events(), rig.model.requests, rig.belay.output])).not.toContain("dummy-bearer");
});

test("an OAuth token is refreshed when the server refuses it, and the vault has the new one", async () => {
  server.accessToken = "another";
  const session = await open([use("whoami"), DONE], { auth: oauth("client_secret_post") });
  await session.turn();
  expect([await session.said(), await session.errors()]).toEqual([["you are **************"], []]);
  expect(await session.validate()).toMatchObject({ status: "valid", refresh: null });
  expect(server.refreshes).toMatchObject([{ form: { client_secret: CLIENT.secret } }]);

  server.accessToken = "another";
  expect(await session.validate()).toMatchObject({ status: "valid", refresh: { status: "succeeded" } });
  expect(JSON.stringify([await session.events(), rig.model.requests])).not.toMatch(/dummy-(access|refresh|client)/);
});

/** The token endpoint rotates its tokens at once, and answers only when the result is called. */
function holdTokenAnswer() {
  const gate = Promise.withResolvers();
  server.accessToken = "another";
  server.intercept = (request, method) => {
    if (method !== "token") return undefined;
    server.intercept = () => undefined;
    return server.fetch(request).then((answer) => gate.promise.then(() => answer));
  };
  return gate.resolve;
}

test("hazard: a kill during a refresh loses no token, and spends none twice", async () => {
  const answer = holdTokenAnswer();
  const session = await open([use("whoami"), DONE], { auth: oauth() });
  await session.send(message("go"));
  await until(() => server.refreshes.length === 1);
  const before = server.requests.length;
  await session.post("faults", { kill: "harness" });
  await until(() => server.requests.length > before);
  answer();
  await session.idle();
  expect([await session.said(), await session.errors()]).toEqual([["you are **************"], []]);
  expect(server.refreshes).toHaveLength(1);
  const logged = (await session.events("belay.egress")).flatMap(({ requests }) => requests);
  expect(logged.filter(({ url }) => url.endsWith("/token"))).toMatchObject([{ safe: false, mcp_server: "desk" }]);
});

test("a server that is down, or refuses, is an error event, and a later turn has its tools", async () => {
  const session = await open([DONE, DONE, use("lookup"), DONE]);
  server.intercept = () => void http.drop();
  await session.turn();
  Object.assign(server, { intercept() {}, accessToken: "another" });
  await session.turn();
  server.accessToken = null;
  await session.turn();
  expect(await session.errors()).toMatchObject([
    { type: "mcp_connection_failed_error", mcp_server_name: "desk" },
    { type: "mcp_authentication_failed_error", mcp_server_name: "desk" },
  ]);
  expect(await session.said()).toEqual(["found x"]);
});

test("hazard: after a kill in mid-call, only a tool that says it may be is called again", async () => {
  const session = await open([use("send"), use("lookup"), DONE]);
  const gate = Promise.withResolvers();
  server.gate = gate.promise;
  await session.send(message("go"));
  for (const calls of [1, 2]) {
    await until(() => server.ran.length === calls);
    expect((await session.post("faults", { kill: "harness" })).status).toBe(202);
  }
  await until(() => server.ran.length === 3);
  gate.resolve();
  await session.idle();
  expect(server.ran).toEqual(["send x", "lookup x", "lookup x"]);
  expect(await session.said()).toEqual([expect.stringMatching(/outcome unknown/i), "found x"]);
});

test("an interrupt ends a call, and the server hears of it", async () => {
  server = Object.assign(new TestServer("stateful"), { gate: new Promise(() => {}) });
  const session = await open([use("send"), DONE]);
  await session.send(message("go"));
  await until(() => server.ran.length === 1);
  await session.send({ type: "user.interrupt" });
  await session.idle();
  await until(() => server.cancelled.length === 1);
  expect([await session.said(), await session.errors()]).toEqual([[expect.stringMatching(/interrupt/i)], []]);
});
