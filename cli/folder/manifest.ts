import { createHash } from "node:crypto";

/** A fingerprint for each file and link, by path. Two are equal when git would see no change. */
export type Manifest = Map<string, string>;

export async function fileFingerprint(
  content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  mode: number,
): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of content) hash.update(chunk);
  return `${isExecutable(mode) ? "program" : "file"}:${hash.digest("hex")}`;
}

export function isExecutable(mode: number): boolean {
  return process.platform !== "win32" && (mode & 0o100) !== 0;
}

export function linkFingerprint(target: string): string {
  return `link:${target}`;
}

export function linkTargetOf(fingerprint: string): string | undefined {
  return /^link:(.*)$/s.exec(fingerprint)?.[1];
}
