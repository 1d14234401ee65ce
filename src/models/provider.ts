import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4Prompt,
  LanguageModelV4ProviderTool,
} from "@ai-sdk/provider";
import type { Effort } from "../core/agent.ts";
import { MEDIA_TYPES } from "../core/media/signatures.ts";
import type { SearchOptions } from "../core/ports/model.ts";
import type { Replay } from "./chat-reasoning.ts";
import type { Endpoint } from "./settings.ts";

/** What a model accepts in a conversation. */
export interface Dialect {
  /** Where a later system message may stand. `before_reply` is after the user's turn and before the assistant's. */
  systemMessages: "anywhere" | "before_reply" | "nowhere";
  mediaTypes: readonly string[];
  filesInResults: boolean;
  /** Whether the wire has a way to say that a tool result is an error. */
  flagsErrors: boolean;
  /** Whether user messages in a row must be sent as one. */
  joinsUserMessages?: boolean;
  /** Whether the server may turn tool schemas into a grammar for its sampler. */
  compilesSchemas?: boolean;
  /** Only a compatible server has these. */
  quirks?: Quirks;
}

/** What a compatible server has turned out to need, judging by the requests that it rejected. */
export interface Quirks {
  replay: Replay;
  /** It needs an assistant message between tool results and a user message. */
  bridges: boolean;
}

/** What one call asks of a provider, apart from the conversation. */
export interface Target {
  id: string;
  effort?: Effort;
  cacheKey: string;
  maxOutputTokens?: number;
  search?: SearchOptions;
  quirks: Quirks;
}

export interface Connection extends Endpoint {
  fetch: typeof fetch;
  /** The abort signal that the call is made with. */
  signal: AbortSignal;
}

/** All that differs between providers. */
export interface Provider {
  model: LanguageModelV4;
  dialect: Dialect;
  options: Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "reasoning" | "providerOptions" | "includeRawChunks">;
  /** The provider's own tool for `Target.search`. */
  searchTool?: Pick<LanguageModelV4ProviderTool, "id" | "args">;
  /** Replaces messages in the prompt with copies that carry provider-specific options. */
  finishPrompt?(prompt: LanguageModelV4Prompt): void;
}

/** Chat Completions, as served for open models. Many of their chat templates refuse a second system message. */
export const CHAT_DIALECT: Dialect = {
  systemMessages: "nowhere",
  mediaTypes: MEDIA_TYPES,
  filesInResults: false,
  flagsErrors: false,
  joinsUserMessages: true,
  compilesSchemas: true,
};

/** The three levels that every Chat Completions server with a `reasoning_effort` knows. */
export function chatEffort(effort: Effort | undefined): Effort | undefined {
  return effort === "xhigh" || effort === "max" ? "high" : effort;
}
