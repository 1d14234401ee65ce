import { randomUUID } from "node:crypto";
import { rename, rm, writeFile } from "node:fs/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { hasCode } from "../../src/util/error-code.ts";

/** For `.catch`: a missing file gives `undefined`, and any other failure is thrown on. */
export function ifMissing(error: unknown): undefined {
  if (hasCode(error, "ENOENT")) return undefined;
  throw error;
}

/** A kill leaves the old file or the new one. The new one is on disk before this resolves. */
export async function replaceFile(file: string, text: string, mode?: number): Promise<void> {
  const draft = `${file}.${randomUUID()}`;
  try {
    await writeFile(draft, text, { mode, flush: true });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A text file as any editor or shell saves it, with `\n` between its lines. Windows PowerShell's `>` writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
}

/** The number of the first line that `decodeText` could not read, if there is one. */
export function garbledLine(text: string): number | undefined {
  return text.split("\n").findIndex((line) => line.includes("\uFFFD") || line.includes("\0")) + 1 || undefined;
}
