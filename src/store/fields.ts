import { z } from "zod";
import { RequestError } from "../core/errors.ts";
import { parsePattern } from "../core/policy/hosts.ts";
import { LIMITS } from "../limits.ts";

export const Timestamp = z.iso.datetime();
export const Name = z.string().max(LIMITS.nameChars).regex(/\S/, "must not be blank");
export const Description = z.string().max(LIMITS.descriptionChars);
/** An id that a client sends. One of the wrong form is not found, like any other unknown id. */
export const Reference = z.string().min(1).max(LIMITS.nameChars);
export const Version = z.int().min(1);

export const ShellText = z
  .string()
  .max(LIMITS.setupScriptChars)
  .refine((text) => !text.includes("\0"), "must not contain a NUL character");

export const VariableName = z
  .string()
  .max(LIMITS.nameChars)
  .regex(/^[A-Za-z_]\w*$/, "must be a name for an environment variable: letters, digits and _, with no digit first")
  .refine((name) => !/^(_|__proto__|PATH|HOME|PWD|OLDPWD|SHLVL)$/.test(name), "is a variable that the shell needs");

/** A secret that a client sends. It can go into a header, and can be redacted. */
export function secretText(maxChars: number): z.ZodString {
  return z
    .string()
    .min(LIMITS.shortestSecretChars, `must have at least ${LIMITS.shortestSecretChars} characters, to be redacted`)
    .max(maxChars)
    .regex(/^(?! )[ -~]*(?<! )$/, "must be printable ASCII, with no line break, and no space at either end")
    .meta({ writeOnly: true });
}

/** An object that the OpenAPI document lists under `id`. */
export function namedObject<Shape extends z.ZodRawShape>(id: string, shape: Shape): z.ZodObject<Shape> {
  return z.object(shape).meta({ id }) as z.ZodObject<Shape>;
}

/** The same for a request, which may have no other fields. */
export function namedStrictObject<Shape extends z.ZodRawShape>(
  id: string,
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape).meta({ id }) as z.ZodObject<Shape, z.core.$strict>;
}

/** A refinement that reports what `problemOf` finds wrong with a value, if anything. */
export function reporting<Value>(
  problemOf: (value: Value) => string | null | undefined,
  path: string[] = [],
): (value: Value, context: z.RefinementCtx) => void {
  return (value, context) => {
    const message = problemOf(value);
    if (message) context.addIssue({ code: "custom", path: [...path], message });
  };
}

/** The fields of whatever can be archived. */
export const RESOURCE_FIELDS = {
  id: z.string(),
  created_at: Timestamp,
  updated_at: Timestamp,
  archived_at: Timestamp.nullable(),
};

/** The field of an update that keeps it from undoing one that its sender has not seen. */
export const PRECONDITION = {
  belay_updated_at: Timestamp.nullish().describe("The update fails unless this is the current `updated_at`."),
};

export function refuseIfStale({ updated_at }: { updated_at: string }, seen: string | null | undefined): void {
  if (seen == null || Date.parse(seen) === Date.parse(updated_at)) return;
  throw new RequestError("conflict", `belay_updated_at: it was updated at ${updated_at}, not ${seen}`);
}

/** `nullable` for a schema that has an id. With that method, the OpenAPI generator moves the null into the component. */
export function orNull<Schema extends z.ZodType>(schema: Schema): z.ZodUnion<readonly [Schema, z.ZodNull]> {
  return z.union([schema, z.null()]);
}

export function notSupported(reason: string): string {
  return `is not supported: ${reason}`;
}

/** Options for a discriminated union that leaves out some of the SDK's variants. */
export function otherVariants(reason: string): { error: z.core.$ZodErrorMap } {
  return { error: (issue) => (issue.code === "invalid_union" ? notSupported(reason) : undefined) };
}

/** The rule for a field of an update: left out it stays, and null restores its default. */
export function patched<Value>(current: Value, patch: Value | null | undefined, fallback: Value): Value {
  return patch === undefined ? current : (patch ?? fallback);
}

const Key = z.string().min(1).max(LIMITS.metadataKeyChars);
const Value = z.string().max(LIMITS.metadataValueChars);
const TOO_MANY = `may hold at most ${LIMITS.metadataPairs} pairs`;

function fits(metadata: Record<string, string>): boolean {
  return Object.keys(metadata).length <= LIMITS.metadataPairs;
}

export const Metadata = z.record(Key, Value).refine(fits, TOO_MANY).meta({ id: "Metadata" });
export type Metadata = z.infer<typeof Metadata>;

export const MetadataPatch = z
  .record(Key, Value.nullable())
  .meta({ id: "MetadataPatch", description: "Merged into the stored pairs. A null value deletes its key." });
export type MetadataPatch = z.infer<typeof MetadataPatch>;

/** A null value deletes its key, and a null patch deletes them all. Throws if the result holds too many pairs. */
export function patchMetadata(current: Metadata, patch: MetadataPatch | null | undefined): Metadata {
  if (patch === null) return {};
  const pairs = Object.entries({ ...current, ...patch }).filter((pair): pair is [string, string] => pair[1] !== null);
  const merged = Object.fromEntries(pairs);
  if (!fits(merged))
    throw new RequestError("invalid", `metadata: ${TOO_MANY}, and this update would leave ${pairs.length}`);
  return merged;
}

export const HostPattern = z
  .string()
  .refine(
    (text) => parsePattern(text) !== null,
    "must be a host such as example.com or *.example.com, with no scheme, port or path",
  )
  .overwrite((text) => parsePattern(text) ?? text);
