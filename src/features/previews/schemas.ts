import * as z from "zod";
import { LIMITS } from "../../limits.ts";
import { PROXY_PORT } from "../../sandbox/local/wire.ts";
import { RUNNER_PORT } from "../../sandbox/resident/wire.ts";
import { namedObject, namedStrictObject, Timestamp } from "../../store/fields.ts";

const OWN_PORTS: number[] = [RUNNER_PORT, PROXY_PORT];

export const Port = z
  .int()
  .min(1)
  .max(65_535)
  .refine((port) => !OWN_PORTS.includes(port), `must not be ${OWN_PORTS.join(" or ")}, which are Belay's own`);

export const PreviewCreate = namedStrictObject("PreviewCreate", {
  port: Port,
  expires_in_s: z
    .int()
    .min(1)
    .max(LIMITS.previewLinkMs / 1000)
    .nullish()
    .describe(`By default ${LIMITS.defaultPreviewLinkMs / 1000}. A link ends with the token that made it, if one did.`),
});
export type PreviewCreate = z.infer<typeof PreviewCreate>;

export const PreviewLink = namedObject("PreviewLink", {
  type: z.literal("preview_link"),
  port: z.int(),
  url: z.string().describe("Whoever has it can use the port's server."),
  expires_at: Timestamp,
});
export type PreviewLink = z.infer<typeof PreviewLink>;

export const PreviewOffer = namedObject("PreviewOffer", {
  port: z.int(),
  service: z.boolean().describe("Its server is started again in each new sandbox."),
});
export type PreviewOffer = z.infer<typeof PreviewOffer>;

export const PreviewOffers = z.object({ data: z.array(PreviewOffer) });
