import { z } from "zod";
import { LIMITS } from "../limits.ts";

const MaxSteps = z.int().min(1).max(LIMITS.turnSteps).describe("Model calls in one turn.");

/** The `belay` object of an agent or a session. What a session sets outranks what its agent sets. */
export const RunSettings = z
  .object({ limits: z.object({ max_steps: MaxSteps.optional() }).optional() })
  .meta({ id: "RunSettings" });
export type RunSettings = z.infer<typeof RunSettings>;

export const RunSettingsParams = z
  .strictObject({ limits: z.strictObject({ max_steps: MaxSteps.nullish() }).nullish() })
  .meta({ id: "RunSettingsParams" });
type RunSettingsParams = z.infer<typeof RunSettingsParams>;

/** The settings that a request asks for, or undefined if it mentions none. A null at any level clears them. */
export function resolveRunSettings(params: RunSettingsParams | null | undefined): RunSettings | undefined {
  const maxSteps = params && params.limits && params.limits.max_steps;
  if (maxSteps === undefined) return undefined;
  return maxSteps === null ? {} : { limits: { max_steps: maxSteps } };
}
