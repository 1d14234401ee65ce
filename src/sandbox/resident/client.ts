import { z } from "zod";
import type { Runner } from "../../core/ports/sandbox.ts";
import { LIMITS } from "../../limits.ts";
import { CallResultAnswer, jobsAnswer, PathsAnswer, progressAnswer } from "./answers.ts";
import type { RunnerChannel } from "./channel.ts";
import { fetchPack } from "./fetch-pack.ts";
import { sendPack } from "./send-pack.ts";
import { type PackFiles, Transfer } from "./transfer.ts";

/** The runner at the other end of `channel`. Code in the sandbox can tamper with it, so nothing it says is trusted. */
export function createRunnerClient(channel: RunnerChannel, files: PackFiles): Runner {
  return {
    run(call, { offset, waitMs, signal }) {
      const input = { call, offset, waitMs };
      return channel.ask({ operation: "run", input, expected: progressAnswer(offset), waitMs, signal });
    },
    cancel: (callId) => channel.ask({ operation: "cancel", input: { callId }, expected: CallResultAnswer }),
    jobs: (ids, { waitMs, signal }) =>
      channel.ask({ operation: "jobs", input: { ids, waitMs }, expected: jobsAnswer(ids), waitMs, signal }),
    pack: (step) => fetchPack(new Transfer(channel, files), step),
    restore: (step, pack) => sendPack(new Transfer(channel, files), step, pack),
    pathsInUse: () => channel.ask({ operation: "pathsInUse", input: null, expected: PathsAnswer }),
    async shutDown() {
      await channel.ask({ operation: "shutDown", input: null, expected: z.null(), waitMs: LIMITS.shutDownMs });
    },
  };
}
