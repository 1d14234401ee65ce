import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Runner } from "../../src/core/ports/sandbox.ts";
import { LIMITS } from "../../src/limits.ts";
import { ToolRunner } from "../../src/sandbox/runner/index.ts";
import {
  CACHE_FOLDER,
  DURABLE_ROOTS,
  OUTPUTS_FOLDER,
  SHELL_STATE_ROOT,
  WORKSPACE_ROOT,
} from "../../src/sandbox/workspace/roots.ts";
import { Gate } from "../../src/util/gate.ts";
import { diskFiles } from "./disk-files.ts";
import { DiskShell } from "./disk-shell.ts";
import { createDiskMirror } from "./disk-volume.ts";
import { prepareEnvironment } from "./environment.ts";
import { Processes } from "./processes.ts";

/** Not under /tmp, which commands like to clear, and which checkpoints hold. */
const SCRATCH = "/var/tmp/belay";

interface DiskRunnerOptions {
  /** The folder that holds /workspace and the runner's other folders. Only tests change it, and it is no chroot. */
  root?: string;
  /** The environment that commands inherit. */
  environment?: NodeJS.ProcessEnv;
}

/** The runner of a Linux sandbox. */
export async function createDiskRunner(options: DiskRunnerOptions = {}): Promise<Runner> {
  const root = await realpath(options.root ?? "/");
  const scratch = join(root, SCRATCH);
  for (const folder of [...DURABLE_ROOTS, CACHE_FOLDER, SCRATCH]) await mkdir(join(root, folder), { recursive: true });
  const [gate, processes] = [new Gate(), new Processes(root === "/")];
  const variables = await prepareEnvironment(options.environment ?? process.env, scratch, join(root, CACHE_FOLDER));
  const shell = new DiskShell({ variables, scratch, processes, gate });
  return new ToolRunner(
    {
      files: {
        ...diskFiles,
        write: (path, bytes) => gate.pass(() => diskFiles.write(path, bytes)),
        makeFolder: (path) => gate.pass(() => diskFiles.makeFolder(path)),
        remove: (path) => gate.pass(() => diskFiles.remove(path)),
      },
      shell,
      processes: { pathsInUse: () => processes.pathsInUse(), stopAll: () => gate.pass(() => processes.stopAll()) },
      hasOwnMemory: true,
      durableFolders: DURABLE_ROOTS.map((folder) => join(root, folder)),
      workspace: join(root, WORKSPACE_ROOT),
      shellStateFolder: join(root, SHELL_STATE_ROOT),
      outputsFolder: join(root, OUTPUTS_FOLDER),
      savedOutput: {
        folder: join(root, "/tmp/belay-output"),
        fileBytes: LIMITS.savedOutputBytes,
        totalBytes: LIMITS.allSavedOutputBytes,
      },
    },
    createDiskMirror(root, () => shell.pause()),
  );
}
