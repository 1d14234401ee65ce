import { z } from "zod";

/** Strongest first. */
export const Tier = z.enum(["container", "local", "isolate"]).meta({ id: "Tier" });
export type Tier = z.infer<typeof Tier>;

/** Cloudflare's `basic` is missing because it refuses that size for containers that an object schedules. */
export const Instance = z
  .enum(["lite", "standard-1", "standard-2", "standard-3", "standard-4"])
  .meta({ id: "Instance" });
export type Instance = z.infer<typeof Instance>;

/** Why a sandbox ended. */
export const StopCause = z.enum(["idle", "limit", "lost", "rewound"]);
export type StopCause = z.infer<typeof StopCause>;
