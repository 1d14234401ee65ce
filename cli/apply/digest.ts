import { hash } from "node:crypto";

const DIGEST_CHARS = 16;

function inOrder(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

/** Of bytes, or of JSON whatever the order of its keys. */
export function digestOf(value: unknown): string {
  return hash("sha256", value instanceof Uint8Array ? value : JSON.stringify(value, inOrder)).slice(0, DIGEST_CHARS);
}
