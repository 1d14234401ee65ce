import type { WorkspaceMirror } from "../../../src/workspace/mirror.ts";
import { createMirror } from "../../../src/workspace/tracking/create-mirror.ts";
import { DiskVolume } from "./disk-volume.ts";

/** `root` is the folder that holds the durable roots. `scratch`, outside them, holds packs that are being built. */
export function createDiskMirror({ root, scratch }: { root: string; scratch: string }): WorkspaceMirror {
  return createMirror(new DiskVolume(root, scratch));
}
