import { Buffer } from "node:buffer";
import { sleep } from "../../util/deadline.ts";
import type { Files } from "../tools/machine.ts";
import type { MemoryDisk } from "./memory-disk.ts";

const CHUNK_BYTES = 64 * 1024;
/** Files read between two turns of the event loop, without which no timeout or cancellation could arrive. */
const READS_PER_TURN = 256;

/** The disk as the file tools see it. */
export function memoryFiles(disk: MemoryDisk): Files {
  let reads = 0;
  return {
    async stat(path) {
      const node = disk.find(path);
      if (!node) return undefined;
      const { isFolder, size, modifiedMs } = node;
      return { kind: isFolder ? "folder" : "file", size, modifiedMs, hardLinked: false };
    },
    list: async (folder) => Array.from(disk.list(folder), ([name, { kind }]) => ({ name, kind })),
    readLink: async (path) => disk.find(path, false)?.target || undefined,
    async *read(path, offset = 0) {
      if (++reads % READS_PER_TURN === 0) await sleep(0);
      const bytes = disk.read(path);
      for (let at = offset; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
    },

    write: (path, bytes) => disk.change(() => void disk.writeFile(path, bytes)),
    create(path) {
      const chunks: Uint8Array[] = [];
      return {
        write: (bytes) => chunks.push(bytes),
        close: () => void disk.writeFile(path, Buffer.concat(chunks)),
      };
    },
    makeFolder: (path) => disk.change(() => void disk.makeFolder(path)),
    remove: (path) => disk.change(() => disk.remove(path)),
  };
}
