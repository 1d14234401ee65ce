import type {
  ModelCallOptions,
  ModelFailure,
  ModelPort,
  ModelReply,
  ModelRequest,
  ModelTerms,
} from "../core/ports/model.ts";
import { withoutAliases } from "./aliases.ts";
import { type ModelEnv, runAttempt } from "./attempt.ts";
import { replayAskedFor } from "./chat-reasoning.ts";
import { demoReply, previewOf } from "./demo.ts";
import { toFailure } from "./failure.ts";
import type { Fault } from "./fault.ts";
import { AttemptMonitor, CANCELLED, DEFAULT_TIMEOUTS, type Timeouts, timeoutsOf } from "./monitor.ts";
import { DEMO_MODEL, type ModelName, parseModelName } from "./names.ts";
import { asksForBridges } from "./prompt.ts";
import type { Quirks } from "./provider.ts";
import { ReplyBuilder } from "./reply.ts";
import { RequestFiles } from "./request-files.ts";
import { askOllama, OLLAMA, windowShown } from "./server-window.ts";
import { readEndpoint, unlessInvalid } from "./settings.ts";
import { modelTerms } from "./terms.ts";

export interface ModelOptions extends Partial<Timeouts> {
  fetch?: typeof fetch;
}

/** The request was refused, or reached no model API at all. A refusal may also come as the first event of a stream. */
function wasRejected(fault: Fault, { kind }: ModelFailure): boolean {
  if (fault.type === "provider") return fault.headers !== undefined || kind !== "request_failed";
  return fault.type === "unreachable" || fault.type === "misdirected";
}

interface AttemptResult {
  outcome: ModelReply | Fault;
  monitor: AttemptMonitor;
  reply: ReplyBuilder;
}

const NO_QUIRKS: Quirks = { replay: "as_received", bridges: false };

/** The quirks to retry with, if the request was rejected for one that it did not allow for. */
function quirksAfter({ outcome, reply }: AttemptResult, used: Quirks): Quirks | undefined {
  if (outcome.type === "reply" || reply.hasBegun) return undefined;
  const replay = replayAskedFor(outcome) ?? used.replay;
  const bridges = used.bridges || asksForBridges(outcome);
  return replay === used.replay && bridges === used.bridges ? undefined : { replay, bridges };
}

/** The port for all models. A wrong setting fails only the calls that need it, never this function. */
export function createModels(env: ModelEnv, options: ModelOptions = {}): ModelPort {
  const { fetch: transport = fetch, ...timeouts } = options;
  // What has been learned about compatible servers, by model. After a restart it is learned again from one request.
  const knownQuirks = new Map<string, Quirks>();
  const windows = new Map<string, number>();

  async function terms(model: string): Promise<ModelTerms> {
    const known = await modelTerms(env, model);
    return { ...known, windowTokens: Math.min(known.windowTokens, windows.get(model) ?? Infinity) };
  }

  async function send(request: ModelRequest, caller: ModelCallOptions, quirks: Quirks): Promise<AttemptResult> {
    const name = parseModelName(request.model);
    const own = name && unlessInvalid(() => timeoutsOf(env, name));
    const monitor = new AttemptMonitor(caller.signal, { ...(own ?? DEFAULT_TIMEOUTS), ...timeouts });
    const reply = new ReplyBuilder(caller);
    const files = new RequestFiles(request, caller.files);
    return { outcome: await runAttempt(request, { env, transport, files, monitor, reply, quirks }), monitor, reply };
  }

  async function sendToCompatible(
    request: ModelRequest,
    caller: ModelCallOptions,
    name: ModelName,
  ): Promise<AttemptResult> {
    const { model } = request;
    let quirks = knownQuirks.get(model) ?? NO_QUIRKS;
    let result = await send(request, caller, quirks);
    // Each rejection reveals one quirk, and a server may have all of them.
    for (let left = Object.keys(quirks).length; left > 0; left--) {
      const asked = quirksAfter(result, quirks);
      if (!asked) break;
      quirks = asked;
      result = await send(request, caller, quirks);
    }
    if (result.outcome.type !== "reply") return result;
    knownQuirks.set(model, quirks);

    const endpoint = result.reply.fingerprint === OLLAMA && readEndpoint(env, { ...name, provider: "compat" });
    const reported = endpoint ? await askOllama(endpoint, name.id, transport, caller.signal) : undefined;
    const shown = windowShown(request, result.outcome.usage, { reported, assumed: (await terms(model)).windowTokens });
    if (!shown) return result;
    const { windowTokens, wasCut } = shown;
    windows.set(model, windowTokens);
    return wasCut ? { ...result, outcome: { type: "truncated", windowTokens } } : result;
  }

  return {
    terms,
    async call(request, caller) {
      if (request.model === DEMO_MODEL) {
        const scripted = demoReply(request);
        for (const piece of previewOf(scripted)) if (!caller.signal.aborted) caller.onText(piece);
        return caller.signal.aborted ? toFailure(CANCELLED, request.model, env, Date.now()) : scripted;
      }
      const name = parseModelName(request.model);
      const { outcome, monitor, reply } = await (name?.provider === "compat"
        ? sendToCompatible(request, caller, name)
        : send(request, caller, NO_QUIRKS));
      if (outcome.type === "reply") return withoutAliases(outcome, request);
      const failure = toFailure(outcome, request.model, env, Date.now());
      const mayHaveRun = reply.hasBegun || (monitor.began && !wasRejected(outcome, failure));
      return {
        ...failure,
        ...(reply.usage && { usage: reply.usage }),
        ...(mayHaveRun && !reply.isBilled && { mayHaveCost: true }),
      };
    },
  };
}
