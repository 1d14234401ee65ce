import { z } from "zod";
import { orNull, Reference } from "./fields.ts";
import { ModelParams } from "./model-config.ts";

export const ForkParams = z
  .strictObject({
    at: Reference.describe("The id of the event just after which the fork begins."),
    model: orNull(ModelParams).optional(),
    environment_id: Reference.nullish(),
  })
  .meta({ id: "ForkParams" });
export type ForkParams = z.infer<typeof ForkParams>;

export const RewindParams = z
  .strictObject({ to: Reference.describe("The id of the event just after which the session goes on.") })
  .meta({ id: "RewindParams" });
