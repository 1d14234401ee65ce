// The API's own schemas say how a file is to be read, so no field is listed a second time here.
import { z } from "zod";
import { type Body, fieldOf, folded, mistakeAt, type Scalar, textOf, type Tree } from "./tree.ts";

type Schema = z.core.$ZodType;

const TRUTHS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

/** Each form that `schema` takes, without its wrappers. */
function formsOf(schema: Schema): Schema[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return formsOf(schema.unwrap());
  if (schema instanceof z.ZodPipe) return formsOf(schema.in);
  return schema instanceof z.ZodUnion ? schema.options.flatMap(formsOf) : [schema];
}

function wordsOf(schema: Schema | undefined): string[] {
  const words = (schema ? formsOf(schema) : []).flatMap((form): unknown[] =>
    form instanceof z.ZodEnum ? form.options : form instanceof z.ZodLiteral ? [...form.values] : [],
  );
  return words.filter((word) => typeof word === "string");
}

/** The fields of those objects among `forms` that have this `type`, or of them all if none has. */
function fieldsOf(forms: Schema[], type: unknown): [string, Schema][] {
  const shapes = forms.filter((form) => form instanceof z.ZodObject).map((form): z.ZodRawShape => form.shape);
  const typed = shapes.filter((shape) => wordsOf(shape.type).some((word) => folded(word) === folded(String(type))));
  return (typed.length > 0 ? typed : shapes).flatMap((shape) => Object.entries(shape));
}

function meaningOf({ value, text }: Scalar, forms: Schema[]): unknown {
  if (value === null) return null;
  if (forms.some((form) => form instanceof z.ZodString)) return text;
  if (forms.some((form) => form instanceof z.ZodBoolean) && Object.hasOwn(TRUTHS, folded(text))) {
    return TRUTHS[folded(text)];
  }
  if (forms.some((form) => form instanceof z.ZodNumber) && /^\d+(_\d{3})*$/.test(text)) return Number(folded(text));
  return forms.flatMap(wordsOf).find((word) => folded(word) === folded(text)) ?? value;
}

/**
 * Spells keys and fixed words as the API does, and gives each scalar the type that its field takes. What fits no field
 * is left for validation to refuse. The user's own keys, as in `metadata`, are never changed.
 */
export function shaped<T extends Tree>(tree: T, schemas: Schema[]): T {
  const forms = schemas.flatMap(formsOf);
  if (tree.is === "link") return tree;
  if (tree.is === "scalar") return { ...tree, value: meaningOf(tree, forms) };
  if (tree.is === "list") {
    const elements = forms.filter((form) => form instanceof z.ZodArray).map((form) => form.element);
    return { ...tree, items: tree.items.map((item) => shaped(item, elements)) };
  }
  const known = fieldsOf(forms, textOf(fieldOf(tree, "type")));
  const values = forms.filter((form) => form instanceof z.ZodRecord).map((form) => form.valueType);
  const fields = new Map<string, Tree>();
  for (const [key, field] of tree.fields) {
    const matches = known.filter(([name]) => folded(name) === folded(key));
    const name = matches[0]?.[0] ?? key;
    if (fields.has(name)) throw mistakeAt(field, `${key}: is given twice`);
    fields.set(name, shaped(field, [...matches.map(([, schema]) => schema), ...values]));
  }
  return { ...tree, fields };
}

function isBody(value: unknown): value is Body {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** An update keeps whatever it leaves out, so a line that was taken out of a file has to be sent as a null. */
export function withNulls(body: Body, schema: Schema): Body {
  const filled = { ...body };
  for (const [name, field] of fieldsOf(formsOf(schema), body.type)) {
    const value = body[name];
    if (isBody(value)) filled[name] = withNulls(value, field);
    else if (value === undefined && z.safeParse(field, null).success) filled[name] = null;
  }
  return filled;
}

/** The part of a resource that `schema` can set, without what the server keeps track of by itself. */
export function settableIn(resource: Body, schema: Schema): Body {
  const fields = fieldsOf(formsOf(schema), resource.type);
  if (fields.length === 0) return resource;
  const settable = fields.flatMap(([name, field]): [string, unknown][] => {
    const value = resource[name];
    return value == null ? [] : [[name, isBody(value) ? settableIn(value, field) : value]];
  });
  return Object.fromEntries(settable);
}
