// An environment's setup runs again in each sandbox. What it does to the agent's work is undone in the same commit.

import { newId } from "../../protocol/ids.ts";
import { lineage } from "../log/lineage.ts";
import type { Log } from "../log/log.ts";
import type { LogRecord } from "../log/records.ts";
import { ObjectDamaged } from "../ports/faults.ts";
import type { Runner } from "../ports/sandbox.ts";
import type { Layer, LayerChange, SetupHistory } from "../ports/workspace.ts";
import type { LoopPorts } from "./ports.ts";

/** With this history, every file counts as the agent's. */
const UNKNOWN: SetupHistory = { first: [], before: [], after: [] };

/** Null before the first setup. A session of release 0.1.0, or a fork to another environment, may have work and none. */
function historyOf(log: Log): SetupHistory | null {
  const { workspace, seq } = log.state;
  if (workspace.setups) return workspace.setups;
  for (const { record } of lineage(log, { from: 1, to: seq, types: ["call.finished"] })) {
    if (record.type === "call.finished" && record.by === "sandbox") return UNKNOWN;
  }
  return null;
}

/** The records that must follow a checkpoint which a setup took to `after`. */
export async function keepEdits(
  { log, workspace }: LoopPorts,
  runner: Runner,
  after: Layer[],
  isFinished: boolean,
): Promise<{ records: LogRecord[]; change: LayerChange | null }> {
  const files = { before: log.state.workspace.layers, after };
  const history = historyOf(log);
  let change: LayerChange | null = null;
  if (history && files.before !== after) {
    const inUse = await runner.pathsInUse();
    change = await workspace.keepEdits(files, history, inUse).catch((error: unknown) => {
      if (error instanceof ObjectDamaged) return workspace.keepEdits(files, UNKNOWN, inUse);
      throw error;
    });
  }
  const records: LogRecord[] = [];
  if (isFinished) records.push({ type: "workspace.set_up", setups: { first: history?.first ?? after, ...files } });
  if (change) records.push({ type: "checkpoint.saved", id: newId("ckpt"), source: "upload", ...change });
  return { records, change };
}
