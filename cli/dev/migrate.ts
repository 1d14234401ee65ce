import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../../src/core/errors.ts";
import { CREATE_MIGRATIONS_TABLE } from "../../src/store/migration-sql.ts";
import { ifMissing } from "../disk/files.ts";
import type { WorkerConfig } from "./config.ts";
import { startRuntime } from "./runtime.ts";

/** Uses a runtime of its own, so that neither a request nor an alarm meets a database that is behind. */
async function applyPending({ options, migrations }: WorkerConfig, storage: string): Promise<void> {
  await using runtime = await startRuntime({
    port: 0,
    resourcePersistencePath: storage,
    modules: true,
    script: "export default {}",
    d1Databases: options.d1Databases,
  });
  const database = await runtime.miniflare.getD1Database("DB");
  await database.prepare(CREATE_MIGRATIONS_TABLE).run();
  const applied = (await database.prepare("SELECT name FROM d1_migrations").raw<[string]>()).flat();
  const newer = applied.find((name) => !migrations.some((known) => known.name === name));
  if (newer) {
    const advice = "Upgrade Belay, or choose another folder with --state.";
    throw new Error(`A newer Belay wrote the state folder ${path.dirname(storage)} (migration ${newer}). ${advice}`);
  }
  for (const { name, statements } of migrations) {
    if (applied.includes(name)) continue;
    const record = database.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name);
    await database.batch([...statements.map((sql) => database.prepare(sql)), record]).catch((error: unknown) => {
      throw new Error(`The migration ${name} failed and changed nothing: ${messageOf(error)}`, { cause: error });
    });
  }
}

/**
 * Applies each pending D1 migration in a transaction. A marker file beside the database lets most starts skip the
 * check.
 */
export async function migrate(config: WorkerConfig, storage: string): Promise<void> {
  const note = path.join(storage, "d1", "belay-migrated.json");
  const wanted = JSON.stringify([config.options.d1Databases, config.migrations.map(({ name }) => name)]);
  if ((await readFile(note, "utf8").catch(ifMissing)) === wanted) return;
  await applyPending(config, storage);
  await writeFile(note, wanted);
}
