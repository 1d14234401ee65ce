const MIB = 1024 * 1024;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const DAY = 24 * 60 * MINUTE;

export const CLI_LIMITS = {
  /** How long the command line keeps trying to reach a server that it has lost. */
  cliReconnectMs: 5 * MINUTE,
  /** The command line's first wait before it tries again. It doubles with each further one. */
  cliFirstRetryMs: 250,
  /** The command line's longest wait before it tries again, unless `Retry-After` asks for more. */
  cliLongestRetryMs: 4 * SECOND,
  /** The command line's tries of a request that the server answers with a 500. */
  cliServerErrorTries: 4,
  /** The command line's wait for the answer to a request, other than an upload. */
  cliRequestMs: MINUTE,
  /** The command line's wait for one upload. */
  cliUploadMs: 30 * MINUTE,
  /** Pings missed in a row before the command line takes a silent stream or download as lost. */
  cliMissedPings: 3,
  /** Files gathered into one upload. A larger file goes alone. */
  cliBatchBytes: 32 * MIB,
  /** A `.gitignore` that the command line reads from a session. */
  cliIgnoreFileBytes: MIB,
  /** Agents, and environments, among which the command line looks for its own. */
  cliSearchItems: 1000,
  /** How long the command line remembers what it uploaded to a session. */
  cliBaselineMs: 90 * DAY,
  /** A second Ctrl-C this soon is the first one again, passed on by `npm run` or another parent. */
  cliSignalEchoMs: 250,
  /** Lines of a tool result that the command line prints. */
  cliResultLines: 6,
  /** Changed files that the command line names, conflicts aside. */
  cliListedFiles: 40,
} as const;
