import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV4 } from "@ai-sdk/provider";
import { CHAT_DIALECT, chatEffort, type Connection, type Provider, type Target } from "../provider.ts";

/**
 * The last model object is reused: this SDK compiles its schemas for each new one, which took an eighth of a step's
 * CPU.
 */
let latest: { key: string; model: LanguageModelV4 } | undefined;
/** Calls share that object, so each looks up its own monitored `fetch` by its abort signal. */
const transports = new WeakMap<AbortSignal, typeof fetch>();

const dispatch: typeof fetch = (input, init) => {
  const transport = init?.signal && transports.get(init.signal);
  if (!transport) throw new Error("A request to the model belongs to no call.");
  return transport(input, init);
};

function modelFor(id: string, { fetch: transport, signal, ...endpoint }: Connection): LanguageModelV4 {
  transports.set(signal, transport);
  const key = JSON.stringify([id, endpoint]);
  if (latest?.key !== key) {
    const provider = createOpenAICompatible({ ...endpoint, fetch: dispatch, name: "compat", includeUsage: true });
    latest = { key, model: provider(id) };
  }
  return latest.model;
}

export function connect({ id, effort, maxOutputTokens, quirks }: Target, connection: Connection): Provider {
  return {
    model: modelFor(id, connection),
    dialect: { ...CHAT_DIALECT, quirks },
    options: { maxOutputTokens, reasoning: chatEffort(effort), includeRawChunks: true },
  };
}
