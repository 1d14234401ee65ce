import { Buffer } from "node:buffer";
import type { CheckpointStep } from "../../core/ports/sandbox.ts";
import type { Pack } from "../../core/ports/workspace.ts";
import { PackAnswer } from "./answers.ts";
import type { Transfer } from "./transfer.ts";

export async function fetchPack(transfer: Transfer, step: CheckpointStep): Promise<Pack | null> {
  const packed = await transfer.awaitJob("pack", { step }, PackAnswer);
  if (packed === null) return null;
  if ("size" in packed) return { size: packed.size, body: download(transfer, packed.size) };
  const bytes = Buffer.from(packed.inline, "base64");
  return { size: bytes.length, body: new Blob([bytes]).stream() as ReadableStream<Uint8Array> };
}

/** Gives exactly `size` bytes, or fails. It opens the file at the first read, so an unread pack holds nothing open. */
function download(transfer: Transfer, size: number): ReadableStream<Uint8Array> {
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  let received = 0;

  async function next(): Promise<Uint8Array | undefined> {
    reader ??= (await transfer.readFile()).body?.getReader();
    const chunk = (await reader?.read())?.value;
    received += chunk?.length ?? 0;
    if (chunk === undefined ? received < size : received > size) {
      throw new Error(`The pack does not have the ${size} bytes that the sandbox announced.`);
    }
    return chunk;
  }

  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const chunk = await transfer.move(next);
    if (chunk !== undefined) return controller.enqueue(chunk);
    await transfer.drop();
    controller.close();
  }

  return new ReadableStream({ pull, cancel: () => transfer.drop() }, { highWaterMark: 0 });
}
