import type { CheckpointStep } from "../../core/ports/sandbox.ts";
import { LIMITS } from "../../limits.ts";
import { within } from "../../util/deadline.ts";
import { type NextChunk, peek } from "../../util/peek.ts";
import { RestoreAnswer } from "./answers.ts";
import type { Transfer } from "./transfer.ts";

/** Nothing is unpacked until `packs` has ended well. An error of `packs` is no fault of the sandbox: it passes as it is. */
export async function sendPacks(
  transfer: Transfer,
  step: CheckpointStep,
  packs: ReadableStream<Uint8Array>,
): Promise<void> {
  const reader = packs.getReader();
  const next: NextChunk = () =>
    within({ what: "Reading the checkpoint", ms: LIMITS.transferStallMs }, () => reader.read());
  try {
    const { head, complete } = await peek(next, LIMITS.inlinePackBytes);
    if (!complete) await upload(transfer, head, next);
    await transfer.awaitJob("restore", { step, inline: complete ? head.toString("base64") : undefined }, RestoreAnswer);
  } finally {
    reader.cancel().catch(() => {});
  }
}

async function upload(transfer: Transfer, head: Uint8Array, next: NextChunk): Promise<void> {
  await transfer.announce();
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  const written = transfer.writeFile(readable);
  // Its failure cancels `readable`, and so surfaces in the next write.
  written.catch(() => {});

  async function dropAndRethrow(error: unknown): Promise<never> {
    await transfer.drop();
    throw error;
  }

  let chunk: Uint8Array | undefined = head;
  while (chunk !== undefined) {
    await transfer.move(() => writer.write(chunk));
    chunk = (await next().catch(dropAndRethrow)).value;
  }
  await transfer.move(() => Promise.all([written, writer.close()]));
}
