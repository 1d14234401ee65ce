// A provider that refuses one tool refuses the whole request, so schemas are brought into a form that all of them take.
// A change to that form changes the prefix of running sessions, to which their caches and signed reasoning are bound.
import type { LanguageModelV4FunctionTool } from "@ai-sdk/provider";
import { fitsDepth, isJsonObject, type Json, jsonBytes, type JsonObject } from "../core/json.ts";
import type { ToolSpec } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import { aliasOf } from "./aliases.ts";
import type { Dialect } from "./provider.ts";

/** The strictest of the providers' rules for argument names. */
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;
/** Anthropic or OpenAI refuses these at the top of a schema, even outside strict mode. */
const REFUSED_AT_ROOT = ["oneOf", "anyOf", "allOf", "not", "enum"];
/** Keywords whose value is a schema, or a list of them. */
const NESTING = [
  "items",
  "prefixItems",
  "additionalProperties",
  "oneOf",
  "anyOf",
  "allOf",
  "not",
  "if",
  "then",
  "else",
];
/** Keywords whose value holds schemas by name. */
const NAMING = ["properties", "patternProperties", "$defs", "definitions"];
const LONGEST_COUNT = 256;

/** Why a tool with this schema cannot be offered, if it cannot. */
export function schemaFlaw(schema: JsonObject): string | null {
  if (!fitsDepth(schema, LIMITS.jsonDepthLevels)) return "its schema is nested too deeply";
  if (jsonBytes(schema) > LIMITS.toolSchemaBytes) return "its schema is too large";
  const isPortable = Object.keys(schema.properties ?? {}).every((name) => ARGUMENT_NAME.test(name));
  return isPortable ? null : "models do not take the name of one of its arguments";
}

/** Anthropic takes a tuple only as draft 2020-12 writes it, and OpenAI no array without `items`. */
function withItems(schema: JsonObject): JsonObject {
  const { items, additionalItems, ...rest } = schema;
  if (Array.isArray(items))
    return { ...rest, prefixItems: items, items: isJsonObject(additionalItems) ? additionalItems : {} };
  return items === undefined && [schema.type].flat().includes("array") ? { ...schema, items: {} } : schema;
}

/**
 * llama.cpp writes a grammar rule for each repetition and fails at 2,000, so long counts are dropped. The tool still
 * checks them.
 */
function withoutLongCounts(schema: JsonObject): JsonObject {
  const isLong = (keyword: string, value: Json): boolean =>
    /^(min|max)(Length|Items)$/.test(keyword) && Number(value) > LONGEST_COUNT;
  return Object.fromEntries(Object.entries(schema).filter(([keyword, value]) => !isLong(keyword, value)));
}

/** Recurses only into keywords that hold schemas, since the value of `default` or `enum` is data. */
function mapSchemas(schema: Json, change: (schema: JsonObject) => JsonObject): Json {
  const enter = (inner: Json): Json => mapSchemas(inner, change);
  if (Array.isArray(schema)) return schema.map(enter);
  if (!isJsonObject(schema)) return schema;
  return mapValues(change(schema), (value, keyword) => {
    if (NESTING.includes(keyword)) return enter(value);
    return NAMING.includes(keyword) && isJsonObject(value) ? mapValues(value, enter) : value;
  });
}

function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** Every request repeats the tools, so each is converted once for as long as it is in memory. */
const converted = new WeakMap<ToolSpec, { compilesSchemas?: boolean; tool: LanguageModelV4FunctionTool }>();

export function toTool(spec: ToolSpec, dialect: Dialect): LanguageModelV4FunctionTool {
  const { compilesSchemas } = dialect;
  const known = converted.get(spec);
  if (known && known.compilesSchemas === compilesSchemas) return known.tool;
  const tool = convert(spec, dialect);
  converted.set(spec, { compilesSchemas, tool });
  return tool;
}

/**
 * Strict mode stays off, since it accepts few schemas. Keywords that the root may not have move into the description.
 */
function convert({ name, description, inputSchema }: ToolSpec, dialect: Dialect): LanguageModelV4FunctionTool {
  const schema = mapSchemas(inputSchema, (each) => withItems(dialect.compilesSchemas ? withoutLongCounts(each) : each));
  const entries = Object.entries(schema as JsonObject).filter(([keyword]) => keyword !== "$schema");
  const kept = Object.fromEntries(entries.filter(([keyword]) => !REFUSED_AT_ROOT.includes(keyword)));
  const moved = entries.filter(([keyword]) => REFUSED_AT_ROOT.includes(keyword));
  const rule = moved.length > 0 ? `\n\nThe input must also match: ${JSON.stringify(Object.fromEntries(moved))}` : "";
  return {
    type: "function",
    name: aliasOf(name),
    description: description + rule,
    inputSchema: { type: "object", properties: {}, ...kept },
  };
}
