import { z } from "zod";

const Provider = z
  .object({
    type: z.literal("provider"),
    prefix: z.string().describe("What the names of its models have before the first `/`."),
    default_model: z.string().nullable().describe("Its current model for everyday work. Null for a compatible server."),
  })
  .meta({ id: "Provider" });

export const ProviderList = z.object({ data: z.array(Provider) }).meta({ id: "ProviderList" });
export type ProviderList = z.infer<typeof ProviderList>;
