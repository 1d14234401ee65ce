// Converts between this protocol's blocks and events and the core's content and inputs. Encoding gives back exactly
// what was decoded.

import type { Input } from "../../../core/commands/accept-inputs.ts";
import type { Content } from "../../../core/content.ts";
import { defineOutcome } from "../../../features/outcomes/define.ts";
import { definitionOf } from "../../../features/outcomes/schemas.ts";
import type { ResultBlock } from "../schemas/content.ts";
import type { InputEvent } from "../schemas/inputs.ts";

export function decodeBlock(block: ResultBlock): Content {
  if (block.type === "text") return block;
  if (block.type === "search_result") {
    return { type: "excerpt", url: block.source, title: block.title, texts: block.content.map(({ text }) => text) };
  }
  const { source, ...rest } = block;
  if (source.type === "text") return { ...rest, type: "excerpt", texts: [source.data] };
  return { ...rest, mediaType: source.media_type, data: source.data };
}

export function encodeBlock(part: Content): ResultBlock {
  if (part.type === "text") return part;
  if (part.type !== "excerpt") {
    const { type, mediaType, data, ...labels } = part;
    return { type, source: { type: "base64", media_type: mediaType, data }, ...labels } as ResultBlock;
  }
  const { type: _, url, texts, ...labels } = part;
  if (url === undefined) {
    return { type: "document", source: { type: "text", media_type: "text/plain", data: texts.join("\n") }, ...labels };
  }
  const content = texts.map((text) => ({ type: "text", text }) as const);
  return { type: "search_result", source: url, title: part.title ?? "", content, citations: { enabled: false } };
}

export function decodeInput(event: InputEvent): Input {
  switch (event.type) {
    case "user.message":
      return { type: "message", role: "user", content: event.content.map(decodeBlock) };
    case "system.message":
      return { type: "message", role: "system", content: event.content };
    case "user.define_outcome":
      return defineOutcome(definitionOf(event));
    case "user.interrupt":
      return { type: "interrupt", threadId: event.session_thread_id ?? null };
    case "user.custom_tool_result":
      return { type: "result", call: event.custom_tool_use_id, ...decodeResult(event) };
    case "user.tool_result":
      return { type: "result", by: "worker", call: event.tool_use_id, ...decodeResult(event) };
    case "user.tool_confirmation":
      return {
        type: "decision",
        call: event.tool_use_id,
        allowed: event.result === "allow",
        message: event.deny_message ?? null,
        always: event.belay?.always ?? false,
      };
  }
}

function decodeResult({
  content,
  is_error,
}: Extract<InputEvent, { type: "user.custom_tool_result" | "user.tool_result" }>): {
  content: Content[];
  isError: boolean;
} {
  return { content: (content ?? []).map(decodeBlock), isError: is_error ?? false };
}
