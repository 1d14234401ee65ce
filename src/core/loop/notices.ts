// What Belay itself tells the model, in place of a call's result or beside it.

import { LIMITS } from "../../limits.ts";
import type { Tier } from "../../protocol/sandbox.ts";
import type { RecordOf } from "../log/records.ts";
import type { OpenCall, ThreadState } from "../log/state.ts";

type Halt = NonNullable<ThreadState["halt"]>;

const HALT_CAUSES: Record<Halt, string> = {
  interrupt: "the user interrupted the turn",
  failure: "the turn ended with an error",
  refusal: "the reply was refused",
};

const ROLLED_BACK = "Its changes to files were rolled back.";

export function closedByBelay(call: OpenCall, text: string): RecordOf<"call.finished"> {
  return { type: "call.finished", call: call.id, by: "belay", content: [{ type: "text", text }], isError: true };
}

export function haltedNotice(call: OpenCall, halt: Halt): string {
  const cause = HALT_CAUSES[halt];
  if (call.kind === "client") return `Interrupted: ${cause} before this call's result arrived.`;
  if (call.losses > 0) return `Interrupted: ${cause}, and the sandbox died while this call ran. ${ROLLED_BACK}`;
  return `Interrupted: ${cause} before this call ran.`;
}

export function keepsDyingNotice(): string {
  return (
    `Outcome unknown: the sandbox died each of the ${LIMITS.callReruns + 1} times that this call ran. ${ROLLED_BACK} ` +
    "The call itself may be the cause, for example by using too much memory, so try a lighter way."
  );
}

export function unsavedNotice(cause: string): string {
  return (
    `This call ran, but the workspace could not be saved afterwards, so its result is withheld: ${cause} ` +
    "The changes are still in the sandbox, and are saved with the next call that succeeds."
  );
}

export function replacedNotice(call: OpenCall, tiers: { described: Tier; actual: Tier | null }): string {
  return [
    "[The sandbox was replaced by a new one.",
    "/workspace, /mnt, the shell's directory and its exported variables are as they were after the last result.",
    "Running processes and all other files are gone.",
    call.losses > 0 && "The old one died during this call, so the call was run again from that state.",
    tiers.actual !== tiers.described && `It is of another kind (${tiers.actual}), and may have other programs.`,
  ]
    .filter(Boolean)
    .join(" ")
    .concat("]");
}
