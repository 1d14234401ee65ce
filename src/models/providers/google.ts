import { createGoogle } from "@ai-sdk/google";
import { getGoogleLanguageModelEntry } from "@ai-sdk/google/internal";
import { IMAGE_TYPES, PDF_TYPE, type Connection, type Provider, type Target } from "../provider.ts";

export function connect({ id, effort, maxOutputTokens, search }: Target, connection: Connection): Provider {
  const { reasoning, tools } = getGoogleLanguageModelEntry(id).capabilities.language;
  const thinks = reasoning.efforts !== undefined;
  return {
    model: createGoogle(connection)(id),
    dialect: {
      systemMessages: "nowhere",
      mediaTypes: [...IMAGE_TYPES.filter((type) => type !== "image/gif"), PDF_TYPE],
      filesInResults: tools.functionResponseParts,
      flagsErrors: true,
    },
    options: {
      maxOutputTokens,
      // Without its thoughts, a model that thinks for minutes would look stalled.
      ...(thinks && { reasoning: effort, providerOptions: { google: { thinkingConfig: { includeThoughts: true } } } }),
    },
    searchTool: search && { id: "google.google_search", args: {} },
  };
}
