import type { LanguageModelV4FunctionTool } from "@ai-sdk/provider";
import type { ToolSpec } from "../core/ports/model.ts";

/** Anthropic or OpenAI refuses these at the top of a schema, even outside strict mode. */
const REFUSED_AT_ROOT = ["oneOf", "anyOf", "allOf", "not", "enum"];

/** Strict mode stays off, since it takes few schemas. What a schema's root may not hold is told in the description. */
export function toTool({ name, description, inputSchema }: ToolSpec): LanguageModelV4FunctionTool {
  const entries = Object.entries(inputSchema);
  const kept = Object.fromEntries(entries.filter(([keyword]) => !REFUSED_AT_ROOT.includes(keyword)));
  const told = entries.filter(([keyword]) => REFUSED_AT_ROOT.includes(keyword));
  const rule = told.length > 0 ? `\n\nThe input must also match: ${JSON.stringify(Object.fromEntries(told))}` : "";
  return {
    type: "function",
    name,
    description: description + rule,
    inputSchema: { type: "object", properties: {}, ...kept },
  };
}
