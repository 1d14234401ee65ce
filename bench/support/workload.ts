// What every contender of the `steps` row is given. Workers import this too, so it needs nothing of Node.

export const TOOL = { name: "lookup", description: "Looks up the record with this number." };

/** 1,000 characters of seeded noise in base64, which compresses less than any prose or code. */
export function lookUp(number: number): string {
  let state = number;
  const nextByte = (): number => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) >>> 24;
  return btoa(String.fromCharCode(...Array.from({ length: 750 }, nextByte)));
}

/** What the Durable Objects of one Worker have written since it started. */
export interface Written {
  rows: number;
  /** The rows by table. */
  tables: Record<string, number>;
}

/** What one object holds. */
export interface Held {
  databaseBytes: number;
  alarm: number | null;
}
