// What Belay's own routes ask of a session's object. They name points in its history by the ids of its events.

import { refuseUnlessIdle } from "../../core/commands/manage-session.ts";
import { newestOutput } from "../../core/commands/read-output.ts";
import { stopJob, stopSession } from "../../core/commands/stop.ts";
import { formerAgent, rewind } from "../../core/commands/time-travel.ts";
import type { SessionSpec } from "../../core/config.ts";
import { RequestError } from "../../core/errors.ts";
import { placeOfEvent } from "../../core/ids.ts";
import type { Log } from "../../core/log/log.ts";
import { workspaceAt } from "../../core/log/read.ts";
import { authorOf } from "../../core/log/records.ts";
import { awaitingApproval, type SessionState } from "../../core/log/state.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import type { Env } from "../../env.ts";
import { importSession, type PlanImport } from "../../features/export/index.ts";
import type { Parse } from "../../features/export/members.ts";
import { exportSession } from "../../features/export/write.ts";
import type { Caller } from "../../features/keys/caller.ts";
import { traceResponse } from "../../features/trace/read.ts";
import type { TraceQuery } from "../../features/trace/schemas.ts";
import { LIMITS } from "../../limits.ts";
import { isRepeat, onceFor, openSession } from "../../runtime/methods.ts";
import { type ClientOf, needing, repeatable, sessionClient, unrepeatable } from "../../runtime/rpc.ts";
import type {
  ChangesQuery,
  CheckpointQuery,
  DiffQuery,
  FileQuery,
  UploadTarget,
} from "../../sandbox/workspace/schemas.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import { withinUploadTime } from "../../util/upload-time.ts";
import { ExportedSetup, type ImportChoices, planImport } from "../anthropic/catalog/plan-import.ts";
import { pointAfter } from "../anthropic/events/cursors.ts";
import { viewNow } from "../anthropic/session.ts";
import { decodeAgent } from "../anthropic/translate/agent.ts";
import { encodePlan } from "../anthropic/translate/plan.ts";
import { checkJsonShape, parseOrRefuse } from "../http/validation.ts";
import { onceListed } from "../planning/changes.ts";
import { listChanges, listCheckpoints } from "./checkpoint-lists.ts";
import type { CommandOutput } from "./schemas.ts";

/** The files just after an event, or with none as they are now. */
function layersAt(log: Log, eventId: string | undefined, field: string): Layer[] {
  return (eventId === undefined ? log.state.workspace : workspaceAt(log, pointAfter(log, eventId, field).seq)).layers;
}

