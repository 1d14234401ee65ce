import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, orNull, secretText, Timestamp } from "../../store/fields.ts";

const HttpsUrl = endpointUrl("https");
const Token = secretText(LIMITS.mcpTokenChars);
const Setting = z.string().max(LIMITS.mcpUrlChars);
const Expiry = z.iso.datetime({ offset: true });

const noSecret = z.literal("none");
const basic = z.literal("client_secret_basic");
const post = z.literal("client_secret_post");

const RefreshSettings = z.object({
  client_id: z.string(),
  token_endpoint: z.string(),
  token_endpoint_auth: z.union([z.object({ type: noSecret }), z.object({ type: basic }), z.object({ type: post })]),
  resource: z.string().nullable(),
  scope: z.string().nullable(),
});
export type RefreshSettings = z.infer<typeof RefreshSettings>;

export const McpAuth = z.discriminatedUnion("type", [
  z.object({ type: z.literal("static_bearer"), mcp_server_url: z.string() }),
  z.object({
    type: z.literal("mcp_oauth"),
    mcp_server_url: z.string(),
    expires_at: Timestamp.nullable(),
    refresh: RefreshSettings.nullable(),
  }),
]);
export type McpAuth = z.infer<typeof McpAuth>;

const RefreshCreate = z.strictObject({
  client_id: Setting.min(1),
  refresh_token: Token,
  token_endpoint: HttpsUrl,
  token_endpoint_auth: z.discriminatedUnion("type", [
    z.strictObject({ type: noSecret }),
    z.strictObject({ type: z.union([basic, post]), client_secret: Token }),
  ]),
  resource: Setting.nullish(),
  scope: Setting.nullish(),
});

export const McpAuthCreate = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("static_bearer"), mcp_server_url: HttpsUrl, token: Token }),
  z.strictObject({
    type: z.literal("mcp_oauth"),
    mcp_server_url: HttpsUrl,
    access_token: Token,
    expires_at: Expiry.nullish(),
    refresh: RefreshCreate.nullish(),
  }),
]);
export type McpAuthCreate = z.infer<typeof McpAuthCreate>;

const RefreshUpdate = z.strictObject({
  refresh_token: Token.nullish(),
  scope: Setting.nullish().describe("An empty one clears it."),
  token_endpoint_auth: z.strictObject({ type: z.union([basic, post]), client_secret: Token.nullish() }).nullish(),
});
export type RefreshUpdate = z.infer<typeof RefreshUpdate>;

export const McpAuthUpdate = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("static_bearer"), token: Token.nullish() }),
  z.strictObject({
    type: z.literal("mcp_oauth"),
    access_token: Token.nullish(),
    expires_at: Expiry.nullish(),
    refresh: RefreshUpdate.nullish(),
  }),
]);
export type McpAuthUpdate = z.infer<typeof McpAuthUpdate>;

const HttpExcerpt = namedObject("HttpExcerpt", {
  status_code: z.int(),
  content_type: z.string(),
  body: z.string(),
  body_truncated: z.boolean(),
});
export type HttpExcerpt = z.infer<typeof HttpExcerpt>;

const RefreshOutcome = z.object({
  status: z.enum(["succeeded", "failed", "connect_error", "no_refresh_token"]),
  http_response: orNull(HttpExcerpt),
});
export type RefreshOutcome = z.infer<typeof RefreshOutcome>;

export const CredentialValidation = namedObject("CredentialValidation", {
  type: z.literal("vault_credential_validation"),
  credential_id: z.string(),
  vault_id: z.string(),
  validated_at: Timestamp,
  status: z.enum(["valid", "invalid", "unknown"]),
  has_refresh_token: z.boolean(),
  mcp_probe: z.object({ method: z.string(), http_response: orNull(HttpExcerpt) }).nullable(),
  refresh: RefreshOutcome.nullable(),
});
export type CredentialValidation = z.infer<typeof CredentialValidation>;

/** An address that is shown in responses and logs, so it may hold no password. */
export function endpointUrl(...schemes: string[]): z.ZodString {
  const isValid = (text: string): boolean => {
    const url = /[\s#]/.test(text) ? null : URL.parse(text);
    return url !== null && schemes.includes(url.protocol.slice(0, -1)) && url.username + url.password === "";
  };
  return z
    .string()
    .max(LIMITS.mcpUrlChars)
    .refine(isValid, `must be an ${schemes.join(" or ")} URL, with no user name, password or #`);
}
