// MCP calls and token refreshes of two sessions that share a credential, under the simulation's faults.

import { expect, it } from "vitest";
import { oauth } from "../mcp/server.ts";
import { mcpWorld, use, withDesk } from "../mcp/world.ts";
import { say } from "../world/model.ts";
import { message, textOf } from "../world/world.ts";
import { randomFaults } from "./faults.ts";

const SEEDS = 12;
const CALLS = 16;

it("repeats no MCP call that has an effect, leaks and loses no token, and finishes", async () => {
  const kills = new Map<string, number>();
  const results = [];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { world, server, vaultWith } = mcpWorld(seed, seed % 2 ? "modern" : "stateful");
    const options = { ...withDesk(), vaultIds: [await vaultWith(oauth())] };
    let made = 0;
    const script = () => {
      if (world.random() < 0.2) server.accessToken = "expired";
      return made < CALLS ? use(["send", "send", "lookup", "whoami"][made % 4], `t${++made}`) : say("done");
    };
    const sessions = [await world.open(script, options), await world.open(script, options)];
    for (const session of sessions) await session.send(message("go"));
    world.at = randomFaults(world.random, kills);
    for (const session of sessions) await session.rest();
    world.at = () => {};

    const effects = server.ran.filter((call) => call.startsWith("send"));
    expect(new Set(effects).size, `seed ${seed}`).toBe(effects.length);
    const spent = server.refreshes.map(({ form }) => form.refresh_token);
    expect(new Set(spent).size, `seed ${seed}`).toBe(spent.length);
    for (const session of sessions) {
      const events = await session.events();
      const answers = events.filter(({ type }) => type === "agent.mcp_tool_result");
      const uses = events.filter(({ type }) => type === "agent.mcp_tool_use");
      expect(
        answers.map(({ mcp_tool_use_id }) => mcp_tool_use_id),
        `seed ${seed}`,
      ).toEqual(uses.map(({ id }) => id));
      for (const [index, { name, input }] of uses.entries()) {
        const text = textOf(answers[index]);
        if (name === "send" && text.startsWith("Not run")) expect(effects).not.toContain(`send ${input.text}`);
        results.push(text);
      }
      expect(events.findLast(({ type }) => type.startsWith("session.status_")).type).toBe("session.status_idle");
      expect(JSON.stringify(events)).not.toMatch(/dummy-(access|refresh)/);
    }
  }
  expect([...kills.keys()]).toEqual(expect.arrayContaining(["before web.fetch", "after web.fetch"]));
  expect(results).toEqual(
    expect.arrayContaining([expect.stringMatching(/^sent/), expect.stringMatching(/outcome unknown/i)]),
  );
});
