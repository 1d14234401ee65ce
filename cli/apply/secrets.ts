// A trigger's file names each secret of its source as `$VARIABLE`, so that the file and the lock can be committed.
import { z } from "zod";
import { unionOf } from "../../src/features/triggers/sources/schemas.ts";
import { digestOf } from "./digest.ts";
import type { Body } from "./tree.ts";

function variableIn(value: unknown): string | undefined {
  return typeof value === "string" ? /^\$([A-Za-z_]\w*)$/.exec(value)?.[1] : undefined;
}

/** The schema of a file's `source`. A variable need not be set yet, so the server checks its value. */
export function sourceSchemaFor(source: unknown): z.ZodType {
  return unionOf(({ settings, secrets }) => {
    const fields = Object.entries({ ...settings, ...secrets });
    return Object.fromEntries(
      fields.map(([name, field]) => [name, variableIn((source as Body | undefined)?.[name]) ? z.string() : field]),
    );
  });
}

/** The digests of those of its variables that are set, by `$NAME`. The secrets are too long to be guessed from these. */
export function variableDigests({ source }: Body): Record<string, string> {
  const names = Object.values(source as Body).flatMap((value) => variableIn(value) ?? []);
  return Object.fromEntries(
    names.flatMap((name) => (process.env[name] ? [[`$${name}`, digestOf(process.env[name])]] : [])),
  );
}

/** A variable must be set for an update too. The lock would record the file as applied, and never send that value. */
export function withSecrets(body: Body): Body {
  const fields = Object.entries(body.source as Body).map(([name, value]) => {
    const variable = variableIn(value);
    if (variable === undefined) return [name, value];
    if (!process.env[variable]) throw new Error(`Set the variable ${variable}, for the trigger's source.${name}.`);
    return [name, process.env[variable]];
  });
  return { ...body, source: Object.fromEntries(fields) };
}