export const BELAY_METHODS = {
  ...needing("checkpoints", "Reading a session's files", {
    readFile: repeatable(({ log, workspace }, query: FileQuery) =>
      workspace.read(layersAt(log, query.at, "at"), query),
    ),

    listCheckpoints: repeatable(({ log }, query: CheckpointQuery) => listCheckpoints(log, query)),

    diff: repeatable(({ log, workspace }, { from, to, ...query }: DiffQuery) =>
      workspace.diff(from === undefined ? [] : layersAt(log, from, "from"), layersAt(log, to, "to"), query),
    ),

    listChanges: repeatable((session, query: ChangesQuery) => listChanges(session, query)),
  }),

  ...needing("sandbox", "Reading a running command's output", {
    readCommandOutput: repeatable(async (session, toolUseId: string): Promise<CommandOutput> => {
      const output = await newestOutput(session, placeOfEvent(session.log.state.config.id, toolUseId) ?? "");
      return { text: output?.text ?? null, is_cut: output?.isCut ?? false };
    }),
  }),

  ...needing("checkpoints", "An upload", {
    upload: unrepeatable(
      ({ log, driver, checkpoints, workspace }, target: UploadTarget, body: ReadableStream<Uint8Array>) => {
        refuseUpload(log.state);
        // A message that arrives during the upload starts a turn, whose first step waits for the files.
        return driver.betweenSteps(() => {
          refuseUpload(log.state);
          return checkpoints.upload(async (layers) => {
            const change = await withinUploadTime(body, (timed) => workspace.upload(layers, target, timed));
            if (log.state.deleted) throw new RequestError("not_found", "The session was deleted during the upload.");
            return change;
          });
        });
      },
    ),
  }),

  /** OTLP JSON, as a stream. */
  readTrace: repeatable(({ log }, query: TraceQuery) => traceResponse(log, query)),

  ...needing("checkpoints", "A rewind", {
    rewind: repeatable(async (session, eventId: string, request: RequestIdentity) => {
      const { log, clock, driver, outbox } = session;
      const to = pointAfter(log, eventId, "to");
      // Checked now, so that a busy session refuses at once, and again after the wait.
      if (!isRepeat(session, request)) refuseUnlessIdle(log.state, "rewind it");
      await driver.betweenSteps(async () => onceFor(session, request, () => rewind(log, to, clock.now())));
      await outbox.flush("sandbox");
      return viewNow(session);
    }),
  }),

  stop: repeatable((session, request: RequestIdentity) => {
    const { log, clock } = session;
    // All stops look alike, and a second one is better than one that was taken for a retry and dropped.
    onceFor(session, { ...request, retries: 0 }, () => stopSession(log, authorOf(request.actor), clock.now()));
    return onceListed(session, viewNow(session));
  }),

  stopJob: repeatable((session, id: string, request: RequestIdentity) => {
    onceFor(session, request, () => stopJob(session.log, id));
    return viewNow(session);
  }),

  ...needing("checkpoints", "A fork or an export", {
    /** What a fork at that event is created with. */
    planFork: repeatable(({ log }, eventId: string): SessionSpec => {
      const { id, agent, environment, resources, vaultIds, title, metadata, settings, budgetUsd } = log.state.config;
      const origin = { ...pointAfter(log, eventId, "at"), sessionId: id };
      return { agent, environment, resources, vaultIds, title, metadata, settings, budgetUsd, origin };
    }),

    exportSession: repeatable((session) => {
      const { origin: _, ...setup } = encodePlan(session.log.state.config);
      return new Response(exportSession(session, setup));
    }),
  }),

  createFork: {
    ...repeatable(async (session, spec: SessionSpec) => {
      await openSession(session, spec, [], {});
      return onceListed(session, viewNow(session));
    }),
    creates: true as const,
  },

  importSession: {
    ...unrepeatable(async (session, caller: Caller, choices: ImportChoices, body: ReadableStream<Uint8Array>) => {
      const { platform, sandbox } = session;
      const plan: PlanImport = async (exported) => {
        const setup = parseOrRefuse(ExportedSetup, exported);
        const spec = await planImport({ store: platform.store, caller, tier: sandbox.tiers[0] }, setup, choices);
        return { spec, agent: formerAgent(decodeAgent(setup.agent)) };
      };
      await withinUploadTime(body, (tar) => importSession(session, tar, parseExported, plan));
      return onceListed(session, viewNow(session));
    }),
    creates: true as const,
  },
};

/** A record wraps a call's arguments in a few more levels, and may hold them twice. */
const parseExported: Parse = (schema, text) => {
  checkJsonShape(text, { levels: 2 * LIMITS.jsonDepthLevels, values: LIMITS.importValues });
  return parseOrRefuse(schema, JSON.parse(text));
};

export function belaySession(env: Env, id: string): ClientOf<typeof BELAY_METHODS> {
  return sessionClient(env, id, BELAY_METHODS);
}

function refuseUpload(state: SessionState): void {
  refuseUnlessIdle(state, "upload");
  if (state.threads.flatMap(awaitingApproval).length === 0) return;
  throw new RequestError(
    "conflict",
    "A call is waiting for approval, so the files that it would use cannot change. Answer it first.",
  );
}
