import { writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { watchSession } from "../../exports/client.ts";
import { spawnDev, testTiers } from "../support/server.ts";
import { call, message, sessionHandle, textOf, until, useBelay } from "./support.ts";

const configOf = (input: string) => `import { defineConfig, defineTool, z } from "belay";
const run = (_, { callId }) => new Promise(() => console.log("paying", callId));
export default defineConfig({ tools: [defineTool({ name: "pay", description: "Pays.", input: ${input}, run })] });`;

describe.runIf(testTiers().includes("isolate"))("a team's own tool", () => {
  const rig = useBelay("isolate");

  test("is not repeated after a SIGKILL, which a watcher rides out, and a mistake in it is named", async () => {
    const { belay, model } = rig;
    const { beta } = belay.client;
    const configure = (input: string) => writeFileSync(path.join(belay.home, "belay.config.ts"), configOf(input));
    const createAgent = () => beta.agents.create({ name: "a", model: model.model, belay: { tools: ["pay"] } });
    await expect(createAgent()).rejects.toThrow(/400.*belay\.tools: this server has no tool named pay/);

    configure("z.object({})");
    await belay.restart();
    model.script = [call("pay", {}), { text: "I cannot tell." }];
    const [agent, environment] = [await createAgent(), await beta.environments.create({ name: "a" })];
    const { id } = await beta.sessions.create({ agent: agent.id, environment_id: environment.id });
    const session = sessionHandle(belay, id);
    const watched = Array.fromAsync(watchSession({ baseURL: belay.url, apiKey: belay.apiKey, sessionId: id }));
    await session.send(message("Pay."));
    await until(() => belay.output.includes("paying"));
    await belay.restart();
    await session.idle();
    await beta.sessions.archive(id);

    const events = await session.events();
    const ofType = (type: string) => events.filter((event) => event.type === type);
    expect(ofType("agent.tool_result").map(textOf)).toEqual([expect.stringMatching(/^Outcome unknown/)]);
    expect(belay.output.match(/paying \w+/g)).toEqual([`paying ${ofType("agent.tool_use")[0].id}`]);
    expect((await watched).flatMap(({ event }) => event?.id ?? [])).toEqual(events.map((event) => event.id));

    configure("{}");
    await belay.kill();
    const dev = spawnDev(belay.home, ["--port=0", "--sandbox=isolate"]);
    expect(await dev.exited).toBe(1);
    expect(dev.output).toMatch(/^belay dev: .*tools\[0\]\.input must be z\.object.*\n$/);
  }, 180_000);
});
