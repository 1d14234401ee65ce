import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import path from "node:path";
import { replaceFile } from "../disk/files.ts";
import { projectPath } from "./project.ts";

export const CONFIG_FILE = "belay.config.ts";

/** The fields of these names in a wrangler configuration. All paths are absolute. */
export interface WorkerEntry {
  main: string;
  /** Makes `belay` in a team's imports mean this very Belay, even where it is not in the team's `node_modules`. */
  alias: Record<string, string>;
  /** On unless this says otherwise, as in wrangler.toml. */
  minify?: boolean;
  /** On for a team's own code, which may read the name of a function or a class. */
  keep_names?: boolean;
}

export function hasConfig(folder: string): boolean {
  return existsSync(path.join(folder, CONFIG_FILE));
}

function sourceOf(config: string): string {
  const quoted = (file: string): string => JSON.stringify(projectPath(file));
  return `// Written by belay. Changes are lost.
import { createWorker } from ${quoted("exports/worker.ts")};
import config from ${JSON.stringify(config)};

export * from ${quoted("src/worker.ts")};
export default createWorker(config);
`;
}

/** Belay's own Worker or, if `folder` has a config, one with its tools, which is written under `.wrangler` there. */
export async function workerEntry(folder: string): Promise<WorkerEntry> {
  if (!hasConfig(folder)) return { main: projectPath("src/worker.ts"), alias: {} };
  const main = path.resolve(folder, ".wrangler/belay-worker.js");
  await mkdir(path.dirname(main), { recursive: true });
  await replaceFile(main, sourceOf(path.resolve(folder, CONFIG_FILE)));
  return { main, alias: { belay: projectPath("exports/index.ts") }, keep_names: true };
}
