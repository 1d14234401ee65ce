import type { VNode } from "preact";
import { Fold } from "../ui/fold.tsx";
import { Markdown } from "../ui/markdown.tsx";

/** The part of JSON Schema that the reference shows. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

export type Schemas = Record<string, Schema>;

const nameOf = ({ $ref }: Schema): string | undefined => $ref?.split("/").at(-1);
const partsOf = (schema: Schema): Schema[] => schema.oneOf ?? schema.anyOf ?? schema.allOf ?? [];

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return typeOf(schema.items).replace(/^(.* \| .*)$/, "($1)") + "[]";
  const types = partsOf(schema).length > 0 ? partsOf(schema).map(typeOf) : [schema.type ?? "any"].flat();
  return nameOf(schema) ?? [...new Set(types)].join(" | ");
}

/** The kinds of object that a value may be, or be a list of. */
function shapesOf(schema: Schema, schemas: Schemas): Schema[] {
  const own = schemas[nameOf(schema) ?? ""] ?? schema;
  if (own.properties) return [own];
  return (own.items ? [own.items] : partsOf(own)).flatMap((part) => shapesOf(part, schemas));
}

interface Props {
  /** Unique in the page. */
  id: string;
  schema: Schema;
  schemas: Schemas;
}

export function Property({
  id,
  name,
  isRequired,
  schema,
  schemas,
}: Props & { name: string; isRequired?: boolean }): VNode {
  const hasFields = shapesOf(schema, schemas).length > 0;
  const named = schemas[nameOf(schema) ?? ""];
  const description = schema.description ?? named?.description;
  const summary = (
    <span class="signature">
      <code>{name}</code>
      <span class="muted">{typeOf(hasFields ? schema : (named ?? schema))}</span>
      {isRequired && <small class="warn">required</small>}
      {schema.default !== undefined && <small class="muted">default {JSON.stringify(schema.default)}</small>}
    </span>
  );
  const about = description && <Markdown text={description} />;
  return (
    <div class="property">
      {hasFields ? (
        <Fold id={id} summary={summary}>
          {about}
          <Fields id={id} schema={schema} schemas={schemas} />
        </Fold>
      ) : (
        <div class="leaf">
          {summary}
          {about}
        </div>
      )}
    </div>
  );
}

export function Fields({ id, schema, schemas }: Props): VNode {
  const shapes = shapesOf(schema, schemas);
  const { properties = {}, required = [] } = shapes[0] ?? {};
  const children =
    shapes.length > 1
      ? shapes.map((shape, index) => {
          const type = shape.properties?.type;
          return { name: type?.enum ? typeOf(type) : `form ${index + 1}`, schema: shape };
        })
      : Object.entries(properties).map(([name, field]) => ({
          name,
          schema: field,
          isRequired: required.includes(name),
        }));
  return (
    <>
      {children.map((child, index) => (
        <Property key={index} id={`${id}/${index}`} schemas={schemas} {...child} />
      ))}
    </>
  );
}
