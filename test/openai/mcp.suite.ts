import { expect, it } from "vitest";
import { call } from "../e2e/support.ts";
import { MCP_URL } from "../mcp/server.ts";
import { api, desk, itemsOf, open, reaches, rig, send, turn } from "./support.ts";

it("calls an MCP server with a vault's token, and asks where the agent says so", async () => {
  const { id: vault } = await api().vaults.create();
  await api().vaults.credentials.create(vault, {
    name: "desk",
    auth: { type: "static_bearer", mcp_server_url: MCP_URL, token: desk.accessToken },
  });
  const script = [call("mcp__desk__lookup", { text: "hi" }), { text: "done" }];
  const tools = [
    { type: "mcp", server_label: "desk", transport: { type: "http", server_url: MCP_URL }, allowed_tools: ["lookup"] },
  ];
  const { id } = await open(script, { tools }, { vault_ids: [vault] });
  await turn(id);
  const called = {
    type: "mcp_call",
    server_label: "desk",
    name: "lookup",
    status: "completed",
    output: expect.stringContaining("hi"),
  };
  expect((await itemsOf(id))[1]).toMatchObject(called);
  expect(rig.model.requests[0].body.tools.map(({ name }) => name)).toEqual(["mcp__desk__lookup"]);

  const asking = await rig.belay.client.beta.agents.create({
    name: "asking",
    model: rig.model.model,
    mcp_servers: [{ type: "url", name: "desk", url: MCP_URL }],
    tools: [{ type: "mcp_toolset", mcp_server_name: "desk" }],
  });
  const session = await api().sessions.create({ agent_id: asking.id, vault_ids: [vault], input: "go" });
  await reaches(session.id, "requires_action");
  const [{ request_id }] = (await api().sessions.retrieve(session.id)).required_actions;
  await send(session.id, {
    type: "agent.session.input.mcp_approval_request_result",
    request_id,
    response: { type: "mcp_tool_call", decision: "approve" },
  });
  await reaches(session.id, "idle");
  expect(await itemsOf(session.id)).toMatchObject([{ role: "user" }, called, { role: "assistant" }]);
});
