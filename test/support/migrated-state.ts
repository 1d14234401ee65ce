import { globSync, mkdirSync, mkdtempDisposableSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { loadWorkerConfig } from "../../cli/dev/config.ts";
import { projectPath } from "../../cli/dev/project.ts";
import { storagePath } from "../../cli/dev/state.ts";
import { cached } from "../../cli/disk/cache.ts";

/** By path, in base64. */
async function migratedFiles(): Promise<Record<string, string>> {
  const { migrate } = await import("../../cli/dev/migrate.ts");
  using scratch = mkdtempDisposableSync(path.join(tmpdir(), "belay-"));
  await migrate(await loadWorkerConfig(), scratch.path);
  const names = globSync("d1/**", { cwd: scratch.path }).filter((name) =>
    statSync(path.join(scratch.path, name)).isFile(),
  );
  return Object.fromEntries(names.map((name) => [name, readFileSync(path.join(scratch.path, name), "base64")]));
}

/** Gives a new state folder the D1 of a first start, which spares that start a second workerd. */
export async function writeMigratedState(state: string): Promise<void> {
  const sources = ["migrations/d1", "migrations/d1/*", "cli/dev/migrate.ts", "wrangler.toml", "package-lock.json"];
  const files = await cached("migrated state", async () => ({
    value: await migratedFiles(),
    inputs: [import.meta.filename, ...globSync(sources, { cwd: projectPath() }).map((name) => projectPath(name))],
  }));
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(storagePath(state), name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content, "base64");
  }
}
