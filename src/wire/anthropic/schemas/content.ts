import { z } from "zod";
import { base64Problem } from "../../../core/media/signatures.ts";
import { LIMITS } from "../../../limits.ts";
import { namedStrictObject, notSupported, otherVariants, reporting } from "../../../store/fields.ts";

const checkFile = reporting<{ media_type: string; data: string }>(
  ({ media_type, data }) => base64Problem(media_type, data),
  ["data"],
);

const INLINE_ONLY = otherVariants("send a base64 or text source, or over HTTP a file source with a file_id");
const OR_A_FILE = 'Over HTTP it may also be {"type": "file", "file_id": …}, which is replaced by that file.';

export const TextBlock = namedStrictObject("TextBlock", { type: z.literal("text"), text: z.string() });

const ImageSource = z
  .strictObject({
    type: z.literal("base64"),
    media_type: z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]),
    data: z.string().meta({ maxLength: Math.ceil(LIMITS.imageBytes / 3) * 4 }),
  })
  .superRefine(checkFile);

export const ImageBlock = namedStrictObject("ImageBlock", {
  type: z.literal("image"),
  source: z.discriminatedUnion("type", [ImageSource], INLINE_ONLY).describe(OR_A_FILE),
});

const PdfSource = z
  .strictObject({ type: z.literal("base64"), media_type: z.literal("application/pdf"), data: z.string() })
  .superRefine(checkFile);
const TextSource = z.strictObject({ type: z.literal("text"), media_type: z.literal("text/plain"), data: z.string() });

const DocumentBlock = namedStrictObject("DocumentBlock", {
  type: z.literal("document"),
  source: z.discriminatedUnion("type", [PdfSource, TextSource], INLINE_ONLY).describe(OR_A_FILE),
  title: z.string().nullish(),
  context: z.string().nullish(),
});

const SearchResultBlock = namedStrictObject("SearchResultBlock", {
  type: z.literal("search_result"),
  source: z.string(),
  title: z.string(),
  content: z.array(TextBlock).max(LIMITS.contentBlocks),
  citations: z.strictObject({ enabled: z.literal(false, notSupported("replies carry no citations")) }),
});

export const MessageBlock = z.discriminatedUnion(
  "type",
  [TextBlock, ImageBlock, DocumentBlock],
  otherVariants("a message holds text, image and document blocks"),
);
export type MessageBlock = z.infer<typeof MessageBlock>;

export const ResultBlock = z.discriminatedUnion("type", [TextBlock, ImageBlock, DocumentBlock, SearchResultBlock]);
export type ResultBlock = z.infer<typeof ResultBlock>;
