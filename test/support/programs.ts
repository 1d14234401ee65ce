/**
 * Whether tests that need `program` can run, for `describe.runIf`. `problem` says why it does not work here, if it
 * does not. That is a loud skip on a developer's machine, and a failure in CI.
 */
export function available(program: string, problem: string | undefined): boolean {
  if (problem === undefined) return true;
  const message = `These tests need ${program}: ${problem}`;
  if (process.env.CI === "true") throw new Error(message);
  process.stderr.write(`\n!!! SKIPPED. ${message}\n\n`);
  return false;
}
