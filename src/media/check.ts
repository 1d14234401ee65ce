// Whether a model can be shown an image or a PDF, wherever it comes from. A problem is the words that follow "it".

import { Buffer } from "node:buffer";
import { imageSize, imageType } from "./image.ts";
import { pdfPages } from "./pdf.ts";

export const PDF = "application/pdf";

export function decoded(base64: string): Buffer {
  return Buffer.from(base64, "base64");
}

/** Judged by the first bytes, whatever the sender calls it. */
export function mediaTypeOf(bytes: Buffer): string | undefined {
  return bytes.toString("latin1", 0, 5) === "%PDF-" ? PDF : imageType(bytes);
}

export function imageProblem(image: Buffer, mostSidePixels: number): string | null {
  const size = imageSize(image);
  if (!size) return "is damaged";
  if (Math.max(...size) <= mostSidePixels) return null;
  return `is ${size.join("x")} pixels, and the limit is ${mostSidePixels} a side`;
}

export function pdfProblem(pdf: Buffer, mostPages: number): string | null {
  if (pdf.includes("/Encrypt")) return "is encrypted";
  const pages = pdfPages(pdf);
  if (pages === 0 || !pdf.subarray(-1024).includes("%%EOF")) return "is damaged, or its pages cannot be counted";
  return pages > mostPages ? `has ${pages} pages, and the limit is ${mostPages}` : null;
}
