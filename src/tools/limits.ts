const KIB = 1024;
const MIB = 1024 * KIB;

export const TOOL_LIMITS = {
  /** A path given to a tool. */
  pathChars: 4096,
  /** Symbolic links followed in one path. */
  pathLinks: 40,
  /** A line that `read` shows. */
  readLineChars: 2000,
  /** Width or height of an image that `read` shows. Anthropic takes no more once a conversation has over 20 images. */
  imageSidePixels: 2000,
  /** Places that one `edit` changes. */
  editMatches: 100_000,
  /** A file in which `edit` looks for a near match. */
  nearMatchFileBytes: MIB,
  /** A pattern of `glob` or `grep`. */
  patternChars: 1000,
  /** Patterns that the braces of a glob expand to. */
  globAlternatives: 64,
  /** Paths that `glob` lists. */
  globResults: 200,
  /** Files and folders that one `glob` or `grep` visits. */
  searchEntries: 200_000,
  /** A `.gitignore` that a search obeys. */
  ignoreFileBytes: 256 * KIB,
  /** Lines that `grep` lists. */
  grepResults: 200,
  /** What `grep` shows of a line. */
  grepShownChars: 300,
  /** What `grep` searches of a line. */
  grepLineChars: MIB,
  /** Work of `grep` on one line. A step is one character against one state of the pattern. */
  grepLineSteps: 25_000_000,
  /** Work of one `grep`. */
  grepSteps: 400_000_000,
  /** Exported variables that carry over to a thread's next command. Linux allows little more in one of them. */
  shellVariablesBytes: 120 * KIB,
  /** All saved output in a sandbox. The oldest files go first. */
  allSavedOutputBytes: 512 * MIB,
  /** The wait for more output after a shell exits while another process holds its output open. */
  outputDrainMs: 200,
  /** The time between SIGTERM and SIGKILL for a command that is stopped. */
  killGraceMs: 1000,
  /** Results and live output of ended calls that a runner keeps for a repeated request. */
  retainedResultChars: 4 * MIB,
  /** A value, a pipe or the output of a command in the isolate tier. */
  isolateValueBytes: 4 * MIB,
  /** All shell variables, and separately all buffers, of a command in the isolate tier. */
  isolateMemoryBytes: 12 * MIB,
  /** Commands, loop iterations or array elements in one call in the isolate tier. */
  isolateSteps: 100_000,
  /** Data that one call handles in the isolate tier, counted each time it is handled. */
  isolateTrafficBytes: 2048 * MIB,
  /** A path, or the target of a link, in the isolate tier. */
  isolatePathChars: 1024,
} as const;
