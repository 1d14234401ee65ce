import { LIMITS } from "../../limits.ts";
import { createMemoryMirror } from "../../workspace/memory-mirror.ts";
import { DURABLE_ROOTS, SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../../workspace/mirror.ts";
import { ToolRunner } from "../runner/index.ts";
import { MemoryDisk } from "./memory-disk.ts";
import { memoryFiles } from "./memory-files.ts";
import type { Send } from "./network.ts";
import { HOME, SimulatedShell } from "./simulated-shell.ts";

export class IsolateRunner extends ToolRunner {
  constructor(gateway: Send) {
    const disk = new MemoryDisk();
    for (const folder of [...DURABLE_ROOTS, HOME, "/tmp"]) disk.mkdirSync(folder, { recursive: true });
    // Saved output shares the small disk with the workspace.
    const savedBytes = Math.min(LIMITS.isolateValueBytes, LIMITS.savedOutputBytes);
    super(
      {
        files: memoryFiles(disk),
        shell: new SimulatedShell(disk, gateway),
        workspace: WORKSPACE_ROOT,
        shellStateFolder: SHELL_STATE_ROOT,
        savedOutput: { folder: "/tmp/belay-output", fileBytes: savedBytes, totalBytes: savedBytes },
      },
      createMemoryMirror(disk),
    );
  }

  dispose(): void {
    this.cancelAll();
  }
}
