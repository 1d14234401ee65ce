import type { Entry } from "./records.ts";
import type { SandboxState, SessionState } from "./state.ts";

type Workspace = SessionState["workspace"];

export const NO_SANDBOX: SandboxState = {
  generation: 0,
  phase: "off",
  tier: null,
  base: { checkpoint: null, layers: 0 },
  used: false,
  idleSince: 0,
  failedStops: 0,
};

export function foldWorkspace(workspace: Workspace, { record }: Entry): Workspace {
  if (record.type !== "checkpoint.saved") return workspace;
  return { checkpoint: record.id, layers: [...workspace.layers.slice(0, record.keep), record.layer] };
}

/** `workspace` is the one after this entry. */
export function foldSandbox(sandbox: SandboxState, { record, at }: Entry, workspace: Workspace): SandboxState {
  const head = { checkpoint: workspace.checkpoint, layers: workspace.layers.length };
  switch (record.type) {
    case "sandbox.starting":
      return { ...NO_SANDBOX, generation: record.generation, phase: "starting" };
    case "sandbox.started":
      return { ...sandbox, phase: "running", tier: record.tier };
    case "sandbox.restored":
      return { ...sandbox, base: head };
    case "checkpoint.saved":
      if (record.source === "sandbox") return { ...sandbox, base: head, failedStops: 0 };
      return { ...sandbox, base: { ...sandbox.base, layers: Math.min(sandbox.base.layers, record.keep) } };
    case "sandbox.stopping":
      return { ...sandbox, phase: "stopping" };
    case "sandbox.kept":
      return { ...sandbox, phase: "running", idleSince: at, failedStops: sandbox.failedStops + 1 };
    case "sandbox.stopped":
      return { ...NO_SANDBOX, generation: sandbox.generation };
    case "call.started":
      return { ...sandbox, used: true };
    case "turn.idle":
    case "step.failed":
      return { ...sandbox, idleSince: at };
    default:
      return sandbox;
  }
}
