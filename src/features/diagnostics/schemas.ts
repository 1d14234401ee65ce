import { z } from "zod";
import { namedObject } from "../../store/fields.ts";

export const Finding = namedObject("Finding", {
  check: z.string().describe("What was checked, such as `database`."),
  status: z.enum(["ok", "warning", "error"]),
  message: z.string(),
  advice: z.string().nullable().describe("What to do about it. Null when the status is `ok`."),
});
export type Finding = z.infer<typeof Finding>;

export const Diagnostics = namedObject("Diagnostics", {
  type: z.literal("diagnostics"),
  version: z.string(),
  findings: z.array(Finding),
});
export type Diagnostics = z.infer<typeof Diagnostics>;
