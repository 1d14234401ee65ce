import { z } from "zod";

export const Fault = z.strictObject({ kill: z.enum(["harness", "sandbox"]) }).meta({ id: "Fault" });
export type Fault = z.infer<typeof Fault>;
