import { refuseUnlessIdle } from "../core/commands/manage-session.ts";
import type { OutputsApi } from "../core/ports/outputs.ts";
import { describeOutput, findOutput, listOutputs } from "../files/outputs.ts";
import { OUTPUTS_FOLDER } from "../protocol/files.ts";
import type { StoredFile } from "../workspace/store.ts";
import type { SessionParts } from "./parts.ts";

export function outputsApi({ id, log, driver, checkpoints, workspace }: SessionParts): OutputsApi {
  const outputs = (): AsyncIterable<StoredFile> => workspace.files(log.state.workspace.layers, OUTPUTS_FOLDER);
  const find = (fileId: string): Promise<StoredFile> => findOutput(id, outputs(), fileId);

  return {
    listOutputs: (request) => listOutputs(id, outputs(), request),
    findOutput: async (fileId) => describeOutput(id, await find(fileId)),
    readOutput: async (fileId) => new Response((await find(fileId)).open()),
    removeOutput(fileId) {
      refuseUnlessIdle(log.state, "delete an output");
      return driver.betweenSteps(() => {
        refuseUnlessIdle(log.state, "delete an output");
        return checkpoints.upload(async (layers) =>
          workspace.put(layers, [{ path: (await find(fileId)).path, remove: true }]),
        );
      });
    },
  };
}
