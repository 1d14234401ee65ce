import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4TextPart,
  LanguageModelV4ToolResultOutput,
  LanguageModelV4ToolResultPart,
} from "@ai-sdk/provider";
import { standIn } from "../core/log/files.ts";
import { PDF } from "../core/media/signatures.ts";
import type { CallPart, ModelContent, ModelMessage, ModelRequest, TextPart, ToolResult } from "../core/ports/model.ts";
import { aliasOf } from "./aliases.ts";
import { withReasoningFields } from "./chat-reasoning.ts";
import type { Fault } from "./fault.ts";
import { replayedType } from "./provider-data.ts";
import type { Dialect } from "./provider.ts";

export type ContentPart = LanguageModelV4TextPart | LanguageModelV4FilePart;

export function textPart(text: string): LanguageModelV4TextPart {
  return { type: "text", text };
}

function toParts(content: ModelContent, mediaTypes: readonly string[]): ContentPart[] {
  if (content.type === "text") return [textPart(content.text)];
  const { mediaType, file } = content;
  const title = content.type === "document" && content.title ? [textPart(`Document: ${content.title}`)] : [];
  if (!mediaTypes.includes(mediaType)) {
    return [...title, textPart(`[A file of type ${mediaType} is left out here, because this model cannot read it.]`)];
  }
  const filename = mediaType === PDF ? "document.pdf" : undefined;
  return [...title, { type: "file", mediaType, filename, data: { type: "data", data: standIn(file) } }];
}

/** Neighbouring texts become one, because some servers take only a string and others join parts with no space. */
function joinTexts(parts: ContentPart[]): ContentPart[] {
  const joined: ContentPart[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (part.type === "text" && last?.type === "text")
      joined[joined.length - 1] = textPart(`${last.text}\n\n${part.text}`);
    else joined.push(part);
  }
  return joined;
}

export function toContent(contents: ModelContent[], mediaTypes: readonly string[]): ContentPart[] {
  return joinTexts(contents.flatMap((content) => toParts(content, mediaTypes)));
}

/**
 * Many open models' chat templates need user and assistant messages to alternate, and Belay's notes are user messages.
 */
function joinUserMessages(prompt: LanguageModelV4Prompt): LanguageModelV4Prompt {
  const joined: LanguageModelV4Prompt = [];
  for (const message of prompt) {
    const last = joined.at(-1);
    if (message.role === "user" && last?.role === "user") {
      joined[joined.length - 1] = { role: "user", content: joinTexts([...last.content, ...message.content]) };
    } else joined.push(message);
  }
  return joined;
}

const BRIDGE = "I have the results.";

/**
 * Mistral's templates reject a user message straight after a tool result, so this inserts an assistant message. It is
 * used only for servers that need it.
 */
function bridgeResults(prompt: LanguageModelV4Prompt): LanguageModelV4Prompt {
  return prompt.flatMap((message, index): LanguageModelV4Prompt => {
    const needsBridge = message.role === "user" && prompt[index - 1]?.role === "tool";
    return needsBridge ? [{ role: "assistant", content: [textPart(BRIDGE)] }, message] : [message];
  });
}

export function asksForBridges(fault: Fault): boolean {
  return fault.type === "provider" && /roles must alternate|role 'user' after role 'tool'/i.test(fault.body);
}

type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];

function toAssistantPart(part: TextPart | CallPart): AssistantPart {
  const providerOptions = part.provider;
  if (part.type !== "call") return { type: replayedType(part), text: part.text, providerOptions };
  return { type: "tool-call", toolCallId: part.id, toolName: aliasOf(part.name), input: part.input, providerOptions };
}

/** Files that the result cannot carry are appended to `moved`. The SDKs' error results hold only text. */
function toOutput(result: ToolResult, dialect: Dialect, moved: ContentPart[]): LanguageModelV4ToolResultOutput {
  const parts = toContent(result.content, dialect.mediaTypes);
  const files = parts.filter((part) => part.type === "file");
  if (files.length > 0) {
    if (dialect.filesInResults && !result.isError) return { type: "content", value: parts };
    moved.push(textPart(`[Files from the result of ${aliasOf(result.name)}, call ${result.callId}:]`), ...files);
  }
  const texts = parts.map((part) => (part.type === "text" ? part.text : "[A file, shown after the tool results.]"));
  const joined = texts.join("\n\n");
  const value = /\S/.test(joined) ? joined : "(no output)";
  if (!result.isError) return { type: "text", value };
  return { type: "error-text", value: dialect.flagsErrors ? value : `[The call failed.]\n${value}` };
}

