// What an agent leaves in its outputs folder. That is outside /workspace, so it is read through the Files API.

import type { FileHandle } from "node:fs/promises";
import { PermissionDeniedError } from "@anthropic-ai/sdk";
import { withStallTimeout } from "../../src/client/retry.ts";
import { counted, showBytes, showPath } from "../../src/client/text.ts";
import type { FileMetadata } from "../../src/features/files/schemas.ts";
import { LIMITS } from "../../src/limits.ts";
import { OUTPUTS_FOLDER } from "../../src/sandbox/workspace/roots.ts";
import { type Api, route } from "../client/api.ts";
import { BELAY } from "../output/invocation.ts";
import { printSome } from "../output/table.ts";
import type { Context } from "./context.ts";

/** From the outputs folder. */
export const pathOf = (output: FileMetadata): string => output.belay.path ?? output.filename;

export function outputsOf(api: Api, sessionId: string): AsyncGenerator<FileMetadata> {
  return api.list("/v1/files", { scope_id: sessionId, belay_only: "outputs" });
}

/** Replaces what `file`, open for appending, holds. */
export function downloadOutput(api: Api, { id }: FileMetadata, file: FileHandle): Promise<void> {
  return api.call(async () => {
    const response = await api.sdk.get(route`/v1/files/${id}/content`).asResponse();
    await file.truncate();
    for await (const chunk of withStallTimeout(response, api)) await file.appendFile(chunk);
  });
}

export async function listOutputs({ api, terminal }: Context, sessionId: string): Promise<void> {
  const outputs: FileMetadata[] = [];
  try {
    for await (const output of outputsOf(api, sessionId)) if (outputs.push(output) === LIMITS.outputFiles) break;
  } catch (error) {
    // A key that can only approve may follow a session, but not list files.
    if (!(error instanceof PermissionDeniedError)) throw error;
  }
  if (outputs.length === 0) return;
  for (const output of outputs) {
    terminal.value({ type: "cli.output", path: pathOf(output), file_id: output.id, size_bytes: output.size_bytes });
  }
  printSome(terminal, `The agent left ${counted(outputs.length, "output")}`, outputs, (output) =>
    terminal.line(`  ${showPath(pathOf(output))} (${showBytes(output.size_bytes)})`),
  );
  terminal.line(`To save them: ${BELAY} files ${sessionId} ${OUTPUTS_FOLDER} --save FOLDER`);
}
