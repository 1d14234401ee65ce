import { oneLine } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Terminal } from "./terminal.ts";

const GAP = "  ";
const FEWEST_LAST_COLUMNS = 20;

/** Aligns rows, a line each. The last column is cut to fit `columns`. */
export function table(rows: string[][], columns: number): string[] {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell, columns)));
  const widths = (cells[0] ?? []).map((_, index) =>
    cells.reduce((width, row) => Math.max(width, row[index]?.length ?? 0), 0),
  );
  return cells.map((row) => {
    const start = row
      .slice(0, -1)
      .map((cell, index) => cell.padEnd(widths[index] ?? 0) + GAP)
      .join("");
    return (start + oneLine(row.at(-1) ?? "", Math.max(columns - start.length, FEWEST_LAST_COLUMNS))).trimEnd();
  });
}

export function printTable(terminal: Terminal, headings: string[], rows: string[][], columns = terminal.columns): void {
  for (const [index, line] of table([headings, ...rows], columns).entries()) {
    terminal.line(line, index === 0 ? "bold" : undefined);
  }
}

export interface LimitOptions {
  limit: number;
  all?: true;
}

interface List<Item> extends Partial<LimitOptions> {
  /** Each column's heading, and its cell for an item. */
  cells: Record<string, (item: Item) => string>;
  /** The headings of the columns that are left out when all their cells are empty. */
  optional?: string[];
  /** The note for a list with no item. */
  empty: string;
  /** No cell is cut to fit the terminal. */
  isWhole?: true;
}

/** Prints items as a table, or with --json as values. Resolves to those that it printed. */
export async function printList<Item extends object>(
  terminal: Terminal,
  items: AsyncIterable<Item> | Iterable<Item>,
  { cells, optional = [], empty, isWhole, limit, all }: List<Item>,
): Promise<Item[]> {
  const shown: Item[] = [];
  let hasMore = false;
  for await (const item of items) {
    hasMore = !all && shown.length === limit;
    if (hasMore) break;
    terminal.value(item);
    shown.push(item);
  }
  const columns = Object.entries(cells).filter(([heading, cell]) => !optional.includes(heading) || shown.some(cell));
  const headings = columns.map(([heading]) => heading);
  const rows = shown.map((item) => columns.map(([, cell]) => cell(item)));
  if (rows.length > 0) printTable(terminal, headings, rows, isWhole && Infinity);
  else terminal.note(empty);
  if (hasMore) terminal.note("There are more. See them with --limit or --all.");
  return shown;
}

/** Prints a heading and the first items, unless there are none, and counts the rest. */
export function printSome<Item>(
  terminal: Terminal,
  heading: string,
  items: Item[],
  show: (item: Item) => void,
  most: number = LIMITS.cliListedFiles,
): void {
  if (items.length === 0) return;
  terminal.line(`\n${heading}`, "bold");
  for (const item of items.slice(0, most)) show(item);
  if (items.length > most) terminal.line(`  … and ${items.length - most} more`, "dim");
}
