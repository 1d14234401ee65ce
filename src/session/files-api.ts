import { refuseUnlessIdle } from "../core/commands/manage-session.ts";
import { pointAfter } from "../core/events/cursors.ts";
import { listCheckpoints } from "../core/events/list-checkpoints.ts";
import { workspaceAt } from "../core/log/lineage.ts";
import { isLive, type SessionState } from "../core/log/state.ts";
import { awaitingApproval } from "../core/policy/approvals.ts";
import { SandboxLost } from "../core/ports/faults.ts";
import type { SessionApi } from "../core/ports/session.ts";
import type { Layer } from "../core/ports/workspace.ts";
import { ApiError } from "../protocol/errors.ts";
import { withinUploadTime } from "../util/upload-time.ts";
import type { SessionParts } from "./parts.ts";

type FilesApi = Pick<SessionApi, "readFile" | "listCheckpoints" | "diff" | "upload" | "checkpoint">;

export function filesApi({ log, driver, checkpoints, workspace }: SessionParts): FilesApi {
  /** The files just after an event, or with none as they are now. */
  const layersAt = (eventId: string | undefined, field: string): Layer[] =>
    (eventId === undefined ? log.state.workspace : workspaceAt(log, pointAfter(log, eventId, field).seq)).layers;

  return {
    readFile: (query) => workspace.read(layersAt(query.at, "at"), query),

    listCheckpoints: async (query) => listCheckpoints(log, query),

    diff: ({ from, to, ...query }) =>
      workspace.diff(from === undefined ? [] : layersAt(from, "from"), layersAt(to, "to"), query),

    upload(target, body) {
      refuseUpload(log.state);
      // A message that arrives during the upload starts a turn, whose first step waits for the files.
      return driver.betweenSteps(() => {
        refuseUpload(log.state);
        return checkpoints.upload(async (layers) => {
          const change = await withinUploadTime(body, (timed) => workspace.upload(layers, target, timed));
          if (log.state.deleted) throw new ApiError(404, "The session was deleted during the upload.");
          return change;
        });
      });
    },

    async checkpoint(generation) {
      const ended = new ApiError(409, "This sandbox has ended, or has been replaced.");
      if (!isLive(log.state, generation)) throw ended;
      await checkpoints.take().catch((error: unknown) => {
        throw error instanceof SandboxLost ? ended : error;
      });
      await log.sync();
    },
  };
}

function refuseUpload(state: SessionState): void {
  refuseUnlessIdle(state, "upload");
  if (state.threads.flatMap(awaitingApproval).length === 0) return;
  throw new ApiError(
    409,
    "A call is waiting for approval, so the files that it would use cannot change. Answer it first.",
  );
}
