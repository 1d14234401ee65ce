import { describe, expect, it } from "vitest";
import { sessionHandle } from "../e2e/support.ts";
import { MCP_URL } from "../mcp/server.ts";
import { all, api, clientOf, HOSTED, itemsOf, LOOKUP, open, reaches, rig, said, turn } from "./support.ts";

describe("a request", () => {
  it("is refused by the name of what Belay lacks, in OpenAI's shape", async () => {
    const lacking = (param) => ({
      status: 400,
      param,
      type: "invalid_request_error",
      requestID: expect.stringMatching(/^req_/),
      message: expect.stringContaining("not supported"),
    });
    await expect(open([], { tools: [{ type: "tool_search" }] })).rejects.toMatchObject(lacking("agent.tools[0].type"));
    await expect(
      open([], {}, { environment: { type: "self_hosted", workspace_directory: "/w" } }),
    ).rejects.toMatchObject(lacking("environment.type"));
    await expect(api().memoryStores.list()).rejects.toMatchObject(lacking(null));
    await expect(clientOf("wrong").beta.agents.list()).rejects.toMatchObject({
      status: 401,
      type: "authentication_error",
    });
  });

  it("is carried out once for each idempotency key", async () => {
    const once = { headers: { "idempotency-key": "once" } };
    const create = () => api().sessions.create({ agent: { model: "demo" } }, once);
    const { id } = await create();
    expect((await create()).id).toBe(id);
    for (const _ of [1, 2]) await api().sessions.events.create(id, { events: [said("hi")], "Idempotency-Key": "hi" });
    await reaches(id, "idle");
    expect((await itemsOf(id)).filter(({ role }) => role === "user")).toHaveLength(1);
  });

  it("of a run key chooses no tools and no network, and gets no shell that the agent lacks", async () => {
    const { secret } = await rig.belay.client.post("/v1/belay/keys", { body: { name: "run", scopes: ["run"] } });
    const { sessions } = clientOf(secret).beta.agents;
    const { id: agent_id } = await rig.belay.client.beta.agents.create({ name: "talker", model: rig.model.model });
    for (const params of [
      { agent: { model: "demo" } },
      { agent_id, agent: { tools: [LOOKUP] } },
      { agent_id, environment: { ...HOSTED, network: { access: "enabled" } } },
      { agent_id, environment: { ...HOSTED, setup_commands: [{ command: "true" }] } },
    ])
      await expect(sessions.create(params)).rejects.toMatchObject({ status: 403 });
    Object.assign(rig.model, { script: [{ text: "hi" }], requests: [] });
    const [{ session }] = await all(
      await sessions.create({ agent_id, environment: HOSTED, input: "go", stream: true }),
    );
    expect(rig.model.requests[0].body.tools ?? []).toEqual([]);
    await expect(sessions.update(session.id, { agent: { tools: [LOOKUP] } })).rejects.toMatchObject({ status: 403 });
    const approval = {
      type: "agent.session.input.mcp_approval_request_result",
      request_id: "x",
      response: { type: "mcp_tool_call", decision: "approve" },
    };
    await expect(sessions.events.create(session.id, { events: [approval] })).rejects.toMatchObject({ status: 403 });
  });

  it("of a run key forks a session with an agent and an environment of its own, but does not part them", async () => {
    const { secret } = await rig.belay.client.post("/v1/belay/keys", { body: { name: "fork", scopes: ["run"] } });
    const { id: environment_template_id } = await api().environments.templates.create({});
    const { id: agent } = await api().create({ model: "demo" });
    const forkOf = async (environment) => {
      const { id } = await open([{ text: "hi" }], {}, { environment });
      await turn(id);
      const at = (await sessionHandle(rig.belay, id).events()).at(-1).id;
      const headers = { "x-api-key": secret, "content-type": "application/json" };
      return async (params = {}) => {
        const body = JSON.stringify({ at, ...params });
        return (await fetch(`${rig.belay.url}/v1/belay/sessions/${id}/fork`, { method: "POST", headers, body })).status;
      };
    };
    const inline = await forkOf(HOSTED);
    expect([
      await inline(),
      await inline({ agent }),
      await inline({ environment_id: environment_template_id }),
    ]).toEqual([200, 403, 403]);
    const revised = await forkOf({ ...HOSTED, environment_template_id, container_size: "large" });
    expect([await revised(), await revised({ agent })]).toEqual([200, 403]);
    await api().environments.templates.update(environment_template_id, { setup_commands: [{ command: "true" }] });
    expect(await revised()).toBe(403);
  });

  it("of a run key reaches MCP servers only by a template", async () => {
    const { secret } = await rig.belay.client.post("/v1/belay/keys", { body: { name: "mcp", scopes: ["run"] } });
    const { sessions } = clientOf(secret).beta.agents;
    const tools = [{ type: "mcp", server_label: "desk", transport: { type: "http", server_url: MCP_URL } }];
    const { id: agent_id } = await api().create({ model: "demo", tools });
    for (const environment of [undefined, { type: "none" }, HOSTED])
      await expect(sessions.create({ agent_id, environment })).rejects.toMatchObject({ status: 403 });
    const { id: environment_template_id } = await api().environments.templates.create({});
    const session = await sessions.create({ agent_id, environment: { ...HOSTED, environment_template_id } });
    expect(session.agent.tools).toMatchObject(tools);
  });
});
