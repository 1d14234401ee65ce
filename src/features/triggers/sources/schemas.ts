// The exact forms of a trigger's `source`. `belay apply` checks files by them, so they import none of the server's code.

import { z } from "zod";
import { LIMITS } from "../../../limits.ts";
import * as github from "./github/settings.ts";
import * as slack from "./slack/schemas.ts";

export const FIELDS = {
  webhook: {
    settings: {
      thread_pointer: z
        .string()
        .max(LIMITS.nameChars)
        .regex(/^(\/([^~/]|~[01])*)+$/, "must be a JSON Pointer such as /incident/id")
        .nullish()
        .describe("A JSON Pointer to the value that picks the session. Without one, each delivery has its own."),
    },
    secrets: {},
  },
  github: { settings: github.settings, secrets: {} },
  slack: { settings: slack.settings, secrets: slack.secrets },
};

export type SourceFields = { type: string } & Record<string, unknown>;
type Fields = Record<"settings" | "secrets", z.ZodRawShape>;

export function unionOf(shapeOf: (fields: Fields) => z.ZodRawShape): z.ZodType<SourceFields, SourceFields> {
  const variants = Object.entries(FIELDS).map(([type, fields]) =>
    z.strictObject({ type: z.literal(type), ...shapeOf(fields) }),
  );
  return z.discriminatedUnion("type", variants as [(typeof variants)[number]]);
}

export const SourceSettings = unionOf(({ settings }) => settings);
export const SourceParams = unionOf(({ settings, secrets }) => ({ ...settings, ...secrets }));
export const SourcePatch = unionOf(({ settings, secrets }) => ({
  ...settings,
  ...z.object(secrets).partial().shape,
})).describe("Replaces all its settings. A secret that is left out stays.");
