import type {
  ModelCallOptions,
  ModelFailure,
  ModelPort,
  ModelReply,
  ModelRequest,
  ModelTerms,
} from "../core/ports/model.ts";
import { runAttempt, type ModelEnv } from "./attempt.ts";
import { type Replay, replayAskedFor } from "./chat-reasoning.ts";
import { demoReply, previewOf } from "./demo/index.ts";
import { toFailure } from "./failure.ts";
import type { Fault } from "./fault.ts";
import { DEMO_MODEL, type ModelName, parseModelName } from "./names.ts";
import { ReplyBuilder } from "./reply.ts";
import { RequestFiles } from "./request-files.ts";
import { askOllama, filledWindow, OLLAMA, promptSize, wasCut } from "./server-window.ts";
import { readEndpoint, unlessInvalid } from "./settings.ts";
import { modelTerms } from "./terms.ts";
import { DEFAULT_TIMEOUTS, timeoutsOf } from "./timeouts.ts";
import { CANCELLED, Watch, type Timeouts } from "./watch.ts";

export interface ModelOptions extends Partial<Timeouts> {
  fetch?: typeof fetch;
}

/** The request was refused, or reached no model API at all. A refusal may also come as the first event of a stream. */
function wasTurnedAway(fault: Fault, { kind }: ModelFailure): boolean {
  if (fault.type === "provider") return fault.headers !== undefined || kind !== "request_failed";
  return fault.type === "unreachable" || fault.type === "misdirected";
}

interface Tried {
  outcome: ModelReply | Fault;
  watch: Watch;
  reply: ReplyBuilder;
}

/** Every model, by name. A wrong setting fails the calls that need it, never this function. */
export function createModels(env: ModelEnv, options: ModelOptions = {}): ModelPort {
  const { fetch: transport = fetch, ...timeouts } = options;
  // What compatible servers have shown of themselves, by model. After a restart, one request shows it again.
  const replays = new Map<string, Replay>();
  const windows = new Map<string, number>();

  async function terms(model: string): Promise<ModelTerms> {
    const known = await modelTerms(env, model);
    return { ...known, windowTokens: Math.min(known.windowTokens, windows.get(model) ?? Infinity) };
  }

  async function send(request: ModelRequest, caller: ModelCallOptions, replay: Replay): Promise<Tried> {
    const name = parseModelName(request.model);
    const own = name && unlessInvalid(() => timeoutsOf(env, name));
    const watch = new Watch(caller.signal, { ...(own ?? DEFAULT_TIMEOUTS), ...timeouts });
    const reply = new ReplyBuilder((text) => caller.onText(text));
    const files = new RequestFiles(request, caller.files);
    return { outcome: await runAttempt(request, { env, transport, files, watch, reply, replay }), watch, reply };
  }

  async function sendToCompatible(request: ModelRequest, caller: ModelCallOptions, name: ModelName): Promise<Tried> {
    const { model } = request;
    const replay = replays.get(model) ?? "as_received";
    let tried = await send(request, caller, replay);
    const asked = tried.outcome.type === "reply" || tried.reply.hasBegun ? undefined : replayAskedFor(tried.outcome);
    if (asked && asked !== replay) tried = await send(request, caller, asked);
    if (tried.outcome.type !== "reply") return tried;
    if (asked) replays.set(model, asked);

    const size = promptSize(request, tried.outcome.usage);
    const endpoint = tried.reply.fingerprint === OLLAMA && readEndpoint(env, { ...name, provider: "compat" });
    const told = endpoint ? await askOllama(endpoint, name.id, transport, caller.signal) : undefined;
    const windowTokens = told ?? filledWindow(size);
    if (windowTokens === undefined) return tried;
    const assumed = (await terms(model)).windowTokens;
    windows.set(model, windowTokens);
    return wasCut(size, windowTokens, assumed) ? { ...tried, outcome: { type: "truncated", windowTokens } } : tried;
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
      const { outcome, watch, reply } = await (name?.provider === "compat"
        ? sendToCompatible(request, caller, name)
        : send(request, caller, "as_received"));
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
