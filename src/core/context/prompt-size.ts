import { LIMITS } from "../../limits.ts";
import { jsonBytes } from "../../protocol/fields.ts";
import type { ModelContent, ModelMessage, ModelRequest } from "../ports/model.ts";

/**
 * The most tokens that a request's prompt can have: no token is shorter than a byte. `measuredTokens` is the provider's
 * own count up to the end of the last reply, if there is one, so only what is new needs that pessimism.
 */
export function mostPromptTokens({ system, tools, messages }: ModelRequest, measuredTokens: number | null): number {
  const unmeasured = measuredTokens === null ? 0 : messages.findLastIndex(({ role }) => role === "assistant") + 1;
  const start = measuredTokens ?? jsonBytes({ system, tools });
  return messages.slice(unmeasured).reduce((sum, message) => sum + mostTokens(message), start + LIMITS.framingTokens);
}

function mostTokens(message: ModelMessage): number {
  const ofAll = (content: ModelContent[]): number =>
    content.reduce((sum, part) => sum + (part.type === "image" ? LIMITS.imageTokens : jsonBytes(part)), 0);
  if (message.role === "user") return ofAll(message.content);
  if (message.role !== "tool") return jsonBytes(message);
  return message.results.reduce((sum, { content, ...frame }) => sum + jsonBytes(frame) + ofAll(content), 0);
}
