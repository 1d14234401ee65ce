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

/** The SHA-256 of a file's content. Undefined for a link, and where there is no file. */
export function digestOf(fingerprint: string | undefined): string | undefined {
  return /^(?:file|program):([\da-f]{64})$/.exec(fingerprint ?? "")?.[1];
}

export function isProgram(fingerprint: string): boolean {
  return fingerprint.startsWith("program:");
}

/** The mode that git would record. */
export function gitModeOf(fingerprint: string): string {
  if (linkTargetOf(fingerprint) !== undefined) return "120000";
  return isProgram(fingerprint) ? "100755" : "100644";
}
