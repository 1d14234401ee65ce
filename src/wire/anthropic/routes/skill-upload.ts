import { createHash } from "node:crypto";
import type { Context } from "hono";
import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import type { Bundle } from "../../../features/skills/bundle.ts";
import { SkillDisplayName } from "../../../features/skills/schemas.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import { identify, limitBody } from "../../http/posts.ts";
import type { ApiEnv } from "../../http/router.ts";
import { parseOrRefuse } from "../../http/validation.ts";

const Files = z.array(z.instanceof(File, { error: "must be a file, with its path as the file name" }));
export const VersionForm = z.strictObject({ files: Files });
export const SkillForm = VersionForm.extend({ display_name: SkillDisplayName.optional() });

/** A route's body, for the OpenAPI document only: `readSkillUpload` does the checking. */
export function uploadBody(fields: Record<string, { type: "string" }> = {}): Record<string, { schema: object }> {
  const files = {
    type: "array",
    items: { type: "string", format: "binary" },
    description: "A folder's files, or a zip.",
  };
  const schema = { type: "object", properties: { "files[]": files, ...fields }, required: ["files[]"] };
  return { "multipart/form-data": { schema } };
}

async function fieldsOf(request: Request): Promise<object> {
  const form = await request.formData().catch(() => {
    throw new RequestError(
      "invalid",
      "The request body must be multipart/form-data, with each of the skill's files in files[].",
    );
  });
  const files = [...form.getAll("files[]"), ...form.getAll("files")];
  return { ...Object.fromEntries([...form].filter(([name]) => name !== "files[]")), files };
}

export async function readSkillUpload(
  c: Context<ApiEnv, string>,
  schema: z.ZodType<z.infer<typeof SkillForm>>,
): Promise<{ bundle: Bundle; label: string; identity: RequestIdentity }> {
  await limitBody(c, () => Promise.resolve());
  const { files, display_name: label = "" } = parseOrRefuse(schema, await fieldsOf(c.req.raw));
  const read = await Promise.all(files.map(async (file) => ({ path: file.name, bytes: await file.bytes() })));
  // A retry has a new boundary and may reorder its parts, so an upload is identified by its content.
  const upload = read.toSorted((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  const digests = upload.map(({ path, bytes }) => [path, createHash("sha256").update(bytes).digest("hex")]);
  const identity = identify(c, JSON.stringify([label, digests]));
  // The YAML parser is loaded on first use, since a Worker has one second to start.
  const { bundleSkill } = await import("../../../features/skills/bundle.ts");
  return { bundle: bundleSkill(upload), label, identity };
}
