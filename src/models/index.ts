import type { ModelPort } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import { runAttempt, type ModelEnv } from "./attempt.ts";
import { demoReply, previewOf } from "./demo/index.ts";
import { toFailure } from "./failure.ts";
import type { Fault } from "./fault.ts";
import { DEMO_MODEL } from "./names.ts";
import { ReplyBuilder } from "./reply.ts";
import { modelTerms } from "./terms.ts";
import { CANCELLED, Watch, type Timeouts } from "./watch.ts";

export interface ModelOptions extends Partial<Timeouts> {
  fetch?: typeof fetch;
}

/** No model ran: the request got an error for its answer, or reached no model API at all. */
function wasTurnedAway(fault: Fault): boolean {
  return fault.type === "provider"
    ? fault.headers !== undefined
    : fault.type === "unreachable" || fault.type === "misdirected";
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
      const outcome = await runAttempt(request, { env, transport, watch, reply });
      if (outcome.type === "reply") return outcome;
      return {
        ...toFailure(outcome, request.model, env, Date.now()),
        ...(reply.usage && { usage: reply.usage }),
        ...(watch.began && !wasTurnedAway(outcome) && { mayHaveCost: true }),
      };
    },
  };
}
