// One state folder goes to a newer build, back, and forward again. A `belay.config.ts` makes this build the newer one.
import { globSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, it } from "vitest";
import { projectPath } from "../../cli/dev/project.ts";
import { bash, message, until, useBelay } from "../e2e/support.ts";

const KINDS = { session: "Session", deployment: "Deployment", capacity: "Capacity", "rate-limiter": "RateLimiter" };
const ADDED = "CREATE TABLE added (n INTEGER); INSERT INTO added VALUES (1);";

const source = (file: string) => JSON.stringify(projectPath(file));
const NEWER = Object.keys(KINDS)
  .map(
    (kind, index) => `import * as m${index} from ${source(`migrations/${kind}/index.ts`)};
    Object.values(m${index})[0].push("${ADDED}");`,
  )
  .join("\n");
const IMPATIENT = `import { LIMITS } from ${source("src/limits.ts")}; LIMITS.newerDataRetryMs = 500;`;

const rig = useBelay("isolate", {
  settings: async () => ({ BELAY_MAX_SANDBOXES: "5" }),
});

/** Runs `sql` in each database of a stopped server under `folder` that has `table`. */
function inDatabases(folder: string, table: string, sql: string) {
  return globSync(path.join(rig.belay.home, ".belay/v3", folder, "*.sqlite")).flatMap((file) => {
    using database = new DatabaseSync(file);
    return database.prepare("SELECT 1 FROM sqlite_master WHERE name = ?").get(table) ? database.prepare(sql).all() : [];
  });
}

async function startBuild(code: string, settings = {}) {
  const config = `${code}\nimport { defineConfig } from "belay"; export default defineConfig({ tools: [] });`;
  writeFileSync(path.join(rig.belay.home, "belay.config.ts"), config);
  await rig.belay.restart(settings);
}

it("objects migrate on waking, an older build refuses them by name, and their work waits for the newer", async () => {
  const { belay, model } = rig;
  const { beta } = belay.client.withOptions({ maxRetries: 0 });
  const script = [bash("echo old > f"), { text: "done" }, bash("echo new >> f"), { text: "…", stall: true }];
  const session = await rig.open(script);
  await session.turn();
  const { agent, environment_id } = await beta.sessions.retrieve(session.id);
  const deployment = await beta.deployments.create({
    name: "d",
    agent: agent.id,
    environment_id,
    initial_events: [message("go")],
  });

  await startBuild(NEWER, { BELAY_REQUESTS_PER_MINUTE: "100000" });
  await beta.deployments.pause(deployment.id);
  await session.send(message("more"));
  await until(() => model.requests.length === 4);
  await belay.kill();
  for (const name of Object.values(KINDS)) {
    expect(inDatabases(`do/*-${name}`, "added", "SELECT n FROM added"), name).toEqual([{ n: 1 }]);
  }

  inDatabases("d1/*", "agents", "UPDATE agents SET format = 2");
  await startBuild(IMPATIENT);
  await until(() => belay.output.includes("A newer Belay wrote the tables of this session"));
  await expect(beta.sessions.retrieve(session.id)).rejects.toThrow(/503.*newer Belay wrote the tables of this session/);
  await expect(beta.deployments.unpause(deployment.id)).rejects.toThrow(/^50\d/);
  await until(() => belay.output.includes("A newer Belay wrote the tables of this deployment"));
  for (const read of [() => beta.agents.retrieve(agent.id), () => beta.agents.list()]) {
    await expect(read()).rejects.toThrow(/503.*newer Belay wrote a row of the D1 database \(version 2/);
  }
  expect(model.requests).toHaveLength(4);

  script[3] = { text: "done" };
  await startBuild(NEWER);
  // No request wakes it.
  await until(() => model.requests.length === 5);
  await session.idle();
  expect(await session.file("f")).toBe("old\nnew\n");

  await belay.kill();
  inDatabases("d1/*", "d1_migrations", "INSERT INTO d1_migrations (name) VALUES ('9999_later.sql')");
  rmSync(path.join(belay.home, ".belay/v3/d1/belay-migrated.json"));
  rmSync(path.join(belay.home, "belay.config.ts"));
  await expect(belay.restart()).rejects.toThrow(/A newer Belay wrote the state folder .*9999_later.sql/);
}, 300_000);
