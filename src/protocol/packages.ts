import { z } from "zod";
import { LIMITS } from "../limits.ts";

/** In the order of installation. apt comes first, since the others may need what it brings. */
export const PACKAGE_MANAGERS = ["apt", "cargo", "gem", "go", "npm", "pip"] as const;
export type PackageManager = (typeof PACKAGE_MANAGERS)[number];

export function byManager<Value>(valueOf: (manager: PackageManager) => Value): Record<PackageManager, Value> {
  const entries = PACKAGE_MANAGERS.map((manager) => [manager, valueOf(manager)]);
  return Object.fromEntries(entries) as Record<PackageManager, Value>;
}

export const Packages = z.object({ type: z.literal("packages"), ...byManager(() => z.array(z.string())) });
export type Packages = z.infer<typeof Packages>;

export const NO_PACKAGES: Packages = { type: "packages", ...byManager(() => []) };

export function managersUsed(packages: Packages): PackageManager[] {
  return PACKAGE_MANAGERS.filter((manager) => packages[manager].length > 0);
}

/** A name with an optional version, in its manager's own syntax. It becomes one argument, and never an option. */
const PackageName = z
  .string()
  .max(LIMITS.packageChars)
  .regex(/^[\w@][ -~]*$/, "must be printable ASCII that starts with a letter, a digit, _ or @");

export const PackagesParams = z.strictObject({
  type: z.literal("packages").nullish(),
  ...byManager(() => z.array(PackageName).max(LIMITS.managerPackages).nullish()),
});

export const SetupScript = z
  .string()
  .max(LIMITS.setupScriptChars)
  .refine((script) => !script.includes("\0"), "must not contain a NUL character")
  .describe("A bash script that runs in each new sandbox, after the packages and repositories.");
