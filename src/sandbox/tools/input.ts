import type { z } from "zod";
import type { JsonObject } from "../../core/json.ts";

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "an array",
};

const UNITS: Record<string, string> = { string: "character", array: "item" };

/** `comparison` is such as "at least". A server tool's schema may have any bound, on a number or on a length. */
function mustBe(comparison: string, bound: number | bigint, origin: string): string {
  const unit = UNITS[origin];
  return unit ? `must have ${comparison} ${bound} ${unit}${bound === 1 ? "" : "s"}` : `must be ${comparison} ${bound}`;
}

/** The words that follow a field's name. Zod's own messages speak of things that JSON lacks, such as `undefined`. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return issue.input == null ? "is required" : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case "too_small":
      if (issue.exact) return mustBe("exactly", issue.minimum, issue.origin);
      if (issue.origin in UNITS && issue.minimum === 1) return "must not be empty";
      return mustBe(issue.inclusive === false ? "over" : "at least", issue.minimum, issue.origin);
    case "too_big":
      if (issue.exact) return mustBe("exactly", issue.maximum, issue.origin);
      return mustBe(issue.inclusive === false ? "under" : "at most", issue.maximum, issue.origin);
    case "unrecognized_keys":
      return `there is no field named ${issue.keys.map((key) => JSON.stringify(key)).join(" or ")}`;
    default:
      return undefined;
  }
}

/** `problem` is written for the model. The loop has already forgiven the slips that `mendInput` knows. */
export async function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: JsonObject,
): Promise<{ data: z.output<Schema> } | { problem: string }> {
  const parsed = await schema.safeParseAsync(input, { error: explain });
  if (parsed.success) return { data: parsed.data };
  // A value of the wrong type fails the later checks too, for reasons that would mislead.
  const byField = Map.groupBy(parsed.error.issues, ({ path }) => path.join("."));
  const problems = Array.from(byField, ([field, [first]]) => `${field} ${first?.message}`.trim());
  return { problem: `Nothing was done: ${problems.join("; ")}.` };
}
