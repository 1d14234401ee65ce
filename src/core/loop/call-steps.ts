import { LIMITS } from "../../limits.ts";
import { ImageBlock, type ResultBlock } from "../../protocol/content.ts";
import { parsePlace, SLOT } from "../log/places.ts";
import { callsIn, type LogRecord } from "../log/records.ts";
import { type OpenCall, threadOf } from "../log/state.ts";
import { messageOf, SandboxLost, StepFailed } from "../ports/faults.ts";
import type { CallContent, CallProgress, CallResult, Runner, SandboxCall } from "../ports/sandbox.ts";
import { closedByBelay, replacedNotice, unsavedNotice } from "./notices.ts";
import type { StepContext } from "./ports.ts";
import { liveRunner, saveChanges } from "./sandbox-steps.ts";

interface Finished {
  call: OpenCall;
  result: CallResult;
}

/** The runner starts a call only once, so starting, waiting and reattaching after a kill are all this one step. */
export async function runCalls(step: StepContext, calls: OpenCall[]): Promise<void> {
  const { log, clock, thread, signal } = step;
  const runner = liveRunner(step);
  const { generation } = log.state.sandbox;
  const unstarted = calls.filter((call) => !call.run);
  log.append(
    unstarted.map((call) => ({ type: "call.started", call: call.id, generation })),
    thread,
  );
  await log.sync();
  signal.throwIfAborted();

  const polledAt = clock.now();
  const polls = await Promise.all(
    calls.map(async (call) => {
      const options = { offset: call.run?.outputOffset ?? 0, waitMs: LIMITS.callPollMs, signal };
      return { call, ...(await runner.run(sandboxCall(step, call), options)) };
    }),
  );
  log.append(
    polls.flatMap((poll) => liveOutput(poll.call, poll)),
    thread,
  );

  const finished = polls.flatMap(({ call, result }) => (result ? [{ call, result }] : []));
  if (finished.length > 0) await commitResults(step, runner, finished);
  // An honest runner never answers this soon without a result. A tampered one must not make the loop spin.
  else if (clock.now() - polledAt < LIMITS.liveOutputBatchMs / 2) await clock.sleep(LIMITS.liveOutputBatchMs);
}

/** Closes the call whatever fails, because the turn is ending. */
export async function cancelCall(step: StepContext, call: OpenCall): Promise<void> {
  const runner = liveRunner(step);
  await step.log.sync();
  const result = await runner.cancel(call.id).catch((error: unknown) => {
    throw new SandboxLost(`A call could not be stopped, so its sandbox was ended: ${messageOf(error)}`);
  });
  try {
    await commitResults(step, runner, [{ call, result }]);
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    step.log.append([closedByBelay(call, unsavedNotice(error.message))], step.thread);
  }
}

/** Results commit in one transaction with the files behind them, so nobody sees one without the other. */
async function commitResults(step: StepContext, runner: Runner, finished: Finished[]): Promise<void> {
  const { log, thread } = step;
  const mayHaveWritten = finished.some(({ call, result }) => call.kind === "sandbox_write" || result.background);
  const checkpoint = mayHaveWritten ? await saveChanges(step, runner) : [];

  const tiers = { described: log.state.config.promptTier, actual: log.state.sandbox.tier };
  const { sandboxReplaced } = threadOf(log.state, thread);
  const results = finished.map(({ call, result }, index): LogRecord => {
    const content = result.content.map(resultBlock);
    if (sandboxReplaced && index === 0) content.push({ type: "text", text: `\n${replacedNotice(call, tiers)}` });
    return { type: "call.finished", call: call.id, by: "sandbox", content, isError: result.isError };
  });
  log.append([...checkpoint, ...results], thread);
}

function sandboxCall({ log, thread }: StepContext, { id }: OpenCall): SandboxCall {
  const at = parsePlace(id);
  const reply = at && log.get(at.seq)?.record;
  const call = at && reply?.type === "model.finished" ? callsIn(reply)[at.slot - SLOT.firstCall] : undefined;
  if (!call) throw new Error(`The log has no call ${id}.`);
  return { id, thread, tool: call.name, input: call.input };
}

/** A call that ends in its first poll stores its output once, in the result. */
function liveOutput(call: OpenCall, { output, offset, result }: CallProgress): LogRecord[] {
  if (!output || (result && !call.run?.outputOffset)) return [];
  // Each run of the call may use the allowance once.
  if (call.liveOutputBytes > LIMITS.liveOutputBytes * (call.losses + 1)) return [];
  return [{ type: "call.output", call: call.id, text: output, offset }];
}

function resultBlock(content: CallContent): ResultBlock {
  if (content.type === "text") return content;
  const source = { type: "base64", media_type: content.mediaType, data: content.data };
  const image = ImageBlock.safeParse({ type: "image", source });
  return image.data ?? { type: "text", text: "The sandbox returned an image that is not valid." };
}
