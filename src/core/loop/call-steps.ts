import { LIMITS } from "../../limits.ts";
import { ImageBlock, type ResultBlock } from "../../protocol/content.ts";
import { loggedCalls } from "../log/logged-calls.ts";
import type { LogRecord } from "../log/records.ts";
import { type OpenCall, threadOf } from "../log/state.ts";
import { targetOf } from "../policy/grants.ts";
import { messageOf, SandboxLost, StepFailed } from "../ports/faults.ts";
import type { CallContent, CallProgress, CallResult } from "../ports/sandbox.ts";
import { saveFailed } from "./checkpoints.ts";
import { closedByBelay, grantedNotice, replacedNotice, unsavedNotice } from "./notices.ts";
import { liveRunner } from "./runner.ts";
import type { StepContext } from "./steps.ts";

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

  const callOf = loggedCalls(log);
  const variables = step.secrets.placeholders(generation);
  const polledAt = clock.now();
  const polls = await Promise.all(
    calls.map(async (call) => {
      const options = { offset: call.run?.outputOffset ?? 0, waitMs: LIMITS.callPollMs, signal };
      const { name: tool, input } = callOf(call.id);
      return { call, ...(await runner.run({ id: call.id, thread, tool, input, variables }, options)) };
    }),
  );
  log.append(
    polls.flatMap((poll) => liveOutput(poll.call, withoutSecrets(step, poll))),
    thread,
  );

  const finished = polls.flatMap(({ call, result }) => (result ? [{ call, result }] : []));
  if (finished.length > 0) return commitResults(step, finished);
  if (log.state.crashes.count > 0) log.append([{ type: "session.steady" }]);
  // An honest runner never answers this soon without a result. A tampered one must not make the loop spin.
  if (clock.now() - polledAt < LIMITS.liveOutputBatchMs / 2) await clock.sleep(LIMITS.liveOutputBatchMs);
}

/** Closes the call whatever fails, because the turn is ending. */
export async function cancelCall(step: StepContext, call: OpenCall): Promise<void> {
  const runner = liveRunner(step);
  await step.log.sync();
  const result = await runner.cancel(call.id).catch((error: unknown) => {
    throw new SandboxLost(`A call could not be stopped, so its sandbox was ended: ${messageOf(error)}`);
  });
  try {
    await commitResults(step, [{ call, result }]);
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    step.log.append([saveFailed(error), closedByBelay(call, unsavedNotice(error.message))], step.thread);
  }
}

/** Results commit in one transaction with the files behind them, so nobody sees one without the other. */
async function commitResults(step: StepContext, finished: Finished[]): Promise<void> {
  const { log, checkpoints, thread } = step;
  const commit = (): void => void log.append(resultRecords(step, finished), thread);
  const background = finished.some(({ result }) => result.background);
  const { backgroundScannedAt, unsaved } = log.state.sandbox;
  // Even a read may have shown files that no checkpoint holds.
  const drifted = background || backgroundScannedAt !== null || unsaved !== null;
  if (drifted || finished.some(({ call }) => call.kind === "sandbox_write"))
    await checkpoints.take({ background, commit });
  else commit();
}

function resultRecords({ log, thread }: StepContext, finished: Finished[]): LogRecord[] {
  const tiers = { described: log.state.config.promptTier, actual: log.state.sandbox.tier };
  const { replacement } = threadOf(log.state, thread);
  return finished.map(({ call, result }, index) => {
    const content = result.content.map(resultBlock);
    if (replacement && index === 0)
      content.push({ type: "text", text: `\n${replacedNotice(call, replacement, tiers)}` });
    return { type: "call.finished", call: call.id, by: "sandbox", content, isError: result.isError };
  });
}

export function grantRequest({ log, thread }: StepContext, call: OpenCall): void {
  const target = targetOf(loggedCalls(log)(call.id).input);
  if (!target) throw new Error(`The call ${call.id} names no request.`);
  const result = { ...closedByBelay(call, grantedNotice(target)), isError: false };
  log.append([{ type: "request.granted", call: call.id, ...target }, result], thread);
}

/** A last word that could still become a secret is left with the runner, for the next poll. */
function withoutSecrets({ secrets }: StepContext, progress: CallProgress): CallProgress {
  if (progress.result) return progress;
  const output = secrets.redactor.redactStart(progress.output);
  return { output, offset: progress.offset - progress.output.length + output.length };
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
