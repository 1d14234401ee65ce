import { createRequire } from "node:module";
import type * as Package from "miniflare";

/** For an `import`, Node would scan all 5 MB of it twice at every start: for its format, and for its exports. */
export const { convertV4MiniflareOptions, Log, LogLevel, Miniflare, Response } = createRequire(import.meta.url)(
  "miniflare",
) as typeof Package;
export type Miniflare = Package.Miniflare;
export type Response = Package.Response;
