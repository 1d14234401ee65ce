// An MCP server whose token all sessions share. That expires now and then, and each refresh token is good for one use.

import assert from "node:assert/strict";
import { AUTH_HOST, MCP_HOST, TestServer } from "../mcp/server.ts";
import { DESK, toolset } from "../mcp/world.ts";
import { textOf, type World } from "../world/world.ts";
import type { Witness } from "./witness.ts";

export const DESK_AGENT = { mcp_servers: [DESK], tools: [toolset()] };

const isUnique = (items: string[]) => new Set(items).size === items.length;

export class Desk {
  readonly #server: TestServer;
  readonly world: World;

  constructor(world: World, kind: TestServer["kind"]) {
    this.world = world;
    this.#server = new TestServer(kind);
    // The worst moment for a kill is rare by chance: the call has left, and its answer has not come.
    this.#server.intercept = (_request, method) => {
      if (method === "tools/call" && world.random() < 0.3) for (const host of world.hosts.values()) host.kill();
      return undefined;
    };
  }

  answer(request: Request) {
    if (![MCP_HOST, AUTH_HOST].includes(new URL(request.url).host)) return undefined;
    if (this.world.random() < 0.05) this.#server.accessToken = "expired";
    return this.#server.fetch(request);
  }

  checkSafety() {
    const { ran, refreshes } = this.#server;
    assert.ok(isUnique(ran.filter((call) => call.startsWith("send"))), "An MCP call with an effect was repeated.");
    assert.ok(isUnique(refreshes.map(({ form }) => form.refresh_token)), "A refresh token was spent twice.");
  }

  checkFinished(witness: Witness) {
    const results = witness.own("agent.mcp_tool_result");
    for (const { id, name, input } of witness.own("agent.mcp_tool_use")) {
      const answers = results.filter(({ mcp_tool_use_id }) => mcp_tool_use_id === id);
      assert.equal(answers.length, 1, `An MCP call has ${answers.length} results.`);
      if (name === "send" && textOf(answers[0]).startsWith("Not run"))
        assert.ok(!this.#server.ran.includes(`send ${input.text}`), "An MCP call that ran is said not to have.");
    }
  }
}
