import { writeFile } from "node:fs/promises";
import path from "node:path";
import { buildRunner, bundleProgram } from "../../container/build.ts";
import { AUTHORITY_FILE } from "../../src/sandbox/local/wire.ts";
import { RUNNER_PATH } from "../../src/sandbox/resident/wire.ts";

const PROGRAMS = path.dirname(RUNNER_PATH);
export const GUEST_PATH = `${PROGRAMS}/guest.mjs`;

/** Builds Belay's own programs under `hostFolder`, and returns bubblewrap's arguments for showing them to a sandbox. */
export async function buildPrograms(hostFolder: string, certificate: string): Promise<string[]> {
  const folder = path.join(hostFolder, "programs");
  await Promise.all([
    buildRunner(folder),
    bundleProgram(path.join(import.meta.dirname, "guest/main.ts"), path.join(folder, path.basename(GUEST_PATH))),
  ]);
  await writeFile(path.join(folder, path.basename(AUTHORITY_FILE)), certificate);
  return [
    ["--ro-bind", folder, PROGRAMS],
    ["--symlink", `${PROGRAMS}/sandbox-shim.mjs`, "/usr/local/bin/sandbox-shim"],
    ["--symlink", `${PROGRAMS}/belay-checkpoint`, "/usr/local/bin/belay-checkpoint"],
  ].flat();
}
