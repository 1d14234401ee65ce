// Stands in for /usr/local/bin/sandbox-shim where Cloudflare's image cannot be had. It speaks the frames that `Files`
// of @cloudflare/sandbox expects, for `readFile` and `writeFile` only.
import { open } from "node:fs/promises";
import { constants } from "node:os";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../src/core/ports/faults.ts";

const MAGIC = "SBXF";
const VERSION = 1;
const SUCCESS = 0;
const FILE_ERROR = 1;
const CHUNK_BYTES = 256 * 1024;

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}

function frame(kind: number, payload = Buffer.alloc(0)): Buffer {
  return Buffer.concat([Buffer.from(MAGIC), Buffer.of(VERSION, kind), int32(payload.length), payload]);
}

function errorFrame(error: unknown): Buffer {
  const known = error instanceof Error && "errno" in error && typeof error.errno === "number";
  const errno = known ? Math.abs(Number(error.errno)) : constants.errno.EIO;
  return frame(FILE_ERROR, Buffer.concat([int32(errno), Buffer.from(messageOf(error))]));
}

/** One frame says that the file is open, and a second that all of it was copied. */
async function copy(direction: "read" | "write", path: string): Promise<void> {
  const control = direction === "read" ? process.stderr : process.stdout;
  try {
    const file = await open(path, direction === "read" ? "r" : "w");
    control.write(frame(SUCCESS));
    if (direction === "read") await pipeline(file.createReadStream({ highWaterMark: CHUNK_BYTES }), process.stdout);
    else await pipeline(process.stdin, file.createWriteStream());
    control.write(frame(SUCCESS));
  } catch (error) {
    control.write(errorFrame(error));
  }
}

process.title = "sandbox-shim";
const [operation, path] = process.argv.slice(2);
if ((operation === "read" || operation === "write") && path !== undefined) {
  await copy(operation, path);
} else {
  process.stderr.write("Usage: sandbox-shim read|write PATH\n");
  process.exitCode = 2;
}
