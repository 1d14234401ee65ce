import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Runner } from "../../src/core/ports/sandbox.ts";
import { LIMITS } from "../../src/limits.ts";
import { ToolRunner } from "../../src/sandbox/runner/index.ts";
import { DURABLE_ROOTS, SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../../src/workspace/mirror.ts";
import { diskFiles } from "./disk-files.ts";
import { DiskShell } from "./disk-shell.ts";
import { prepareEnvironment } from "./environment.ts";
import { createDiskMirror } from "./mirror/index.ts";
import { Processes } from "./processes.ts";

/** Not under /tmp, which commands like to clear. */
const SCRATCH = "/var/tmp/belay";

interface DiskRunnerOptions {
  /** The folder that holds /workspace and the runner's other folders. It confines nothing. Only tests change it. */
  root?: string;
  /** What commands inherit. */
  environment?: NodeJS.ProcessEnv;
}

/** The runner of a Linux sandbox. */
export async function createDiskRunner(options: DiskRunnerOptions = {}): Promise<Runner> {
  const root = await realpath(options.root ?? "/");
  const scratch = join(root, SCRATCH);
  const packs = join(scratch, "packs");
  for (const folder of [...DURABLE_ROOTS.map((path) => join(root, path)), packs]) {
    await mkdir(folder, { recursive: true });
  }
  const shell = new DiskShell({
    variables: await prepareEnvironment(options.environment ?? process.env, scratch),
    scratch,
    processes: new Processes(root === "/"),
  });
  return new ToolRunner(
    {
      files: diskFiles,
      shell,
      workspace: join(root, WORKSPACE_ROOT),
      shellStateFolder: join(root, SHELL_STATE_ROOT),
      savedOutput: {
        folder: join(root, "/tmp/belay-output"),
        fileBytes: LIMITS.savedOutputBytes,
        totalBytes: LIMITS.allSavedOutputBytes,
      },
    },
    createDiskMirror({ root, scratch: packs }),
  );
}
