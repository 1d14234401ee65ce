import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { CHAT_DIALECT, chatEffort, type Connection, type Provider, type Target } from "../provider.ts";

export function connect({ id, effort, maxOutputTokens }: Target, connection: Connection): Provider {
  return {
    model: createOpenAICompatible({ ...connection, name: "compat", includeUsage: true })(id),
    dialect: CHAT_DIALECT,
    options: { maxOutputTokens, reasoning: chatEffort(effort) },
  };
}
