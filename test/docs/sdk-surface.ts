// The routes and request types of the Anthropic SDK, read from the TypeScript sources that it ships.

import { globSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseAst } from "vitest/node";

const ROOT = fileURLToPath(new URL("../../node_modules/@anthropic-ai/sdk/src/", import.meta.url));

/** A type, as far as a request's schema must know it. A list has the shape of its items. */
export interface Shape {
  isList?: boolean;
  /** The interfaces among its variants. */
  objects: { name: string; fields: Map<string, { isRequired: boolean; shape: () => Shape }> }[];
  /** The other variants: each literal, and a sample of each primitive type. */
  values: { value: unknown; isLiteral?: boolean }[];
}

const SAMPLES = { TSStringKeyword: ["x"], TSNumberKeyword: [1], TSBooleanKeyword: [true] };

const nameOf = (key) => key.name ?? key.value;

/** Bedrock's resources repeat the same routes for another host. */
const FILES = globSync("{resources/beta/**/*.ts,core/pagination.ts}", { cwd: ROOT })
  .filter((file) => !file.includes("bedrock"))
  .toSorted()
  .map((file) => {
    const source = readFileSync(ROOT + file, "utf8");
    const declarations = parseAst(source, { lang: "ts" }).body.flatMap(({ declaration }) => declaration ?? []);
    return { file, source, declarations };
  });

/** A name is looked up in the file that uses it first, since names such as `VersionListParams` are reused. */
function declared(name: string, home) {
  const isNamed = ({ id, type }) => id?.name === name && type !== "TSModuleDeclaration";
  const file = [home, ...FILES].find(({ declarations }) => declarations.some(isNamed));
  return file && { file, node: file.declarations.find(isNamed) };
}

function fieldsOf(members, file) {
  return members
    .filter(({ type }) => type === "TSPropertySignature")
    .map(({ key, optional, typeAnnotation }) => [
      nameOf(key),
      { isRequired: !optional, shape: () => shapeOf(typeAnnotation.typeAnnotation, file) },
    ]);
}

function named(name: string, home): Shape {
  const { file, node } = declared(name, home) ?? {};
  if (!node) return { objects: [], values: [] };
  if (node.type === "TSTypeAliasDeclaration") return shapeOf(node.typeAnnotation, file);
  const inherited = node.extends.flatMap(({ expression }) => [...named(expression.name, file).objects[0].fields]);
  return { objects: [{ name, fields: new Map([...inherited, ...fieldsOf(node.body.body, file)]) }], values: [] };
}

function shapeOf(type, file): Shape {
  if (type.type === "TSUnionType") {
    const variants = type.types.map((variant) => shapeOf(variant, file));
    const [objects, values] = ["objects", "values"].map((key) => variants.flatMap((variant) => variant[key]));
    return { objects, values, isList: variants.some(({ isList }) => isList) };
  }
  if (type.type === "TSTypeReference") {
    const name = type.typeName.right?.name ?? type.typeName.name;
    return name === "Array" ? { ...shapeOf(type.typeArguments.params[0], file), isList: true } : named(name, file);
  }
  if (type.literal) return { objects: [], values: [{ value: type.literal.value, isLiteral: true }] };
  return { objects: [], values: (SAMPLES[type.type] ?? []).map((value) => ({ value })) };
}

function pathsIn(source: string): string[] {
  const code = source.replaceAll(/\/\*\*.*?\*\//gs, "");
  return (code.match(/(?<=['`])\/v1\/[^'`?]+/g) ?? []).map((path) => path.replaceAll("${", "{"));
}

function routeOf(method, file) {
  const text = file.source.slice(method.start, method.end);
  const [, verb] = /this\._client\s*\.(get|post|put|patch|delete)(?:APIList)?\b/.exec(text) ?? [];
  const path = pathsIn(text)[0];
  if (!verb || !path) return [];
  const parameter = method.value.params
    .map((one) => one.left ?? one)
    .find(({ name }) => /^(params|body|query)$/.test(name));
  const [, taken = "", rest] = /const \{([^}]*?)(?:\.\.\.(\w+))?\s*\} =\s*params/.exec(text) ?? [];
  const inQuery = /\bquery: \{([^}]*)\}/.exec(text)?.[1] ?? "";
  const has = (list: string, field: string) => list.split(/[\s,]+/).includes(field);
  return {
    /** Such as `POST /v1/agents/{agent_id}`. */
    name: `${verb.toUpperCase()} ${path}`,
    params: parameter ? shapeOf(parameter.typeAnnotation.typeAnnotation, file).objects : [],
    /** Where a field of `params` is sent. One that goes in the path or in a header has no place. */
    placeOf: (field: string) =>
      has(inQuery, field) ? "query" : has(taken, field) ? undefined : (rest ?? parameter.name),
  };
}

export const SDK_ROUTES = FILES.flatMap((file) =>
  file.declarations
    .filter(({ type }) => type === "ClassDeclaration")
    .flatMap(({ body }) => body.body.filter(({ type }) => type === "MethodDefinition"))
    .flatMap((method) => routeOf(method, file)),
);

/** Every path in the sources, so that a route which the above misreads cannot go unnoticed. */
export const SDK_PATHS = FILES.flatMap(({ source }) => pathsIn(source));
