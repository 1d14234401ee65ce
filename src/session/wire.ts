// RPC carries text that is not Latin-1 at two bytes a character, and at most 32 MiB. As UTF-8, all that Belay takes fits.

/** A value on its way into or out of a session's object. */
export type Packed = Uint8Array | ReadableStream | Response | undefined;

export function pack(value: unknown): Packed {
  if (value === undefined || value instanceof ReadableStream || value instanceof Response) return value;
  return new TextEncoder().encode(JSON.stringify(value));
}

export function unpack(packed: unknown): unknown {
  return packed instanceof Uint8Array ? JSON.parse(new TextDecoder().decode(packed)) : packed;
}
