// A provider that refuses a file refuses every later request of the session too, so a doubtful one is never shown.
import type { Buffer } from "node:buffer";
import { inflateSync } from "node:zlib";
import { LIMITS } from "../limits.ts";
import type { ImageBlock, ResultBlock } from "../protocol/content.ts";
import { imageSize, imageType } from "../tools/image.ts";
import { ToolError } from "../tools/tool.ts";

const PDF = "application/pdf";
/** What a compressed stream counts for at least, so that their number is bounded as well as their size. */
const LEAST_STREAM_BYTES = 4096;

/** Judged by the first bytes, whatever the server calls it. */
export function mediaTypeOf(bytes: Buffer): string | undefined {
  return bytes.toString("latin1", 0, 5) === "%PDF-" ? PDF : imageType(bytes);
}

/** Counts page objects, in the file itself and in its compressed streams of objects. 0 if those cannot be read. */
function pagesOf(pdf: Buffer): number {
  const count = (bytes: Buffer): number => bytes.toString("latin1").match(/\/Type\s*\/Page\b/g)?.length ?? 0;
  let pages = count(pdf);
  let room: number = LIMITS.webFetchBytes;
  try {
    for (const { 0: head, index } of pdf.toString("latin1").matchAll(/\/ObjStm.{0,500}?stream\r?\n/gs)) {
      const start = index + head.length;
      const objects = inflateSync(pdf.subarray(start, pdf.indexOf("endstream", start)), { maxOutputLength: room });
      room -= Math.max(objects.length, LEAST_STREAM_BYTES);
      pages += count(objects);
    }
  } catch {
    return 0;
  }
  return pages;
}

function pdfProblem(pdf: Buffer): string | null {
  if (pdf.includes("/Encrypt")) return "is encrypted";
  const pages = pagesOf(pdf);
  if (pages === 0 || !pdf.subarray(-1024).includes("%%EOF")) return "is damaged, or its pages cannot be counted";
  return pages > LIMITS.webPdfPages ? `has ${pages} pages, and the limit is ${LIMITS.webPdfPages}` : null;
}

function imageProblem(image: Buffer): string | null {
  const size = imageSize(image);
  if (!size) return "is damaged";
  const most = LIMITS.imageSidePixels;
  return Math.max(...size) > most ? `is ${size.join("x")} pixels, and the limit is ${most} a side` : null;
}

export function mediaBlock(bytes: Buffer, mediaType: string): ResultBlock {
  const problem = mediaType === PDF ? pdfProblem(bytes) : imageProblem(bytes);
  if (problem) throw new ToolError(`The file (${mediaType}) cannot be shown: it ${problem}.`);
  const source = { type: "base64", data: bytes.toString("base64") } as const;
  return mediaType === PDF
    ? { type: "document", source: { ...source, media_type: PDF } }
    : { type: "image", source: { ...source, media_type: mediaType as ImageBlock["source"]["media_type"] } };
}
