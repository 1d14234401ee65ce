import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { imageSize, imageType } from "../media/image.ts";
import { isBinary, readLines, readStart, requireFile } from "./file-access.ts";
import type { Files } from "./machine.ts";
import { absolutePath, FilePathInput } from "./paths.ts";
import { count, numbered, Page, sliceWhole, withNotes } from "./text.ts";
import { defineTool, success, type ToolContext, ToolError, type ToolOutcome } from "./tool.ts";

const { readLineChars, imageBytes, imageSidePixels } = LIMITS;

/** A provider that refuses an image refuses every later request too, so a doubtful one is never shown. */
async function readImage(files: Files, path: string, mediaType: string): Promise<ToolOutcome> {
  const bytes = await readStart(files, path, imageBytes + 1);
  if (bytes.length > imageBytes) {
    throw new ToolError(`${path} is an image of more than ${imageBytes} bytes. Read a smaller copy.`);
  }
  const size = imageSize(bytes);
  if (!size) throw new ToolError(`${path} starts like an image (${mediaType}), but is damaged or incomplete.`);
  if (Math.max(...size) > imageSidePixels) {
    throw new ToolError(
      `${path} is ${size.join("x")} pixels. Read a copy that is scaled or cropped to at most ${imageSidePixels} a side.`,
    );
  }
  return { content: [{ type: "image", mediaType, data: bytes.toString("base64") }], isError: false };
}

async function readText(context: ToolContext, path: string, first: number, end: number): Promise<string> {
  const page = new Page();
  const notes = new Set<string>();
  let number = 0;
  for await (const lines of readLines(context.machine.files.read(path), readLineChars)) {
    context.signal.throwIfAborted();
    for (const line of lines) {
      if (++number < first) continue;
      const isCut = line.length > readLineChars;
      if (!page.add(numbered(number, isCut ? `${sliceWhole(line, 0, readLineChars)}…` : line))) {
        notes.add(`More follows. Continue with view_range [${number}, ${end}].`);
        return withNotes(page.toString(), notes);
      }
      if (isCut) notes.add(`Lines ending in … were cut at ${readLineChars} characters. Use bash to see the rest.`);
      if (number === end) return withNotes(page.toString(), notes);
    }
  }
  if (number === 0) return "[The file is empty.]";
  if (number < first) throw new ToolError(`view_range starts at ${first}, but ${path} has ${count(number, "line")}.`);
  return withNotes(page.toString(), notes);
}

export const read = defineTool({
  name: "read",
  kind: "sandbox_read",
  description:
    "Reads a text file, or shows a PNG, JPEG, GIF or WebP image. Each line of text comes after its number and a tab, " +
    "which are not part of the file. A long file comes in parts, and the result says how to continue.",
  input: {
    file_path: FilePathInput,
    view_range: z
      .array(z.int())
      .refine(({ length }) => length === 0 || length === 2, "must be [first line, last line]")
      .refine(([first = 1]) => first >= 0, "must count lines from the start of the file")
      .refine(([first = 1, end = 0]) => end <= 0 || end >= first, "must not end before it starts")
      .optional()
      .describe("[first line, last line], counted from 1. A last line of 0 or less means the end of the file."),
  },
  async run({ file_path, view_range: [first = 1, end = 0] = [] }, context) {
    const { files } = context.machine;
    const path = absolutePath(context.machine, file_path);
    const { size } = await requireFile(files, path);
    const start = await readStart(files, path);
    const mediaType = imageType(start);
    if (mediaType) return { ...(await readImage(files, path, mediaType)), shows: path };
    if (isBinary(start)) {
      throw new ToolError(`${path} is a binary file of ${count(size, "byte")}. Inspect or convert it with bash.`);
    }
    return { ...success(await readText(context, path, first, end)), shows: path };
  },
});
