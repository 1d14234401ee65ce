import { z } from "zod";
import { PackagesParams } from "../../../features/packages/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { HostPattern, Name, otherVariants, Reference, ShellText } from "../../../store/fields.ts";
import { lacking } from "./fields.ts";

const Path = z.string().min(1).max(LIMITS.pathBytes);

export const FileParams = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("file_id"), path: Path, file_id: Reference }),
  z.strictObject({ type: z.literal("inline"), path: Path, data: z.base64() }),
]);
export type FileParams = z.infer<typeof FileParams>;

const Setup = z.strictObject({
  network: z
    .strictObject({
      access: z.enum(["enabled", "restricted", "disabled"]),
      allowed_domains: z.array(HostPattern).max(LIMITS.allowedHosts).nullish(),
      blocked_domains: lacking("list the allowed_domains instead"),
    })
    .refine(({ access, allowed_domains }) => access === "restricted" || !allowed_domains?.length, {
      path: ["allowed_domains"],
      error: "needs the access restricted",
    })
    .nullish(),
  packages: z
    .strictObject({ npm: PackagesParams.shape.npm, python: PackagesParams.shape.pip, system: PackagesParams.shape.apt })
    .nullish(),
  setup_commands: z.array(z.strictObject({ command: ShellText, cwd: ShellText.nullish() })).nullish(),
  capability_directories: lacking("Belay finds skills among a repository's files by itself"),
  desktop: z.strictObject({ enabled: lacking("a sandbox has no desktop") }).nullish(),
  env: lacking("put secrets in a vault, and other variables in belay.env of the template"),
  plugins: lacking("Belay has no plugins"),
  skills: lacking("give skills to the agent, under /v1/agents"),
});
export type Setup = z.infer<typeof Setup>;

export const TemplateParams = Setup.extend({ name: Name.nullish(), files: lacking("give files to each session") });

const Hosted = Setup.extend({
  type: z.literal("openai_hosted"),
  environment_template_id: Reference.optional(),
  environment_id: lacking("an environment comes only with its session"),
  container_size: z.enum(["small", "medium", "large"]).optional(),
  files: z.array(FileParams).max(LIMITS.sessionResources).nullish(),
});
export type Hosted = z.infer<typeof Hosted>;

export const EnvironmentParams = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.literal("none") }), Hosted],
  otherVariants("an environment is none or openai_hosted, which is a sandbox of Belay's"),
);
export type EnvironmentParams = z.infer<typeof EnvironmentParams>;
