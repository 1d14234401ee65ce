import { z } from "zod";

export const OutboundRequest = z
  .object({
    method: z.string(),
    url: z.string(),
    safe: z.boolean().describe("It changes nothing outside, so it may be repeated."),
    refusal: z.string().nullable().describe("Why it was not sent."),
    credentials: z
      .array(z.string())
      .optional()
      .describe("The `secret_name`, or for MCP and repositories the id, of each credential that it was to carry."),
    mcp_server: z.string().optional().describe("The MCP server for which Belay itself sent it."),
    approved_by: z.string().optional().describe("The `request_network` call whose approval it used up."),
  })
  .meta({ id: "OutboundRequest" });
export type OutboundRequest = z.infer<typeof OutboundRequest>;
