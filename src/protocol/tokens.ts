import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { Timestamp } from "./fields.ts";

export const TokenScope = z.enum(["read", "send", "upload", "approve"]);
export type TokenScope = z.infer<typeof TokenScope>;

export const SessionToken = z
  .object({
    type: z.literal("session_token"),
    token: z.string(),
    session_id: z.string(),
    scopes: z.array(TokenScope),
    expires_at: Timestamp,
  })
  .meta({ id: "SessionToken" });
export type SessionToken = z.infer<typeof SessionToken>;

export const SessionTokenCreate = z
  .strictObject({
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
  })
  .meta({ id: "SessionTokenCreate" });
export type SessionTokenCreate = z.infer<typeof SessionTokenCreate>;
