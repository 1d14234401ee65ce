// What every contender of the `steps` row is given. Workers import this too, so it needs nothing of Node.

export const TOOL = { name: "lookup", description: "Looks up the record with this number." };

export const lookUp = (number: number): string => String(number).padStart(1000, "0");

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
