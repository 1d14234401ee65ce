const KIB = 1024;
const MIB = 1024 * KIB;
const GIB = 1024 * MIB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

/** Every bound in Belay. A name ends in its unit, or in what it counts. `docs/limits.md` is made from this file. */
export const LIMITS = {
  // Requests

  /** A JSON request body, or one WebSocket message. */
  requestBodyBytes: 16 * MIB,
  /** Nesting of objects and arrays in a request body or a tool call's arguments. */
  jsonDepthLevels: 64,
  /** Events in one send. */
  requestEvents: 100,
  /** Blocks in one message or tool result. */
  contentBlocks: 100,
  /** One image, decoded. */
  imageBytes: 5 * MIB,
  /** A name of an agent or environment. */
  nameChars: 256,
  /** A session's title. */
  titleChars: 500,
  /** A description of an agent or environment. */
  descriptionChars: 2048,
  /** An agent's system prompt. */
  systemPromptChars: 100_000,
  /** Tools of one agent. */
  agentTools: 128,
  /** An agent's whole definition, as JSON. */
  agentBytes: 768 * KIB,
  /** Pairs in a `metadata` object. */
  metadataPairs: 16,
  /** A metadata key. */
  metadataKeyChars: 64,
  /** A metadata value. */
  metadataValueChars: 512,
  /** An `Idempotency-Key`. */
  idempotencyKeyChars: 255,
  /** How long an `Idempotency-Key` is remembered. */
  idempotencyKeyMs: 24 * HOUR,
  /** How long after a request the SDK's keyless retry of it is recognised. */
  sdkRetryWindowMs: MINUTE,

  // Lists and streams

  /** A page of agents, environments or sessions, by default. */
  defaultPageItems: 20,
  /** A page of agents, environments or sessions, at most. */
  pageItems: 100,
  /** A page of events, by default and at most. */
  pageEvents: 1000,
  /** A page ends early, with a `next_page`, once it holds this much. */
  pageBytes: 8 * MIB,
  /** Open streams and sockets on one session. */
  sessionWatchers: 256,
  /** Events sent ahead of a stream's reader. The rest waits in the log. */
  streamWindowBytes: MIB,
  /** Silence on an SSE stream before a ping. */
  streamPingMs: 15 * SECOND,
  /** A stream with no cursor replays an unseen turn that began this recently. */
  streamReplayMs: 5 * SECOND,
  /** Tries to reach a session's object while it restarts. */
  objectTries: 6,
  /** How long a change to a session waits for the session list to show it. */
  indexWaitMs: 2 * SECOND,

  // The loop

  /** Model calls in one turn, unless `belay.limits.max_steps` says otherwise. */
  defaultTurnSteps: 1000,
  /** The highest `belay.limits.max_steps`. */
  turnSteps: 1_000_000,
  /** Messages waiting for the model to read them. */
  queuedMessages: 1000,
  /** Messages, replies and tool results of one thread, which the object holds in memory. */
  contextBytes: 24 * MIB,
  /** Replies in a row that the output limit may cut short before the turn ends. */
  cutOffReplies: 4,
  /** Tries of a step that keeps failing in a way that may pass. */
  stepTries: 10,
  /** The wait before the first retry. It doubles with each further one. */
  firstRetryMs: 500,
  /** The longest wait between retries that Belay picks itself. */
  longestBackoffMs: MINUTE,
  /** The longest `Retry-After` that is waited for. A longer one ends the turn. */
  longestRetryAfterMs: 24 * HOUR,
  /** Crashes of the object in a row, with no progress between them, before the turn ends. */
  consecutiveCrashes: 8,
  /** Crashes further apart than this are not in a row. */
  crashMemoryMs: 5 * MINUTE,
  /** The alarm that resumes a running turn after a kill. */
  heartbeatMs: 2 * SECOND,
  /** The same alarm, once a single call has lasted this long. */
  slowHeartbeatMs: 10 * SECOND,
  /** Loop iterations before the work moves to a fresh alarm invocation. */
  sliceIterations: 500,
  /** Time after which the work moves to a fresh alarm invocation, at the next iteration. */
  sliceMs: MINUTE,

  // Models

  /** Silence from a provider, with not even a ping, before the attempt is dropped. */
  modelStallMs: 2 * MINUTE,
  /** One model call from start to end. */
  modelCallMs: 14 * MINUTE,
  /** Text, reasoning and arguments in one reply. */
  modelReplyBytes: 8 * MIB,
  /** Tool calls in one reply. */
  replyCalls: 128,

  // Tools

  /** A `bash` call with no `timeout_ms`. */
  defaultCommandMs: 10 * MINUTE,
  /** The highest `timeout_ms`. */
  commandMs: 6 * HOUR,
  /** Text in one tool result. */
  toolResultBytes: 50 * KIB,
  /** Lines in one tool result. */
  toolResultLines: 2000,
  /** The file that keeps the whole output of a command. */
  savedOutputBytes: 256 * MIB,
  /** Live output of one call. */
  liveOutputBytes: 256 * KIB,
  /** Live output is gathered for this long into one event. */
  liveOutputBatchMs: 250,
  /** A file that `edit` changes. */
  editedFileBytes: 16 * MIB,
  /** Read-only calls that run together. */
  parallelCalls: 4,

  // Sandboxes

  /** Idle time before a sandbox stops, unless `belay.idle_timeout_s` says otherwise. */
  defaultSandboxIdleMs: 5 * MINUTE,
  /** The highest `belay.idle_timeout_s`. */
  sandboxIdleMs: 5 * HOUR,
  /** A sandbox's start. */
  sandboxStartMs: 2 * MINUTE,
  /** One wait for news of a running call. */
  callPollMs: 10 * SECOND,
  /** Times that a call is run again after its sandbox died. */
  callReruns: 2,
  /** Files of a sandbox in the isolate tier, which live in the object's memory. */
  isolateDiskBytes: 32 * MIB,
  /** Files and folders of a sandbox in the isolate tier. */
  isolateDiskEntries: 10_000,

  // Storage

  /** Files in a workspace. */
  workspaceBytes: 16 * GIB,
  /** Files and folders in a workspace. */
  workspaceEntries: 1_000_000,
  /** One upload. Cloudflare refuses larger request bodies on most plans. */
  uploadBytes: 100_000_000,
  /** One upload from start to end. The loop waits for it. */
  uploadMs: 10 * MINUTE,
  /** Stored objects that a restore reads. */
  checkpointLayers: 32,
  /** A value in one SQLite row. Production allows 2 MB a row, so a larger record is split. */
  rowBytes: 1_800_000,
  /** Log records between state snapshots, and so the most that a wake reads. */
  snapshotRecords: 256,
  /** The longest wait between tries of background work, such as an update of the session index. */
  outboxBackoffMs: 5 * MINUTE,
} as const;
