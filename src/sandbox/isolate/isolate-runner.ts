import { LIMITS } from "../../limits.ts";
import { ToolRunner } from "../runner/index.ts";
import { DURABLE_ROOTS, OUTPUTS_FOLDER, SHELL_STATE_ROOT, WORKSPACE_ROOT } from "../workspace/roots.ts";
import { Mirror } from "../workspace/tracking/mirror.ts";
import { MemoryDisk } from "./memory-disk.ts";
import { memoryFiles } from "./memory-files.ts";
import { MemoryVolume } from "./memory-volume.ts";
import { SimulatedShell } from "./simulated-shell.ts";
import type { Send } from "./system/process.ts";

export class IsolateRunner extends ToolRunner {
  constructor(gateway: Send) {
    const disk = new MemoryDisk();
    for (const folder of DURABLE_ROOTS) disk.makeFolder(folder);
    // Saved output shares the small disk with the workspace.
    const savedBytes = Math.min(LIMITS.isolateValueBytes, LIMITS.savedOutputBytes);
    super(
      {
        files: memoryFiles(disk),
        shell: new SimulatedShell(disk, gateway),
        durableFolders: DURABLE_ROOTS,
        workspace: WORKSPACE_ROOT,
        shellStateFolder: SHELL_STATE_ROOT,
        outputsFolder: OUTPUTS_FOLDER,
        savedOutput: { folder: "/tmp/belay-output", fileBytes: savedBytes, totalBytes: savedBytes },
      },
      new Mirror(new MemoryVolume(disk)),
    );
  }

  dispose(): void {
    this.cancelAll();
  }
}
