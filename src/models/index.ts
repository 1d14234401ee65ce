import type { ModelFailure, ModelPort } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import { runAttempt, type ModelEnv } from "./attempt.ts";
import { demoReply, previewOf } from "./demo/index.ts";
import { toFailure } from "./failure.ts";
import type { Fault } from "./fault.ts";
import { DEMO_MODEL } from "./names.ts";
import { ReplyBuilder } from "./reply.ts";
import { RequestFiles } from "./request-files.ts";
import { modelTerms } from "./terms.ts";
import { CANCELLED, Watch, type Timeouts } from "./watch.ts";

export interface ModelOptions extends Partial<Timeouts> {
  fetch?: typeof fetch;
}

/** The request was refused, or reached no model API at all. A refusal may also come as the first event of a stream. */
function wasTurnedAway(fault: Fault, { kind }: ModelFailure): boolean {
  if (fault.type === "provider") return fault.headers !== undefined || kind !== "request_failed";
  return fault.type === "unreachable" || fault.type === "misdirected";
}

/** Every model, by name. A wrong setting fails the calls that need it, never this function. */
export function createModels(env: ModelEnv, options: ModelOptions = {}): ModelPort {
  const { stallMs = LIMITS.modelStallMs, callMs = LIMITS.modelCallMs, fetch: transport = fetch } = options;
  return {
    terms: (model) => modelTerms(env, model),
    async call(request, caller) {
      if (request.model === DEMO_MODEL) {
        const scripted = demoReply(request);
        for (const piece of previewOf(scripted)) if (!caller.signal.aborted) caller.onText(piece);
        return caller.signal.aborted ? toFailure(CANCELLED, request.model, env, Date.now()) : scripted;
      }
      const watch = new Watch(caller.signal, { stallMs, callMs });
      const reply = new ReplyBuilder((text) => caller.onText(text));
      const files = new RequestFiles(request, caller.files);
      const outcome = await runAttempt(request, { env, transport, files, watch, reply });
      if (outcome.type === "reply") return outcome;
      const failure = toFailure(outcome, request.model, env, Date.now());
      const mayHaveRun = reply.hasBegun || (watch.began && !wasTurnedAway(outcome, failure));
      return {
        ...failure,
        ...(reply.usage && { usage: reply.usage }),
        ...(mayHaveRun && !reply.isBilled && { mayHaveCost: true }),
      };
    },
  };
}
