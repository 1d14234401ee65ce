import { LIMITS } from "../../limits.ts";
import { decoded, imageProblem } from "../../media/check.ts";
import { pdfPages } from "../../media/pdf.ts";
import type { ResultBlock } from "../../protocol/content.ts";
import { type ContentEntry, filesIn } from "../log/logged-files.ts";
import type { Json, JsonObject, LoggedFile, ModelContent, ModelMessage } from "../ports/model.ts";

/** Providers refuse blank text and lone surrogates. */
export function text(value: string): ModelContent[] {
  return value.trim() ? [{ type: "text", text: value.toWellFormed() }] : [];
}

/** `value` in at most about `chars` characters. It loses its middle, since its ends say most. */
export function shortened(value: string, chars: number): string {
  if (value.length <= chars) return value;
  const half = Math.max(1, Math.floor(chars / 2) - 4);
  return `${value.slice(0, half)} […] ${value.slice(-half)}`.toWellFormed();
}

/** The text parts, as one text. */
export function textIn(parts: readonly { type: string; text?: string }[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** One part a line, with only its type for a file. */
export function inWords(content: readonly ModelContent[]): string {
  return content.map((part) => (part.type === "text" ? part.text : `(${part.mediaType})`)).join("\n");
}

export function filesOf(message: ModelMessage): LoggedFile[] {
  if (message.role === "system" || message.role === "assistant") return [];
  const content = message.role === "user" ? message.content : message.results.flatMap((result) => result.content);
  return content.filter((part) => part.type !== "text").map(({ file }) => file);
}

/** An entry's content in a model's terms. It has none of the bytes of the entry's files. */
export function modelContent(entry: ContentEntry): ModelContent[] {
  return contentByBlock(entry).flatMap(({ parts }) => parts);
}

/** The same with each file checked, for a request. Files of every source pass through here. */
export function shownContent(entry: ContentEntry): ModelContent[] {
  return contentByBlock(entry).flatMap(({ block, parts }) => {
    const problem = blockProblem(block);
    if (problem) return text(`[An image was left out, because it ${problem}.]`);
    if (block.type !== "document" || block.source.type === "text") return parts;
    const pages = pdfPages(decoded(block.source.data));
    return parts.map((part) => (part.type === "document" ? { ...part, pages } : part));
  });
}

function contentByBlock(entry: ContentEntry): { block: ResultBlock; parts: ModelContent[] }[] {
  let files: LoggedFile[] | undefined;
  const nextFile = (): LoggedFile => {
    const file = (files ??= filesIn(entry)).shift();
    if (!file) throw new Error(`Entry ${entry.seq} lacks one of its files.`);
    return file;
  };
  return entry.record.content.map((block) => ({ block, parts: blockContent(block, nextFile) }));
}

/** Why no model is shown the block, if none is. It follows the word "it". */
export function blockProblem(block: ResultBlock): string | null {
  return block.type === "image" ? imageProblem(decoded(block.source.data), LIMITS.sentImageSidePixels) : null;
}

function blockContent(block: ResultBlock, nextFile: () => LoggedFile): ModelContent[] {
  switch (block.type) {
    case "text":
      return text(block.text);
    case "image":
      return [{ type: "image", mediaType: block.source.media_type, file: nextFile() }];
    case "search_result":
      return text([block.title, block.source, "", ...block.content.map((part) => part.text)].join("\n"));
    case "document": {
      const { source, title, context } = block;
      const heading = [title && `Document: ${title}`, context].filter(Boolean).join("\n");
      if (source.type === "text") return text(heading ? `${heading}\n\n${source.data}` : source.data);
      const document = { type: "document", mediaType: source.media_type, file: nextFile() } as const;
      return [...text(heading), title ? { ...document, title: title.toWellFormed() } : document];
    }
  }
}

export function wellFormed(object: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key.toWellFormed(), wellFormedJson(value)]));
}

function wellFormedJson(value: Json): Json {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormedJson);
  return value !== null && typeof value === "object" ? wellFormed(value) : value;
}
