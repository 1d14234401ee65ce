import { Buffer } from "node:buffer";
import type { FileInfo, Files } from "./machine.ts";
import { followLinks } from "./paths.ts";
import { type ToolContext, ToolError } from "./tool.ts";

/** As much as git looks at to tell binary from text. */
const SNIFFED_BYTES = 8000;

function refuseUnlessRegular(path: string, info: FileInfo): void {
  if (info.kind === "folder") throw new ToolError(`${path} is a directory, not a file. List it with glob or ls.`);
  if (info.kind === "special") throw new ToolError(`${path} is a pipe, socket or device, not a regular file.`);
}

export async function requireFile(files: Files, path: string): Promise<FileInfo> {
  const info = await files.stat(path);
  if (!info) throw new ToolError(`${path} does not exist.`);
  refuseUnlessRegular(path, info);
  return info;
}

/** The first `maxBytes` of a file, or all of a shorter one. */
export async function readStart(files: Files, path: string, maxBytes = SNIFFED_BYTES): Promise<Buffer> {
  const chunks = [];
  let size = 0;
  for await (const chunk of files.read(path)) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= maxBytes) break;
  }
  return Buffer.concat(chunks, Math.min(size, maxBytes));
}

export function isBinary(start: Uint8Array): boolean {
  return start.subarray(0, SNIFFED_BYTES).includes(0);
}

/**
 * The lines of a file of any size, a batch for each chunk read, without their endings. A line over `maxChars` is cut,
 * but is still longer than that.
 */
export async function* readLines(chunks: AsyncIterable<Uint8Array>, maxChars: number): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let open = "";
  for await (const chunk of chunks) {
    const [continuation = "", ...others] = decoder.decode(chunk, { stream: true }).split("\n");
    const lines = [open.length > maxChars + 1 ? open : open + continuation, ...others];
    open = lines.pop() ?? "";
    yield lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  }
  open += decoder.decode();
  if (open !== "") yield [open];
}

/** Writes through links, and returns whether the file was there before. */
export async function saveFile(context: ToolContext, path: string, bytes: Uint8Array): Promise<boolean> {
  const { files } = context.machine;
  const info = await files.stat(path);
  if (info) refuseUnlessRegular(path, info);
  const target = await followLinks(path, (link) => files.readLink(link));
  context.willChange(info?.hardLinked ? undefined : target);
  await files.write(target, bytes);
  return info !== undefined;
}
