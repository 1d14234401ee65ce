const ALPHABET = "0123456789abcdefghijklmnopqrstuv";
const ID_CHARS = 24;

/** Each character holds five random bits. */
export function randomToken(chars: number): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(chars)), (byte) => ALPHABET.charAt(byte % 32)).join("");
}

export function newId(prefix: string): string {
  return `${prefix}_${randomToken(ID_CHARS)}`;
}

export function isId(prefix: string, text: string): boolean {
  return new RegExp(`^${prefix}_[${ALPHABET}]{${ID_CHARS}}$`).test(text);
}
