// Puts the files of the environment's build under a session's own, before its first model call or sandbox. They are the build's
// stored objects, shared as a fork shares its parent's.

import { isNotFound, isRefusal, messageOf, nullIfMissing, StepFailed } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Log } from "../../core/log/log.ts";
import { lineage } from "../../core/log/read.ts";
import { local, type LogRecord } from "../../core/log/records.ts";
import type { SessionState } from "../../core/log/state.ts";
import { type Layer, type LayerChange, layersAfter } from "../../core/ports/workspace.ts";
import type { FeatureStep, SessionFeature } from "../../runtime/parts.ts";
import { untilAborted } from "../../util/deadline.ts";
import { cloneRefusal } from "../repositories/access.ts";
import { startBuild } from "./builder.ts";
import { newestBuild } from "./rows.ts";
import { isPrepared, versionOf } from "./version.ts";

/** The mount whose version is the id of the build that the files lie on, or `NO_BASE`. */
const BASE = "base";
const NO_BASE = "none";

const PREPARED_RECORDS = {
  /** The session may have this build's files. With null, that build has gone meanwhile. */
  "build.chosen": local<{ build: string | null; isReady: boolean }>(),
  "build.failed": local<{ message: string }>({ problem: ({ message }) => message }),
};
type PreparedRecords = typeof PREPARED_RECORDS;

declare module "../../core/log/records.ts" {
  interface Records extends PreparedRecords {}
}

declare module "../../core/log/state.ts" {
  interface SessionState {
    /** The build whose files it is about to take. */
    chosenBuild?: string | null;
  }
}

export const prepared: SessionFeature = {
  records: PREPARED_RECORDS,
  fold(_, { record }) {
    if (record.type === "build.chosen") return { chosenBuild: record.build };
    return record.type === "workspace.mounted" && record.key === BASE ? { chosenBuild: null } : {};
  },
  beforeSandbox: (state) => (needsBase(state) ? { type: "detour", run: obtainBase } : null),
  committing({ outbox }, before, entries) {
    const build = before?.workspace.mounts[BASE] ?? NO_BASE;
    const metDamage = entries.some(({ record }) => record.type === "workspace.reverted");
    if (metDamage && build !== NO_BASE) outbox.enqueue("damage", build);
  },
  deliveries: {
    // The damage may be in the base, which each later session would be given too.
    damage: {
      async deliver({ platform }, build) {
        await platform.builder(build).verify().catch(nullIfMissing);
      },
    },
  },
};

/** A turn and a request for the sandbox may both be at it, so each result is logged only if it is still news. */
async function obtainBase(step: FeatureStep): Promise<void> {
  const { log, signal } = step;
  const { chosenBuild } = log.state;
  try {
    if (hasOwnFiles(log)) log.append([mounted(NO_BASE)]);
    else if (chosenBuild) await takeBuild(step, chosenBuild);
    else await chooseBuild(step);
  } catch (error) {
    if (signal.aborted) return;
    if (chosenBuild && isNotFound(error)) return choose(log, chosenBuild, { build: null, isReady: false });
    if (error instanceof StepFailed) throw error;
    const retryable = !isRefusal(error) || isNotFound(error);
    throw new StepFailed(`The environment could not be prepared: ${messageOf(error)}`, { retryable, cause: error });
  }
}

function choose(
  log: Log,
  before: SessionState["chosenBuild"],
  choice: { build: string | null; isReady: boolean },
): void {
  if (needsBase(log.state) && log.state.chosenBuild === before) log.append([{ type: "build.chosen", ...choice }]);
}

function needsBase({ config, workspace, deleted }: SessionState): boolean {
  return isPrepared(config.environment) && !(BASE in workspace.mounts) && !deleted;
}

function mounted(version: string): LogRecord {
  return { type: "workspace.mounted", key: BASE, version };
}

/** Work that was done without the base, as by a fork's parent, would be mixed with files that it never saw. */
function hasOwnFiles(log: Log): boolean {
  const types = ["checkpoint.saved", "workspace.reverted"] as const;
  return lineage(log, { from: 1, to: log.state.seq, types }).some(
    ({ record }) => record.type !== "checkpoint.saved" || record.source === "sandbox",
  );
}

async function chooseBuild(step: FeatureStep): Promise<void> {
  const { log, platform, thread } = step;
  const { environment, promptTier } = log.state.config;
  const { chosenBuild } = log.state;
  // The files and the output of a build both show its repositories.
  for (const repository of environment.settings.repositories ?? []) {
    const refusal = await cloneRefusal(step, repository.url);
    if (refusal && step.isForRequest) throw new StepFailed(refusal.message, { retryable: false });
    if (refusal) return void log.append([refusal], thread);
  }
  const of = { environment_id: environment.id, version: versionOf(environment, promptTier) };
  // A build that has just gone may still be listed, and only starting it shows that.
  const good = chosenBuild === null ? undefined : await newestBuild(platform.store, of, ["ready"]);
  const onTier = { ...environment, settings: { ...environment.settings, tier: promptTier } };
  const { id, status } = good ?? (await startBuild(platform.builder, onTier, { anew: false }));
  choose(log, chosenBuild, { build: id, isReady: status === "ready" });
}

async function takeBuild(step: FeatureStep, id: string): Promise<void> {
  const { log, platform, checkpoints, workspace, signal } = step;
  const outcome = await untilAborted(signal, () => platform.builder(id).awaitOutcome());
  if (!outcome || !needsBase(log.state)) return;
  if (outcome.error !== null) {
    const message = `The environment's build failed, so this session has none of its files. ${outcome.error}`;
    // The next turn finds the same outcome, and tells its client and its model.
    if (step.isForRequest) throw new StepFailed(message, { retryable: false });
    return void log.append([mounted(NO_BASE), { type: "build.failed", message }]);
  }
  const changes = await checkpointsOf(step, id, outcome.seq);
  await checkpoints.inTurn(async () => {
    if (!needsBase(log.state)) return;
    const { layers } = log.state.workspace;
    const base = changes.reduce<Layer[]>(layersAfter, []);
    // What was uploaded meanwhile goes on top.
    if (base.length > 0 && layers.length > 0) changes.push(await workspace.copyOnto(base, layers));
    const saved = changes.map((change): LogRecord => {
      return { type: "checkpoint.saved", id: newId("ckpt"), source: "upload", ...change };
    });
    const { snapshot } = outcome;
    log.append([
      mounted(id),
      ...saved,
      ...(snapshot ? [{ type: "snapshot.saved", kind: "base", snapshot } as const] : []),
    ]);
  });
}

/** All of them, since a later layer may use the content of an earlier one, and a fork pins only what the log names. */
async function checkpointsOf({ platform }: FeatureStep, id: string, to: number): Promise<LayerChange[]> {
  const changes: LayerChange[] = [];
  for (let from = 1; ;) {
    const { entries, isLast } = await platform.peer(id).shareWithFork(platform.id, { from, to });
    for (const { record, seq } of entries) {
      if (record.type === "checkpoint.saved") changes.push({ keep: record.keep, layer: record.layer });
      from = seq + 1;
    }
    if (isLast) return changes;
  }
}
