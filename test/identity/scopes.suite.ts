import { describe, expect, it } from "vitest";
import { actorOf } from "../../src/identity/caller.ts";
import { TOOLSET } from "../api/inputs.ts";
import { expectRefusal, KEY, sessionParams } from "../api/support.ts";
import { as, newKey, ok } from "./support.ts";

describe("a run key", () => {
  const limits = (max_steps) => ({ belay: { limits: { max_steps } } });
  const overrides = (id, fields) => ({ agent: { type: "agent_with_overrides", id, ...fields } });

  it("cannot start a session that is looser than its agent", async () => {
    const [{ secret }, params] = [await newKey("run"), await sessionParams(limits(5))];
    const start = (key, fields) => as(key, "POST", "/v1/sessions", { ...params, ...fields });
    for (const [looser, problem] of [
      [limits(6), "Raising belay.limits.max_steps above the agent's needs the scope admin"],
      [overrides(params.agent, { tools: [TOOLSET] }), "Overriding agent.tools needs the scope admin"],
    ]) {
      await expectRefusal(start(secret, looser), 403, problem);
      await ok(start(KEY, looser));
    }
    for (const fields of [
      limits(5),
      limits(null),
      overrides(params.agent, { model: "demo", system: "s", tools: [] }),
    ]) {
      await ok(start(secret, fields));
    }
  });
});

it("takes no token for an admin, whoever made it", () => {
  const key = { id: "key_1", name: "ops", scopes: ["admin"] };
  expect(actorOf({ key })).toEqual({ id: "key_1", name: "ops", isAdmin: true });
  expect(actorOf({ key, token: { scopes: ["read"] } })).toEqual({ id: "key_1/token", name: "ops", isAdmin: false });
  expect(actorOf({ key: { ...key, scopes: ["read", "run", "approve"] } }).isAdmin).toBe(false);
});
