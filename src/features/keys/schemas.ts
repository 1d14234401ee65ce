import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { Name, namedObject, namedStrictObject, orNull, Reference, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";
import { SpendLimit } from "../spending/schemas.ts";

export const KeyScope = z.enum(["read", "run", "approve", "admin", "work"]);
export type KeyScope = z.infer<typeof KeyScope>;

export const ApiKey = namedObject("ApiKey", {
  type: z.literal("api_key"),
  id: z.string(),
  name: z.string(),
  namespace_id: z.string(),
  scopes: z.array(KeyScope),
  environment_id: z.string().optional().describe("With the scope `work`: the environment that it serves."),
  spend_limit: orNull(SpendLimit),
  created_at: Timestamp,
  created_by: z.string().describe("The id of the key that made it, or `admin` for `BELAY_API_KEY`."),
  revoked_at: Timestamp.nullable(),
});
export type ApiKey = z.infer<typeof ApiKey>;

export const NewApiKey = ApiKey.extend({
  secret: z.string().nullable().describe("Shown once: it is null when the request repeats an earlier one."),
}).meta({ id: "NewApiKey" });
export type NewApiKey = z.infer<typeof NewApiKey>;

export const ApiKeyPage = pageOf(ApiKey, "ApiKeyPage");
export type ApiKeyPage = z.infer<typeof ApiKeyPage>;

export const ApiKeyCreate = z
  .strictObject({
    name: Name,
    scopes: z.array(KeyScope).min(1).max(KeyScope.options.length),
    environment_id: Reference.nullish().describe("With the scope `work`: the self-hosted environment that it serves."),
    spend_limit: orNull(SpendLimit).optional(),
    namespace_id: Reference.nullish().describe(
      "The namespace of the request by default. Only `BELAY_API_KEY` may name another.",
    ),
  })
  .refine(({ scopes }) => !scopes.includes("work") || scopes.every((scope) => scope === "work"), {
    path: ["scopes"],
    error: "work goes with no other scope",
  })
  .refine(({ scopes, environment_id }) => scopes.includes("work") === (environment_id != null), {
    path: ["environment_id"],
    error: "must be given with the scope work, and only then",
  })
  .meta({ id: "ApiKeyCreate" });
export type ApiKeyCreate = z.infer<typeof ApiKeyCreate>;

export const ApiKeyUpdate = z
  .strictObject({ name: Name, spend_limit: orNull(SpendLimit) })
  .partial()
  .meta({ id: "ApiKeyUpdate" });
export type ApiKeyUpdate = z.infer<typeof ApiKeyUpdate>;

export const CallerInfo = namedObject("Caller", {
  type: z.literal("caller"),
  key: ApiKey.pick({ id: true, name: true, scopes: true }).describe("The id of `BELAY_API_KEY` is `admin`."),
  namespace_id: z.string().describe("The namespace that the request works in."),
});
export type CallerInfo = z.infer<typeof CallerInfo>;

export const TokenScope = z.enum(["read", "send", "upload", "approve"]);
export type TokenScope = z.infer<typeof TokenScope>;

export const SessionToken = namedObject("SessionToken", {
  type: z.literal("session_token"),
  token: z.string(),
  session_id: z.string(),
  scopes: z.array(TokenScope),
  expires_at: Timestamp,
});
export type SessionToken = z.infer<typeof SessionToken>;

export const SessionTokenCreate = namedStrictObject("SessionTokenCreate", {
  scopes: z
    .array(TokenScope)
    .max(TokenScope.options.length)
    .nullish()
    .describe("`read` and `send` by default. Every token has `read`."),
  expires_in_s: z
    .int()
    .min(1)
    .max(LIMITS.tokenLifeMs / 1000)
    .nullish(),
});
export type SessionTokenCreate = z.infer<typeof SessionTokenCreate>;
