// `url_sources` of `web_fetch`: where a URL must have appeared for the model to fetch it.
import { z } from "zod";
import { LIMITS } from "../limits.ts";

const All = z.strictObject({ type: z.literal("all") });
const None = z.strictObject({ type: z.literal("none") });
const Switch = z.discriminatedUnion("type", [All, None]);

type ToolList = { type: "tool_reference"; name: string }[];
type ToolFilter = z.infer<typeof Switch> | { type: "only"; tools: ToolList } | { type: "except"; tools: ToolList };

function filterOf(name: z.ZodType<string>): z.ZodType<ToolFilter> {
  const tools = z
    .array(z.strictObject({ type: z.literal("tool_reference"), name }))
    .min(1)
    .max(LIMITS.agentTools);
  const only = z.strictObject({ type: z.literal("only"), tools });
  return z.discriminatedUnion("type", [All, None, only, only.extend({ type: z.literal("except") })]);
}

const ClientFilter = filterOf(z.string());
const ServerFilter = filterOf(z.enum(["web_fetch", "web_search"]));

export const UrlSources = z
  .object({
    user_input: Switch.nullable(),
    client_tool_results: ClientFilter.nullable(),
    server_tool_results: ServerFilter.nullable(),
  })
  .meta({ id: "UrlSources" });
export type UrlSources = z.infer<typeof UrlSources>;

const Shorthand = z.enum(["all", "none"]).transform((type) => ({ type }));

/** Parses to the form that responses show. */
export const UrlSourcesParams = z
  .strictObject({
    user_input: z.union([Switch, Shorthand]).nullish(),
    client_tool_results: z.union([ClientFilter, Shorthand]).nullish(),
    server_tool_results: z.union([ServerFilter, Shorthand]).nullish(),
  })
  .transform(({ user_input = null, client_tool_results = null, server_tool_results = null }): UrlSources => ({
    user_input,
    client_tool_results,
    server_tool_results,
  }));

export function toolsNamedBy(filter: ToolFilter | null | undefined): string[] {
  return filter && "tools" in filter ? filter.tools.map(({ name }) => name) : [];
}

export function admits(filter: ToolFilter | null, tool: string): boolean {
  const { type } = filter ?? { type: "all" };
  return toolsNamedBy(filter).includes(tool) ? type === "only" : type === "all" || type === "except";
}
