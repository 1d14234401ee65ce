import { z } from "zod";

export const OutboundRequest = z
  .object({
    method: z.string(),
    url: z.string(),
    safe: z.boolean().describe("It changes nothing outside, so it may be repeated."),
    refusal: z.string().nullable().describe("Why it was not sent."),
  })
  .meta({ id: "OutboundRequest" });
export type OutboundRequest = z.infer<typeof OutboundRequest>;
