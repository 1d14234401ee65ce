// Forgives the two slips whose meaning is plain, by a tool's JSON Schema and at any depth: null for a field that is
// left out, and a number, boolean, array or object that is written as a string.

import { isJsonObject, type Json, type JsonObject } from "../json.ts";

/** References may form a cycle, or fan out without end. A schema that takes more visits is not understood. */
const SCHEMA_VISITS = 64;

function field(value: Json | undefined, name: string): Json | undefined {
  return isJsonObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** The typed schemas of which a value must match one. Null if it may be of any type, or that is not known. */
function alternatives(schema: Json | undefined, root: JsonObject): JsonObject[] | null {
  const found: JsonObject[] = [];
  const open = [schema];
  for (const [visits, next] of open.entries()) {
    if (visits >= SCHEMA_VISITS || !isJsonObject(next)) return null;
    const { type, $ref, anyOf = next.oneOf } = next;
    if (type !== undefined) found.push(next);
    else if (Array.isArray(anyOf)) open.push(...anyOf.slice(0, SCHEMA_VISITS));
    else if (typeof $ref === "string" && $ref.startsWith("#")) {
      open.push($ref.split("/").slice(1).reduce<Json | undefined>(field, root));
    } else return null;
  }
  return found;
}

function takes({ type, nullable }: JsonObject, value: Json): boolean {
  const types = [type].flat();
  if (value === null) return types.includes("null") || nullable === true;
  if (Number.isInteger(value) && types.includes("integer")) return true;
  return types.includes(Array.isArray(value) ? "array" : typeof value);
}

function unquoted(text: string): Json {
  try {
    // A number that a double cannot hold would silently become another.
    return JSON.parse(text, (_, value: Json) => {
      if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError();
      return value;
    }) as Json;
  } catch {
    return text;
  }
}

export function mendInput(input: JsonObject, root: JsonObject, levels: number): JsonObject {
  const mend = (written: Json, schema: Json | undefined, left: number): Json => {
    const options = left > 0 ? alternatives(schema, root) : null;
    const takersOf = (value: Json): JsonObject[] => options?.filter((option) => takes(option, value)) ?? [];
    const value =
      options && typeof written === "string" && takersOf(written).length === 0 ? unquoted(written) : written;
    const [taker, rival] = takersOf(value);
    if (!taker) return written;
    if (rival) return value;
    if (Array.isArray(value)) return taker.prefixItems ? value : value.map((item) => mend(item, taker.items, left - 1));
    return isJsonObject(value) ? mendFields(value, taker, left - 1) : value;
  };
  const mendFields = (object: JsonObject, schema: JsonObject, left: number): JsonObject => {
    const { properties, required, additionalProperties } = schema;
    const isLeftOut = (name: string): boolean => {
      if (field(properties, name) === undefined) return additionalProperties === false && !schema.patternProperties;
      if (Array.isArray(required) && required.includes(name)) return false;
      return alternatives(field(properties, name), root)?.some((option) => takes(option, null)) === false;
    };
    const given = Object.entries(object).filter(([name, value]) => value !== null || !isLeftOut(name));
    return Object.fromEntries(given.map(([name, value]) => [name, mend(value, field(properties, name), left)]));
  };
  return mendFields(input, root, levels - 1);
}
