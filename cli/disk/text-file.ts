/** A text file as any editor or shell saves it, with `\n` between its lines. Windows PowerShell's `>` writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
}

/** The number of the first line that `decodeText` could not read, if there is one. */
export function garbledLine(text: string): number | undefined {
  return text.split("\n").findIndex((line) => line.includes("\uFFFD") || line.includes("\0")) + 1 || undefined;
}
