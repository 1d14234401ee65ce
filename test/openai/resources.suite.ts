import { describe, expect, it } from "vitest";
import { textOf } from "../e2e/support.ts";
import { all, api, itemsOf, LOOKUP, PRICE, reaches, rig, said } from "./support.ts";

describe("resources", () => {
  it("an agent is changed field by field, and is one of Belay's", async () => {
    const mcp = {
      type: "mcp",
      server_label: "docs",
      transport: { type: "http", server_url: "https://mcp.example.com/" },
      allowed_tools: ["find"],
    };
    const fields = {
      model: "demo",
      tools: [LOOKUP, mcp],
      reasoning: { effort: "high" },
      text: { format: { type: "json_schema", schema: PRICE } },
      multi_agent: { enabled: true, max_concurrent_subagents: 2 },
    };
    const agent = await api().create({ ...fields, metadata: { a: "1" } });
    expect(agent).toMatchObject({ ...fields, name: null });
    expect(await api().update(agent.id, { name: "Buyer", metadata: { b: "2" } })).toEqual({
      ...agent,
      name: "Buyer",
      metadata: { b: "2" },
      updated_at: expect.any(Number),
    });
    expect((await api().sessions.create({ agent })).agent).toMatchObject(fields);
    const cleared = await api().update(agent.id, { tools: null, reasoning: null, text: null, multi_agent: null });
    expect(cleared).toMatchObject({
      tools: [],
      reasoning: { effort: null },
      text: { format: { type: "text" } },
      multi_agent: { enabled: false },
    });
    expect(await rig.belay.client.beta.agents.retrieve(agent.id)).toMatchObject({ name: "Buyer", version: 3 });
    expect((await all(api().list({ limit: 1 })))[0]).toEqual(cleared);
    await api().delete(agent.id);
    await expect(api().retrieve(agent.id)).rejects.toMatchObject({ status: 404 });
  });

  it("a vault keeps a credential, and never shows its secret", async () => {
    const { id: vault_id } = await api().vaults.create({ metadata: { team: "qa" } });
    const auth = { type: "static_bearer", mcp_server_url: "https://mcp.example.com/" };
    const { id } = await api().vaults.credentials.create(vault_id, {
      name: "docs",
      auth: { ...auth, token: "a-secret-token" },
    });
    await api().vaults.credentials.update(id, { vault_id, auth: { type: auth.type, token: "another-secret" } });
    expect((await all(api().vaults.credentials.list(vault_id))).map((one) => one.auth)).toEqual([auth]);
    expect(await all(api().vaults.list({ metadata: { team: "qa" }, status: ["active"] }))).toMatchObject([
      { id: vault_id, name: null },
    ]);
    expect(await all(api().vaults.list({ metadata: { team: "other" } }))).toEqual([]);
    expect(await api().vaults.delete(vault_id)).toMatchObject({ deleted: true });
  });

  it("an automation starts sessions", async () => {
    Object.assign(rig.model, { script: [{ text: "reported" }], requests: [] });
    const target = {
      type: "new_session",
      agent: { model: rig.model.model },
      environment: { type: "none" },
      input: said("report").input,
    };
    const params = { type: "periodic", name: "Daily", expression: "0 0 29 2 *", timezone: "UTC", target };
    const create = () => api().automations.create(params, { headers: { "idempotency-key": "daily" } });
    const automation = await create();
    expect(await create()).toEqual(automation);
    expect((await all(api().list())).filter(({ name }) => name === "Daily")).toHaveLength(1);
    expect(await api().automations.pause(automation.id)).toMatchObject({ status: "paused" });
    expect(await api().automations.update(automation.id, { timezone: "Europe/Paris" })).toMatchObject({
      expression: params.expression,
      timezone: "Europe/Paris",
    });
    const { id, session_id } = await api().automations.invocations.create(automation.id);
    await reaches(session_id, "idle");
    expect((await itemsOf(session_id)).map(textOf)).toEqual(["report", "reported"]);
    expect(rig.model.requests[0].body.tools ?? []).toEqual([]);
    expect(await all(api().automations.invocations.list(automation.id))).toMatchObject([{ id, status: "completed" }]);
    await api().automations.delete(automation.id);
    expect(await all(api().automations.list())).toEqual([]);
  });
});