function toResultMessages(results: ToolResult[], dialect: Dialect): LanguageModelV4Message[] {
  const moved: ContentPart[] = [];
  const content = results.map((result): LanguageModelV4ToolResultPart => ({
    type: "tool-result",
    toolCallId: result.callId,
    toolName: aliasOf(result.name),
    output: toOutput(result, dialect, moved),
  }));
  const message: LanguageModelV4Message = { role: "tool", content };
  return moved.length > 0 ? [message, { role: "user", content: moved }] : [message];
}

/**
 * Once a reply follows, the answer for a message is fixed. So a prefix that a reply's signature covers never changes.
 */
function takesSystemMessage(dialect: Dialect, before?: ModelMessage, after?: ModelMessage): boolean {
  if (dialect.systemMessages !== "before_reply") return dialect.systemMessages === "anywhere";
  return before?.role !== "assistant" && (after === undefined || after.role === "assistant");
}

function joinSystemMessages(messages: ModelMessage[]): ModelMessage[] {
  const joined: ModelMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (message.role === "system" && last?.role === "system") {
      joined[joined.length - 1] = { role: "system", text: `${last.text}\n\n${message.text}` };
    } else joined.push(message);
  }
  return joined;
}

function markedAsSystem(text: string): LanguageModelV4Message {
  return { role: "user", content: [textPart(`<system-message>\n${text}\n</system-message>`)] };
}

function toMessages(messages: ModelMessage[], dialect: Dialect): LanguageModelV4Prompt {
  const plain = joinSystemMessages(messages).flatMap((message, index, history): LanguageModelV4Prompt => {
    if (message.role === "user") return [{ role: "user", content: toContent(message.content, dialect.mediaTypes) }];
    if (message.role === "assistant") return [{ role: "assistant", content: message.parts.map(toAssistantPart) }];
    if (message.role === "tool") return toResultMessages(message.results, dialect);
    const native = takesSystemMessage(dialect, history[index - 1], history[index + 1]);
    return [native ? { role: "system", content: message.text } : markedAsSystem(message.text)];
  });
  const joined = dialect.joinsUserMessages ? joinUserMessages(plain) : plain;
  const { quirks } = dialect;
  if (!quirks) return joined;
  return (quirks.bridges ? bridgeResults(joined) : joined).map((one) => withReasoningFields(one, quirks.replay));
}

/** A history up to its latest reply. Nothing is joined across the start of a reply, so the rest converts by itself. */
interface Prefix {
  dialectKey: string;
  messages: ModelMessage[];
  prompt: LanguageModelV4Prompt;
}

/**
 * Every request repeats the history, so it is converted once, and kept while its first message is in memory. That also
 * keeps the SDKs' `JSON.stringify` on V8's fast path, which one newly joined string would leave.
 */
const prefixes = new WeakMap<ModelMessage, Prefix>();

function prefixOf(history: ModelMessage[], dialect: Dialect): Prefix {
  const [first] = history;
  const dialectKey = JSON.stringify(dialect);
  const known = first && prefixes.get(first);
  const holds =
    known?.dialectKey === dialectKey &&
    history[known.messages.length]?.role === "assistant" &&
    known.messages.every((message, index) => message === history[index]);
  const prefix = holds ? known : { dialectKey, messages: [], prompt: [] };
  const latestReply = history.findLastIndex(({ role }) => role === "assistant");
  const added = history.slice(prefix.messages.length, Math.max(0, latestReply));
  prefix.messages = prefix.messages.concat(added);
  prefix.prompt = prefix.prompt.concat(toMessages(added, dialect));
  if (first) prefixes.set(first, prefix);
  return prefix;
}

/**
 * Pure: a longer history gives the same prompt with more at the end. Prompts share their message objects, so callers
 * must replace a message and never mutate it.
 */
export function toPrompt({ system, messages }: ModelRequest, dialect: Dialect): LanguageModelV4Prompt {
  const start: LanguageModelV4Prompt = /\S/.test(system) ? [{ role: "system", content: system }] : [];
  const prefix = prefixOf(messages, dialect);
  return start.concat(prefix.prompt, toMessages(messages.slice(prefix.messages.length), dialect));
}
