// An image or a document that names a file gets that file's bytes on arrival. So it is checked like any other, and
// the log needs nothing that could be deleted later.

import { isUtf8 } from "node:buffer";
import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { namingMissing, RequestError } from "../../../core/errors.ts";
import { type Library, libraryOf } from "../../../features/files/library.ts";
import { BROWSE, requireAccess } from "../../../features/keys/access.ts";
import { LIMITS } from "../../../limits.ts";
import { gather } from "../../../sandbox/workspace/bytes.ts";
import { Reference } from "../../../store/fields.ts";
import type { ApiEnv } from "../../http/router.ts";

export const FileSource = z.strictObject({ type: z.literal("file"), file_id: Reference });
const FileBlock = z.object({ type: z.enum(["image", "document"]), source: FileSource });

const FileRubric = z.object({ type: z.literal("user.define_outcome"), rubric: FileSource });

interface Found {
  /** An outcome has its rubric where a block has its source. */
  block: z.infer<typeof FileBlock> | z.infer<typeof FileRubric>;
  field: string;
}

/** The body has not been validated yet. A list that is too long is about to be refused. */
function itemsOf(parent: unknown, name: string, most: number): [number, unknown][] {
  const list = (parent as Record<string, unknown> | null)?.[name];
  return Array.isArray(list) && list.length <= most ? [...list.entries()] : [];
}

function* fileBlocks(body: unknown, name: string): Generator<Found> {
  for (const [index, event] of itemsOf(body, name, LIMITS.requestEvents)) {
    if (FileRubric.safeParse(event).success)
      yield { block: event as Found["block"], field: `${name}[${index}].rubric.file_id` };
    for (const [at, block] of itemsOf(event, "content", LIMITS.contentBlocks)) {
      if (FileBlock.safeParse(block).success) {
        yield { block: block as Found["block"], field: `${name}[${index}].content[${at}].source.file_id` };
      }
    }
  }
}

/** Returns the file's size. */
async function inline(library: Library, { block, field }: Found, room: number): Promise<number> {
  const file = await library.findReadable((block.type === "user.define_outcome" ? block.rubric : block.source).file_id);
  if (file.size_bytes > room) {
    const limit = `the files of one request may have ${LIMITS.inlinedFileBytes} bytes in all`;
    throw new RequestError("too_large", `${field}: ${limit}. Mount a larger one as a resource.`);
  }
  const bytes = await gather(library.read(file));
  if (block.type === "user.define_outcome") {
    if (!isUtf8(bytes)) throw new RequestError("invalid", `${field}: a rubric must be UTF-8 text.`);
    Object.assign(block, { rubric: { type: "text", content: bytes.toString() } });
    return file.size_bytes;
  }
  let source = { type: "base64", media_type: file.mime_type, data: "" };
  if (block.type === "image" || file.mime_type === "application/pdf") source.data = bytes.toString("base64");
  else if (isUtf8(bytes)) source = { type: "text", media_type: "text/plain", data: bytes.toString() };
  else
    throw new RequestError(
      "invalid",
      `${field}: a document must be a PDF or UTF-8 text. Mount other files as resources.`,
    );
  Object.assign(block, { source });
  return file.size_bytes;
}

/** Goes after `readPost`, and before a route whose body has a list of events under `name`. */
export function inlineFiles(name: string): MiddlewareHandler<ApiEnv> {
  return async (c, next) => {
    const found = [...fileBlocks(c.var.json, name)];
    if (found.length > 0) requireAccess(c.get("caller"), BROWSE, "Sending a file by its id");
    if (found.length > LIMITS.inlinedFiles) {
      throw new RequestError("invalid", `${name}: one request may name at most ${LIMITS.inlinedFiles} files`);
    }
    let room: number = LIMITS.inlinedFileBytes;
    for (const one of found) {
      room -= await inline(libraryOf(c.var.store, c.env), one, room).catch(namingMissing(one.field));
    }
    await next();
  };
}
