import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A text file as any editor or shell saves it, with `\n` between its lines. Windows PowerShell's `>` writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
}

/** The number of the first line that `decodeText` could not read, if there is one. */
export function garbledLine(text: string): number | undefined {
  return text.split("\n").findIndex((line) => line.includes("\uFFFD") || line.includes("\0")) + 1 || undefined;
}
