import { z } from "zod";

export const OutboundRequest = z
  .object({
    method: z.string(),
    url: z.string(),
    safe: z.boolean().describe("It changes nothing outside, so it may be repeated."),
    refusal: z.string().nullable().describe("Why it was not sent."),
    credentials: z.array(z.string()).optional().describe("The `secret_name` of each credential that it was to carry."),
    approved_by: z.string().optional().describe("The `request_network` call whose approval it used up."),
  })
  .meta({ id: "OutboundRequest" });
export type OutboundRequest = z.infer<typeof OutboundRequest>;
