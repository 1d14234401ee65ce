// The options of `web_fetch` and `web_search`, in requests and in responses.

import { z } from "zod";
import { parseHost } from "../../core/policy/hosts.ts";
import { LIMITS } from "../../limits.ts";
import { namedObject, namedStrictObject, orNull } from "../../store/fields.ts";
import type { WEB_TOOLS } from "./names.ts";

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

/** Where a URL must have appeared for the model to fetch it. */
export const UrlSources = namedObject("UrlSources", {
  user_input: Switch.nullable(),
  client_tool_results: ClientFilter.nullable(),
  server_tool_results: ServerFilter.nullable(),
});
export type UrlSources = z.infer<typeof UrlSources>;

const Shorthand = z.enum(["all", "none"]).transform((type) => ({ type }));

/** Parses to the form that responses show. */
const UrlSourcesParams = z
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

export type WebToolName = (typeof WEB_TOOLS)[number];

function domains(
  parse: (text: string) => string | null,
  rule: string,
): z.ZodOptional<z.ZodNullable<z.ZodArray<z.ZodString>>> {
  const domain = z
    .string()
    .refine((text) => parse(text) !== null, `must be a domain such as docs.example.com, with no ${rule}`)
    .overwrite((text) => parse(text) ?? text);
  return z.array(domain).min(1, "must not be empty: leave the field out instead").max(LIMITS.webDomains).nullish();
}

function parseHostAndPath(text: string): string | null {
  const [, name = "", path = ""] = /^([^/]*)(\/[!-~]{0,200})?$/.exec(text) ?? [];
  const host = parseHost(name);
  return host && host + path;
}

const FetchDomains = domains(parseHost, "scheme, port, path or wildcard");
const SearchDomains = domains(parseHostAndPath, "scheme, port or wildcard");

const Place = z.string().min(1).max(LIMITS.nameChars).nullish();
export const LOCATION_FIELDS = {
  city: Place,
  region: Place,
  timezone: Place,
  country: z
    .string()
    .regex(/^[A-Z]{2}$/, "must be a country's two capital letters, such as DE")
    .nullish(),
};
const UserLocation = namedStrictObject("UserLocation", { type: z.literal("approximate"), ...LOCATION_FIELDS });

export const FETCH_PARAMS = {
  allowed_domains: FetchDomains,
  blocked_domains: FetchDomains,
  max_content_tokens: z.int().min(1).nullish(),
  url_sources: UrlSourcesParams.nullish(),
};

export const SEARCH_PARAMS = {
  allowed_domains: SearchDomains,
  blocked_domains: SearchDomains,
  user_location: orNull(UserLocation).optional(),
};

const filters = { allowed_domains: z.array(z.string()).optional(), blocked_domains: z.array(z.string()).optional() };

export const FetchOptions = z.object({
  ...filters,
  max_content_tokens: z.int().optional(),
  url_sources: orNull(UrlSources).optional(),
});
export type FetchOptions = z.infer<typeof FetchOptions>;

export const SearchOptions = z.object({ ...filters, user_location: UserLocation.optional() });
type SearchOptions = z.infer<typeof SearchOptions>;

/** The options that are set among a tool's parameters. */
export function webOptionsOf(params: object): FetchOptions & SearchOptions {
  const isOption = (key: string): boolean => key in FetchOptions.shape || key in SearchOptions.shape;
  return Object.fromEntries(Object.entries(params).filter(([key, value]) => isOption(key) && value != null));
}

/** An entry covers its domain and every name under it. */
export function domainRefusal({ allowed_domains, blocked_domains }: FetchOptions, host: string): string | null {
  const covers = (domain: string): boolean => `.${host}`.endsWith(`.${domain}`);
  if (blocked_domains?.some(covers)) return "The host is in the blocked_domains of web_fetch.";
  return allowed_domains?.some(covers) === false ? "The host is not in the allowed_domains of web_fetch." : null;
}
