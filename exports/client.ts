// The module `belay/client`, for browsers and Node. It loads no other package.
export type { Sighting } from "../src/client/follow.ts";
export { WatchError, type WatchOptions, watchSession } from "../src/client/watch-session.ts";
export type * from "./types.ts";
