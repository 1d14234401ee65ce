// JSON that is built without its files. Each has a short stand-in, whose place its bytes take on the way out.

import { textBytes } from "../../protocol/fields.ts";
import type { LoggedFile } from "../ports/model.ts";

/** The text between the files, and their places in the log, in order. */
export type SplicedJson = (string | LoggedFile)[];

/** It never leaves the isolate, so nobody's text can pass for a stand-in. */
let mark: string | undefined;

function secretMark(): string {
  return (mark ??= crypto.randomUUID().replaceAll("-", ""));
}

/** It has only characters of base64, so whatever passes a file on passes it on too. */
export function standIn({ seq, start, bytes }: LoggedFile): string {
  return secretMark() + [seq, start, bytes].join("+") + secretMark();
}

export function splitAtFiles(json: string): SplicedJson {
  return json.split(secretMark()).map((part, index) => {
    if (index % 2 === 0) return part;
    const [seq = 0, start = 0, bytes = 0] = part.split("+").map(Number);
    return { seq, start, bytes };
  });
}

/** Of the files alone. */
export function fileBytes(json: SplicedJson): number {
  return json.reduce((sum, part) => sum + (typeof part === "string" ? 0 : part.bytes), 0);
}

/** With the files in it. */
export function splicedBytes(json: SplicedJson): number {
  return json.reduce((sum, part) => sum + (typeof part === "string" ? textBytes(part) : part.bytes), 0);
}
