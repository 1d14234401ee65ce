const SECOND = 1000;
const MINUTE = 60 * SECOND;

export const DEV_LIMITS = {
  /** The wait for a server that is stopping to let go of the state folder. */
  stateLockMs: 3 * SECOND,
  /** Crashes of the local runtime in a row before `belay dev` gives up. */
  runtimeCrashes: 5,
  /** Crashes of the local runtime further apart than this are not in a row. */
  runtimeCrashMemoryMs: MINUTE,
  /** An orderly stop of `belay dev`. */
  devStopMs: 30 * SECOND,
  /** One question to the Docker engine. */
  dockerCommandMs: 20 * SECOND,
  /** Building or pulling an image. */
  dockerBuildMs: 30 * MINUTE,
} as const;
