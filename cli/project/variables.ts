import { existsSync } from "node:fs";
import path from "node:path";
import { projectPath } from "../dev/project.ts";

const NAME = ".dev.vars";

/** The folder's own. A checkout of Belay may have one that serves every folder without. */
export function variablesFile(folder: string): string {
  const own = path.resolve(folder, NAME);
  return existsSync(own) || !existsSync(projectPath(NAME)) ? own : projectPath(NAME);
}
