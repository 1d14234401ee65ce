import { z } from "zod";
import { namedObject, namedStrictObject, notSupported, Reference } from "../../../store/fields.ts";

const Level = z.enum(["low", "medium", "high", "xhigh", "max"]);
const Effort = namedStrictObject("Effort", { type: Level });

export const ModelConfig = namedObject("ModelConfig", {
  id: z.string(),
  effort: Effort.optional(),
  speed: z.literal("standard"),
});
export type ModelConfig = z.infer<typeof ModelConfig>;

export const ModelParams = z
  .union([
    Reference,
    z.strictObject({
      id: Reference,
      effort: z.union([Level, Effort]).nullish(),
      speed: z.literal("standard", notSupported("models run at standard speed")).nullish(),
      inference_geo: z.literal("global", notSupported("Belay cannot choose where a model runs")).nullish(),
    }),
  ])
  .meta({ id: "ModelParams" });
export type ModelParams = z.infer<typeof ModelParams>;

/** An `effort` that is left out is taken from `previous`. With none, the provider's default applies. */
export function resolveModel(params: ModelParams, previous?: ModelConfig): ModelConfig {
  const { id, effort = previous?.effort } = typeof params === "string" ? { id: params } : params;
  if (effort == null) return { id, speed: "standard" };
  return { id, effort: typeof effort === "string" ? { type: effort } : effort, speed: "standard" };
}
