export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

export const rounded = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** Prints the median and the range, and returns the median. */
export function summarize(name: string, values: readonly number[], unit: string): number {
  const range = `${rounded(Math.min(...values))} to ${rounded(Math.max(...values))}`;
  console.log(`${name}: ${rounded(median(values))} ${unit} (median of ${values.length}; ${range})`);
  return median(values);
}

/** A miss makes the process exit with 1. */
export function expectAtMost(name: string, value: number, most: number): void {
  const isMet = value <= most;
  console.log(`${isMet ? "met   " : "MISSED"} ${name}: ${rounded(value)}, at most ${rounded(most)}`);
  if (!isMet) process.exitCode = 1;
}

/** A target that could not be checked is not met either. */
export function unmeasured(name: string, remedy: string): void {
  console.log(`NO DATA ${name}: ${remedy}`);
  process.exitCode = 1;
}
