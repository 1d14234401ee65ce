import { dereference, type Schema } from "@cfworker/json-schema";
import { z } from "zod";
import type { SessionSpec } from "../../core/config.ts";
import { messageOf } from "../../core/errors.ts";
import { jsonBytes, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import { notSupported, reporting } from "../../store/fields.ts";

declare module "../../core/agent.ts" {
  interface AgentSpec {
    outputSchema?: JsonObject | undefined;
  }
}

declare module "../../core/config.ts" {
  interface SessionSettings {
    /** It outranks the agent's. */
    output_schema?: JsonObject | undefined;
  }
}

export function outputSchemaOf({ settings, agent }: SessionSpec): JsonObject | undefined {
  return settings.output_schema ?? agent.outputSchema;
}

/** A copy of the schema, and each schema in it by its URI. */
export function indexed(schema: JsonObject): { root: Schema; parts: Record<string, Schema | boolean> } {
  const root = structuredClone(schema) as Schema;
  return { root, parts: dereference(root) };
}

/** The validator ignores the second, and may run the patterns in the others on a backtracking engine. */
const UNCHECKED_KEYWORDS = ["patternProperties", "$dynamicRef", "dependencies"];

/** Escapes and classes are matched whole, so that nothing in them is taken for a group. */
const PATTERN_TOKEN = /(\(\?<?[=!]|\\[1-9k])|\\.|\[(?:\\.|[^\\\]])*\]?/gs;

/** Whether it has a lookaround or a backreference, which RE2 lacks. */
function needsBacktracking(pattern: string): boolean {
  return pattern.matchAll(PATTERN_TOKEN).some(([, found]) => found !== undefined);
}

function schemaProblem(schema: JsonObject): string | null {
  if (jsonBytes(schema) > LIMITS.outputSchemaBytes) return `may be at most ${LIMITS.outputSchemaBytes} bytes as JSON`;
  try {
    const { parts } = indexed(schema);
    for (const part of Object.values(parts)) {
      if (typeof part === "boolean") continue;
      const keyword = UNCHECKED_KEYWORDS.find((name) => name in part);
      if (keyword) return notSupported(`a schema may not have ${keyword}`);
      if (part.pattern !== undefined && needsBacktracking(part.pattern))
        return notSupported("a pattern may not have a lookahead, a lookbehind or a backreference");
      if (part.__absolute_ref__ && !(part.__absolute_ref__ in parts))
        return "has a $ref to nothing in the schema itself";
    }
    return null;
  } catch (error) {
    return `is not a JSON Schema: ${messageOf(error).slice(0, LIMITS.quotedChars)}`;
  }
}

export const OutputSchema = (z.record(z.string(), z.unknown()) as z.ZodType as z.ZodType<JsonObject>)
  .superRefine(reporting(schemaProblem))
  .describe("A JSON Schema that every final answer must fit.");
