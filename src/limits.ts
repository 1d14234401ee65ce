const KIB = 1024;
const MIB = 1024 * KIB;
const GIB = 1024 * MIB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const DAY_MS = DAY;

/**
 * The bounds that a user can meet or that several files share, and the source of `docs/reference/limits.md`. A name ends
 * in its unit or what it counts. A purely internal bound, such as a batch size, is a constant beside its use.
 */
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
  /** One image, decoded. It is 5 MiB in base64, where the SDK's own `read` stops too. */
  imageBytes: 3840 * KIB,
  /** Width or height of an image that a client sends. A larger one is not shown to the model. */
  sentImageSidePixels: 8000,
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
  /** Entries in the `belay.rules` of an agent or a session. */
  agentRules: 128,
  /** The command or path of one rule, or one pattern of its `git_refs`. */
  rulePatternChars: 256,
  /** Methods in one host rule. */
  ruleMethods: 16,
  /** Patterns in one rule's `git_refs`. */
  ruleRefs: 32,
  /** A command that rules judge, with the scripts inside it counted again. The same goes for the paths that it names. */
  judgedChars: 64 * KIB,
  /** Words that rules judge in one command line, counted again for each wrapper such as `sudo`. */
  judgedWords: 4000,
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
  /** Values in a request body. Small ones take far more memory parsed than as text, and bad ones more again. */
  jsonValues: 40_000,
  /** Problems that one refusal lists. */
  listedProblems: 3,
  /** A client's own text, such as an unknown field's name, when an error quotes it. */
  quotedChars: 80,
  /** Values of one repeated query parameter. */
  queryValues: 64,
  /** How long the id of a deleted session is kept, so that no late write or repeated request brings it back. */
  deletedSessionMs: 7 * DAY,

  // Keys and tokens

  /** The random part of a key or a token, at five bits a character. */
  secretChars: 48,
  /** A session token's life, by default. */
  defaultTokenLifeMs: 15 * MINUTE,
  /** A session token's life, at most. */
  tokenLifeMs: 12 * HOUR,
  /** How long a stream or a socket stays open after its key is revoked. */
  credentialCheckMs: 15 * SECOND,
  /** The highest `BELAY_REQUESTS_PER_MINUTE`, and a namespace's highest `requests_per_minute`. */
  requestsPerMinute: 1_000_000,
  /** Time after which a session reads its namespace's provider keys and cap on sandboxes again. */
  namespaceSettingsMs: 10 * SECOND,
  /** How long a deleted namespace is checked for what requests that were under way have stored since. */
  namespaceErasureMs: 60 * MINUTE,
  /** How long a browser may keep the answer to a CORS preflight. */
  corsPreflightMs: 10 * MINUTE,

  // Lists and streams

  /** A page of agents, environments or sessions, by default. */
  defaultPageItems: 20,
  /** A page of agents, environments or sessions, at most. */
  pageItems: 100,
  /** The entries of one answer about what depends on what. */
  listedDependencies: 1000,
  /** The days in a report of spending. No month is longer. */
  spendingDays: 31,
  /** Each count of sessions ends here. */
  countedSessions: 10_000,
  /** A page of events, by default and at most. */
  pageEvents: 1000,
  /** A page, unless one item is larger. It ends early, with a `next_page`. */
  pageBytes: 8 * MIB,
  /** Log entries that one page of a list, or one stretch of a stream or a trace, looks through. A page may so be empty. */
  scanEntries: 10_000,
  /** The same, by the size of those entries. */
  scanBytes: 8 * MIB,
  /** Open streams and sockets on one session. */
  sessionWatchers: 256,
  /** Events sent ahead of a stream's reader. The rest waits in the log. */
  streamWindowBytes: MIB,
  /** How long a client may leave those events unread before its stream or socket is ended. */
  streamStallMs: MINUTE,
  /** A client's messages on one WebSocket that wait to be handled. */
  socketBacklogMessages: 1000,
  /** Silence on an SSE stream before a ping. */
  streamPingMs: 15 * SECOND,
  /** A stream with no cursor starts with a send this recent, if its client has not seen the answer. */
  streamReplayMs: 5 * SECOND,
  /** If that turn is over, the stream first waits this long for a new send, which calls the replay off. */
  streamReplayWaitMs: SECOND,
  /** Tries to reach a session's object while it restarts. */
  objectTries: 6,

  // The loop

  /** Model calls in one turn, unless `belay.limits.max_steps` says otherwise. */
  defaultTurnSteps: 1000,
  /** The highest `belay.limits.max_steps`. */
  turnSteps: 1_000_000,
  /** Messages waiting for the model to read them. */
  queuedMessages: 1000,
  /** Messages, replies and tool results of one thread, with their files, that are not compacted yet. */
  contextBytes: 24 * MIB,
  /** Images, PDFs and large answers that one session's threads have in memory at once. Further ones wait their turn. */
  heldMediaBytes: 28 * MIB,
  /** What `web_fetch` or an MCP call reads of an answer before it waits for its turn. */
  smallAnswerBytes: 256 * KIB,
  /** What a model request, a list or a stream holds of its images and PDFs while it is sent. */
  filePieceBytes: 512 * KIB,
  /** Replies in a row that the output limit may cut short before the turn ends. */
  cutOffReplies: 4,
  /** Replies in a row that may be empty, or have a tool call written as text, before the turn fails. */
  unusableReplies: 3,
  /** The JSON Schema of a structured output. */
  outputSchemaBytes: 64 * KIB,
  /** References that the check of one answer against that schema may follow. */
  outputSchemaLookups: 100_000,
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
  crashWindowMs: 5 * MINUTE,
  /** The alarm that resumes a running turn after a kill. */
  heartbeatMs: 2 * SECOND,
  /** The same alarm, once a single call has lasted this long. */
  slowHeartbeatMs: 10 * SECOND,
  /** The same alarm, while the object holds data that only a newer Belay can read. */
  newerDataRetryMs: MINUTE,
  /** Loop iterations before the work moves to a fresh alarm invocation. */
  sliceIterations: 500,
  /** Time after which the work moves to a fresh alarm invocation, at the next iteration. */
  sliceMs: MINUTE,

  // Spending caps and usage

  /** The highest `spend_limit`, in US dollars. */
  spendLimitUsd: 1_000_000_000,
  /** Calls at their worst cost that a lease covers, beyond the one that asks for it. */
  leasedCalls: 4,
  /** Those take at most one of so many shares of what is free under the cap. */
  leaseShares: 20,
  /** A lease lasts this long, and so does the finding that a session is under no cap. */
  leaseMs: 5 * MINUTE,
  /** A call waits this long for room that other calls hold, or for D1. Then its session pauses. */
  leaseWaitMs: MINUTE,
  /** The longest pause between its tries. */
  leaseRetryMs: 4 * SECOND,
  /** Between the looks of a session that has paused in that way. */
  heldLookMs: 15 * SECOND,
  /** Between the looks of a session whose cap is spent, in case word of a raise has missed it. */
  pausedLookMs: 15 * MINUTE,
  /** A session under no cap waits this long for D1 to say whether it still is. */
  capsReadMs: SECOND,
  /** Between reports of usage while a session works. */
  usageReportMs: 5 * MINUTE,

  // Approvals, budgets and stuck detection

  /** The highest `belay.approval_timeout_s`. With none, an approval waits for ever. */
  approvalMs: 365 * DAY,
  /** A `deny_message`. */
  denyMessageChars: 2000,
  /** A call's input that the list of approvals shows. */
  listedInputBytes: 4 * KIB,
  /** Approved requests that wait to be sent. The oldest gives way. */
  grants: 16,
  /** Approvals that last for a session. The oldest gives way. */
  alwaysAllowed: 64,
  /** The time in which an approved request may be sent. */
  grantMs: HOUR,
  /** The URL of such a request. */
  grantUrlChars: 4096,
  /** Refused pushes that the model can still ask approval for. The oldest gives way. */
  refusedPushes: 8,
  /** The refs and options of a push that the gateway can read. Rules that may apply refuse a push with more. */
  pushEntries: 64,
  /** One of those refs or options. */
  pushEntryChars: 256,
  /** The start of a push that the gateway reads, packed or unpacked. All that comes before the pack must fit. */
  pushHeadBytes: 128 * KIB,
  /** The wait for it. */
  pushHeadMs: 30 * SECOND,
  /** The commits in it, unpacked, that can show an update to be a fast-forward. */
  pushCommitBytes: MIB,
  /** A reply under a budget or `max_tokens`, unless `BELAY_MODELS` says otherwise. */
  meteredOutputTokens: 16_384,
  /** The shortest reply that is worth a model call. With less left, the session pauses. */
  leastOutputTokens: 256,
  /** What a reservation allows for a provider's own additions to a prompt. */
  framingTokens: 1024,
  /** What a reservation allows for an image that the model has not seen yet. */
  imageTokens: 8192,
  /** The same for one page of a PDF: its text and its picture. */
  pdfPageTokens: 8192,
  /** The longest cycle that stuck detection sees. */
  stuckCycleSteps: 6,
  /** Rounds of a cycle before the model is warned. It is stopped after twice as many. */
  stuckRepeats: 3,
  /** The fewest steps before that warning. */
  stuckSteps: 5,

  // Compaction
  /** The window of a model that neither the catalogue nor `BELAY_MODELS` knows. */
  defaultWindowTokens: 128_000,
  /** A thread's history that counts as a full window, however few tokens it has. Providers refuse larger requests. */
  windowBytes: 16 * MIB,
  /** How full the window is when the history is compacted. */
  compactionPercent: 80,
  /** Times in a row that a provider may find a request too long before the turn ends. */
  overflows: 4,
  /** Test requests that look for refused tools and system messages. What they have not cleared by then is left out. */
  refusalProbes: 64,
  /** A summary. */
  summaryChars: 32_000,
  /** Matches that one `recall` lists. */
  recallMatches: 20,
  /** What it shows of each. */
  recallExcerptChars: 300,
  /** What `recall` shows of one entry at a time. */
  recallPageChars: 8000,
  /** The part of the log that one `recall` searches. It says where to go on. */
  recallScanBytes: 64 * MIB,

  // Subagents and sleep
  /** Agents in a roster. */
  rosterAgents: 20,
  /** Subagents of one session that work at a time. Further ones wait their turn. */
  parallelThreads: 8,
  /** Subagents of one session that are not archived. The one that has been idle longest gives way. */
  liveThreads: 25,
  /** Subagents, graders and advisors of one session, in its whole life. */
  sessionThreads: 500,
  /** An outcome's description, and its rubric. */
  outcomeChars: 262_144,
  /** Evaluations of one outcome. */
  outcomeIterations: 20,
  /** The same, if the outcome does not say. */
  defaultOutcomeIterations: 3,
  /** The newest outcomes, which a session lists. Its events have them all. */
  listedOutcomes: 20,
  /** A description or an explanation in that list. Its event has it whole. */
  listedOutcomeChars: 4000,
  /** A grader's explanation, and the part of the agent's answer that a grader is shown. */
  verdictChars: 32_000,
  /** Times that a grader which stops with no verdict is asked for one. */
  verdictReminders: 2,
  /** The conversation that an advisor reads. A longer one loses its middle. */
  advisorChars: 300_000,
  /** Notifications, such as of a job's end, that wait for a thread's model. The oldest gives way. */
  notifications: 32,
  /** One `sleep`. */
  sleepMs: 7 * DAY,

  // Models

  /** Silence from a provider, with not even a ping, before the attempt is dropped. */
  modelStallMs: 2 * MINUTE,
  /** One model call from start to end. */
  modelCallMs: 14 * MINUTE,
  /** The same for a compatible server at an `http:` address, which may run on a CPU. */
  localModelCallMs: HOUR,
  /** The highest timeout in `BELAY_MODELS`. */
  longestModelCallMs: 2 * HOUR,
  /** Text, reasoning and arguments in one reply. */
  modelReplyBytes: 8 * MIB,
  /** Tool calls in one reply. */
  replyCalls: 128,
  /** One event of a provider's stream. The last one may repeat the whole reply. */
  modelEventBytes: 16 * MIB,
  /** A provider's own words in the message of a failure. */
  modelErrorChars: 1000,
  /** A Workers AI reply, unless `BELAY_MODELS` says otherwise. Some of its models would stop at 256. */
  workersAiOutputTokens: 8192,

  // Tools

  /** A `bash` call with no `timeout_ms` that cannot become a job, because too many are running. */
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
  /** The newest output of a running command that can be read, however much came before. */
  outputTailChars: 32_768,
  /** Live output is gathered for this long into one event. */
  liveOutputBatchMs: 250,
  /** Lines that the result of `edit` shows. */
  editShownLines: 40,
  /** A file that `edit` changes. */
  editedFileBytes: 16 * MIB,
  /** Read-only calls that run together. */
  parallelCalls: 4,
  /** A path given to a tool. */
  pathChars: 4096,
  /** A line that `read` shows. */
  readLineChars: 2000,
  /** Width or height of an image that `read` shows. Anthropic takes no more once a conversation has over 20 images. */
  imageSidePixels: 2000,
  /** An image that `read` scales down. Its file may have twice as many bytes. */
  scaledImagePixels: 25_000_000,
  /** The same on the isolate tier. */
  isolateScaledImagePixels: 2560 * 1600,
  /** Pages of a PDF that `read` shows. */
  readPdfPages: 30,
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
  /** Lines that `grep` shows on each side of a match. */
  grepContextLines: 50,
  /** Matches or files that `grep` lists. */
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
  /** The time between SIGTERM and SIGKILL for a command that is stopped. */
  killGraceMs: 1000,
  /** The time between SIGTERM and SIGKILL for the processes of a sandbox that stops. */
  shutDownMs: 10 * SECOND,
  /** The wait for every process to pause for a checkpoint, which otherwise fails and is tried again. */
  freezeMs: 15 * SECOND,
  /** Files and folders of running processes that are left as a setup made them. */
  pathsInUse: 1000,
  /** A value, a line, a response or the output of a command in the isolate tier. */
  isolateValueBytes: 4 * MIB,
  /** Variables, arrays and buffers of all running commands of a sandbox in the isolate tier. */
  isolateMemoryBytes: 24 * MIB,
  /** Work of one command in the isolate tier. A unit is about one character handled. */
  isolateWork: 1_000_000_000,
  /** Work of one operation in the isolate tier that cannot pause, such as a sort or the search of a line. */
  isolateBurstWork: 100_000_000,
  /** Subshells and programs that one command runs at once in the isolate tier. */
  isolateProcesses: 256,
  /** Nesting of calls or data in the isolate tier. */
  isolateDepth: 1000,
  /** Parts of a regular expression in the isolate tier, with its repeats written out. */
  isolatePatternSize: 50_000,
  /** A path, or the target of a link, in the isolate tier. */
  isolatePathChars: 1024,

  // Jobs

  /** A `bash` call with no `timeout_ms`, before it becomes a job. */
  foregroundMs: 2 * MINUTE,
  /** A job, from the start of its command. */
  jobMs: DAY,
  /** For a job to end, with its files saved, once a client has stopped it. After that its sandbox is ended. */
  jobStopMs: 10 * MINUTE,
  /** Further time for the runner to stop a job and for its files to be saved, before its sandbox is ended. */
  jobGraceMs: 30 * MINUTE,
  /** Jobs that run at a time in one sandbox. */
  runningJobs: 16,
  /** Turns in a row that the ends of jobs may start with no message between them. */
  jobTurns: 1000,
  /** Ended jobs whose output a sandbox keeps. */
  endedJobs: 32,
  /** A wait for a job with no `timeout_ms`. */
  defaultJobWaitMs: HOUR,
  /** The output that comes with the news of a job's end. */
  jobNoticeBytes: 4 * KIB,
  /** What events and notices show of a job's command. */
  jobLabelChars: 200,

  // Setup and repositories

  /** Packages of one manager in an environment. */
  managerPackages: 128,
  /** A package's name with its version. */
  packageChars: 256,
  /** An environment's `belay.setup`, and its `belay.prepare`. */
  setupScriptChars: 32 * KIB,
  /** One step of a sandbox's setup: a clone, one manager's packages, or one of those scripts. */
  setupStepMs: 30 * MINUTE,
  /** What the error of such a step quotes of its output. */
  setupErrorChars: 2000,
  /** A repository's URL. */
  repositoryUrlChars: 400,
  /** An environment's `belay.repositories`. */
  preparedRepositories: 8,
  /** The wait for a repository's host to say whether a session could clone it. */
  cloneCheckMs: 30 * SECOND,
  /** The names and values of an environment's `belay.env`, together. */
  variablesChars: 16 * KIB,
  /** One wait of a session for a build, after which it asks again. */
  buildPollMs: 20 * SECOND,
  /** The time between a build's checks of whether it is still of use, and of whether the next is due. */
  buildReviewMs: HOUR,
  /** The longest `belay.rebuild_interval_s`. */
  rebuildIntervalMs: 365 * DAY,

  // Sandboxes

  /** Idle time before a sandbox stops, unless `belay.idle_timeout_s` says otherwise. */
  defaultSandboxIdleMs: 5 * MINUTE,
  /** The highest `belay.idle_timeout_s`. */
  sandboxIdleMs: 5 * HOUR,
  /** A sandbox's start. */
  sandboxStartMs: 2 * MINUTE,
  /** A start from a snapshot, after which the image is tried. */
  snapshotStartMs: 40 * SECOND,
  /** Taking a snapshot of a container's system. A message that arrives meanwhile waits for it. */
  snapshotMs: MINUTE,
  /** A new container's wait for Cloudflare's certificate. */
  authorityWaitMs: 30 * SECOND,
  /** Time after which a session in the queue for sandboxes asks again, should it not have been called. */
  queuePollMs: 15 * SECOND,
  /** One wait for the output or result of a running call. */
  callPollMs: 10 * SECOND,
  /** How long an idle sandbox is kept while its changes cannot be saved. */
  unsavedSandboxMs: DAY,
  /** Times that a call is run again after its sandbox died. */
  callReruns: 2,
  /** Files of a sandbox in the isolate tier, which live in the object's memory. */
  isolateDiskBytes: 32 * MIB,
  /** Files and folders of a sandbox in the isolate tier. */
  isolateDiskEntries: 10_000,
  /** The time that a runner has to answer, beyond the wait that it was asked for. */
  runnerAnswerMs: 20 * SECOND,
  /** Further time with no answer to any probe, after which the sandbox counts as lost. */
  runnerSilenceMs: 40 * SECOND,
  /** One probe of a runner that is starting or silent. */
  runnerProbeMs: 5 * SECOND,
  /** Tries of a request that keeps failing on its way to a live runner. */
  runnerRequestTries: 3,
  /** One request to a runner, as JSON. */
  runnerRequestBytes: 64 * MIB,
  /** One answer of a runner, as JSON. */
  runnerAnswerBytes: 10 * MIB,
  /** The message of an error that a sandbox reports. The rest is cut off. */
  runnerErrorChars: 2000,
  /** Room for a runner's own notices, beyond the limits on a tool result and on live output. */
  resultNoticeBytes: 16 * KIB,
  /** One pack: the largest workspace, with room for its names and for files that changed while it was made. */
  packBytes: 16 * GIB,
  /** One of the files in which a large pack travels. At most two are on a sandbox's disk at once. */
  packPartBytes: 32 * MIB,
  /** A pack that travels inside a request or an answer. A larger one travels in files. */
  inlinePackBytes: 256 * KIB,
  /** Making a pack and moving it out of a sandbox, or moving one in and unpacking it. */
  transferMs: 14 * MINUTE,
  /** Time with no byte moved, after which a transfer is dropped. */
  transferStallMs: MINUTE,
  /** The wait for a sandbox to end. */
  sandboxStopMs: 30 * SECOND,
  /** Time beyond its idle timeout after which a sandbox that nothing uses stops itself. */
  abandonedSandboxMs: 20 * MINUTE,
  /** Sandboxes that one `belay dev` runs at a time in the local tier. */
  localSandboxes: 128,

  // Self-hosted environments

  /** A worker's lease, from its acknowledgement or its last heartbeat, unless it asks for another length. */
  workLeaseMs: 5 * MINUTE,
  /** The longest lease that a heartbeat can ask for. */
  longestWorkLeaseMs: HOUR,
  /** The wait before a work item that was polled and not acknowledged is offered again, by default. */
  workReclaimMs: 5 * SECOND,
  /** The longest that a poll for work blocks. */
  workPollMs: 999,
  /** A work item's token. It also ends with the lease. */
  workTokenMs: 30 * DAY,

  // The browser

  /** One command of `belay-browser`. */
  browserCommandMs: 45 * SECOND,
  /** The wait for a page to load, and that of the command `wait`. */
  browserLoadMs: 30 * SECOND,
  /** The wait for an element to be there and usable. */
  browserElementMs: 10 * SECOND,
  /** The wait for the requests that follow from an action. */
  browserSettleMs: 3 * SECOND,
  /** Origins whose `localStorage` outlasts the sandbox. The last visited are kept. */
  browserOrigins: 50,
  /** The most IndexedDB that outlasts the sandbox. */
  browserDatabaseBytes: 16 * MIB,

  // Previews

  /** A preview link's life, by default. */
  defaultPreviewLinkMs: HOUR,
  /** A preview link's life, at most. */
  previewLinkMs: 12 * HOUR,
  /** Ports that a session has on offer. */
  previewOffers: 16,
  /** Offers and withdrawals by one sandbox. */
  previewChanges: 1000,
  /** Requests and sockets of visitors that are open in one session. */
  previewVisits: 1024,
  /** A visitor's wait for the sandbox to start. The page then loads again by itself. */
  previewWakeMs: 90 * SECOND,
  /** From a visitor's request to the start of the app's answer. */
  previewAnswerMs: 10 * MINUTE,
  /** What one WebSocket of a visitor carries, in both directions together. Then it is closed with 1013. */
  previewSocketBytes: 32 * MIB,
  /** A visitor's WebSocket messages within this time count as one write. */
  previewSocketWriteMs: 2 * SECOND,

  // Outbound requests

  /** On the container tier, an answer of unknown length is held back to give it one, up to this size. */
  heldAnswerBytes: 8 * MIB,
  /** The longest that such an answer is held back. */
  heldAnswerMs: 3 * SECOND,
  /** All that one isolate of the Worker holds back at once. */
  allHeldAnswerBytes: 24 * MIB,
  /** Hosts that an environment allows. */
  allowedHosts: 256,
  /** Requests of one sandbox, from its start to its end. Each is logged. */
  sandboxRequests: 1_000_000,
  /** What the log keeps of a request's URL. */
  loggedUrlChars: 500,
  /** Safe or refused requests that are logged together. A kill may lose one such batch. */
  requestBatch: 100,
  /** The longest that such a request waits to be logged. */
  requestBatchMs: SECOND,
  /** Unsafe requests that are listed to the model when their sandbox dies. Earlier ones are counted. */
  listedRequests: 20,
  /** Refused requests that are listed to the model with a result. */
  listedRefusals: 5,
  /** The headers of the answer to an unsafe request with no body. */
  answerHeadBytes: 64 * KIB,
  /** Connections that a sandbox of the local tier has open to its proxy. */
  proxyConnections: 512,
  /** Redirects that one `curl` follows in the isolate tier. */
  isolateRedirects: 20,

  // Web tools

  /** Entries in `allowed_domains` or `blocked_domains`. */
  webDomains: 64,
  /** A URL that `web_fetch` is given. */
  webUrlChars: 4096,
  /** The newest entries of the log, in whose tool results `url_sources` looks for a URL. */
  urlSourceEntries: 2000,
  /** Redirects that one `web_fetch` follows. */
  webRedirects: 10,
  /** One `web_fetch`, with its redirects. */
  webFetchMs: 30 * SECOND,
  /** What `web_fetch` reads of an answer. A longer text is cut, and a larger image or PDF is refused. */
  webFetchBytes: 3 * MIB,
  /** Pages of a PDF that `web_fetch` shows. */
  webPdfPages: 30,
  /** Tags of a page that `web_fetch` reads. */
  webHtmlTags: 60_000,
  /** Nesting of the HTML elements that `web_fetch` reads. */
  webHtmlLevels: 200,
  /** Bytes of text that count as one token towards `max_content_tokens`. */
  webTokenBytes: 4,
  /** A query of `web_search`. */
  searchQueryChars: 1000,
  /** Searches that the provider may make for one `web_search`. Google takes no such limit. */
  providerSearches: 1,
  /** The queries of one `web_search` at Google for whose fees a reservation allows. */
  googleSearches: 16,
  /** What a reservation allows for the results of a search. At Anthropic it allows the model's window. */
  searchResultTokens: 131_072,
  /** The reply to one `web_search`, reasoning included. */
  searchOutputTokens: 4096,
  /** Sources that one `web_search` lists. */
  searchSources: 20,

  // Skills and instructions

  /** Skills of one agent. */
  agentSkills: 20,
  /** The files of one skill, unpacked. */
  skillBytes: 16 * MIB,
  /** Files of one skill. */
  skillFiles: 1000,
  /** A path in a skill. */
  skillPathBytes: 1024,
  /** A skill's `name`. */
  skillNameChars: 64,
  /** A skill's `description`. */
  skillDescriptionChars: 1024,
  /** A skill's `display_name`. */
  skillDisplayNameChars: 255,
  /** The start of a SKILL.md, in which its front matter must end. */
  frontMatterBytes: 16 * KIB,
  /** Skills of a workspace that the model is told of. */
  workspaceSkills: 50,
  /** Levels below a `skills` folder at which a skill is found. */
  skillDepthLevels: 3,
  /** Folders of a workspace that are searched for a SKILL.md. */
  searchedSkillFolders: 500,
  /** Folders directly in /workspace that are searched for skills and instructions. */
  searchedProjects: 50,
  /** Of the list of uncommitted files that the model is told. */
  uncommittedListBytes: KIB,
  /** What the model is given of one AGENTS.md. */
  instructionFileBytes: 32 * KIB,
  /** What the model is given of all of them. */
  instructionsBytes: 64 * KIB,

  // Credentials

  /** Vaults of one session. */
  sessionVaults: 8,
  /** Credentials of one vault that are not archived. */
  vaultCredentials: 20,
  /** Hosts that one credential names. */
  credentialHosts: 16,
  /** A credential's secret. */
  credentialSecretChars: 4096,
  /** The shortest secret of a credential. A shorter one would be redacted from ordinary text. */
  shortestSecretChars: 8,
  /** The shortest key of the server's own that is redacted. Local model servers take a plain word for a key. */
  shortestServerKeyChars: 16,
  /** The shortest key in `BELAY_VAULT_KEY`. */
  shortestVaultKeyChars: 32,
  /** Secrets that one request encrypts anew. */
  reencryptedSecrets: 200,
  /** Secrets that a session goes on redacting after they were replaced or revoked. The oldest go first. */
  formerSecrets: 64,
  /** How long a request of a sandbox waits for the session to read its vaults, before it is refused. */
  vaultReadMs: 15 * SECOND,
  /** A request body in which placeholders are swapped. A larger one is sent as it is. */
  swappedBodyBytes: 256 * KIB,
  /** Placeholders that are swapped in one request. */
  requestSwaps: 256,

  // Memory stores

  /** A memory store's name. */
  memoryStoreNameChars: 255,
  /** A memory store's description. */
  memoryStoreDescriptionChars: 1024,
  /** The instructions that a session gives with a memory store. */
  memoryInstructionsChars: 4096,
  /** Memory stores of one session. */
  sessionMemoryStores: 8,
  /** Memories in one store. */
  storeMemories: 2000,
  /** The current content of all memories in one store. */
  memoryStoreBytes: 16 * MIB,
  /** One memory. */
  memoryBytes: 100 * KIB,
  /** A memory's path. */
  memoryPathBytes: 1024,
  /** Segments in a memory's path. */
  memoryPathSegments: 20,
  /** A page of memories or versions with `view=full`. */
  fullMemoryItems: 20,
  /** How long a version is kept at least, once it is no longer current. */
  memoryHistoryMs: 90 * DAY,
  /** How long a model call, or the end of an interrupted turn, waits for changes to reach their memory store. */
  memoryPauseMs: 2 * SECOND,
  /** How long the end of a turn waits for that, counted from the last progress. */
  memorySaveMs: 2 * MINUTE,
  /** Files that one report about memory names. */
  memoryProblems: 10,
  /** Files that their memory store refused, and that stay in the session's folder for it all the same. */
  refusedMemoryFiles: 100,

  // Server tools

  /** Entries in one agent's `belay.tools`. */
  agentServerTools: 64,
  /** A server tool's description. */
  serverToolDescriptionChars: 4096,
  /** One call of a server tool that sets no `timeoutMs`. */
  serverToolMs: MINUTE,
  /** The largest `timeoutMs` of a server tool. */
  serverToolMaxMs: 5 * MINUTE,

  // MCP

  /** MCP servers of one agent. */
  mcpServers: 20,
  /** The address of a server or a token endpoint, and each other OAuth setting. */
  mcpUrlChars: 2048,
  /** A tool's name on its server. */
  mcpToolNameChars: 128,
  /** Tools that one `mcp_toolset` names. */
  mcpToolConfigs: 256,
  /** Pages of one server's list of tools. */
  mcpListPages: 32,
  /** A tool's description. A longer one is cut. */
  mcpDescriptionBytes: 4 * KIB,
  /** The input schema of an MCP tool, which is left out if it is larger, or of a server tool. */
  toolSchemaBytes: 32 * KIB,
  /** The descriptions and schemas of all MCP tools of one agent. */
  mcpToolsBytes: 256 * KIB,
  /** Tools of one server that are named when some are left out. */
  mcpNamedTools: 10,
  /** All that a server sends for one listing or one call. */
  mcpAnswerBytes: 8 * MIB,
  /** Images in one result. */
  mcpResultImages: 8,
  /** Connecting to a server and listing its tools, with any refresh of the token. */
  mcpListMs: 30 * SECOND,
  /** One call, from connecting to its result. */
  mcpCallMs: 5 * MINUTE,
  /** What is kept of an error from a server or a token endpoint. */
  mcpExcerptChars: 1000,
  /** A bearer, access or refresh token, or a client secret. */
  mcpTokenChars: 16 * KIB,
  /** The answer of a token endpoint. */
  tokenAnswerBytes: 128 * KIB,
  /** One request to a token endpoint. */
  tokenRequestMs: 20 * SECOND,
  /** How long others wait for whoever is refreshing a token, before one of them takes over. */
  tokenLeaseMs: 25 * SECOND,
  /** The pause between two looks at a token that another is refreshing, or two tries to store one. */
  tokenPollMs: 250,
  /** An access token is refreshed this long before it expires. */
  tokenMarginMs: 30 * SECOND,

  // Schedules

  /** Deployments in one namespace that are not archived. One request may have to wake them all. */
  deployments: 500,
  /** A deployment as JSON, with the files that its first events hold. */
  deploymentBytes: 512 * KIB,
  /** A cron expression. */
  cronChars: 256,
  /** The slots that a schedule shows ahead. */
  upcomingRuns: 5,
  /** The budget of a run whose deployment has none, in US dollars. */
  defaultRunUsd: 5,
  /** The tokens of a run on a model with no price, unless its agent or deployment sets `max_tokens`. */
  defaultRunTokens: 5_000_000,
  /** Runs of one deployment that may be working or waiting at once. */
  openRuns: 20,
  /** Scheduled runs that fail in a row before their schedule pauses. */
  failedRuns: 3,
  /** Failures in a row to start or reach a run's session before the run fails. */
  runMisses: 10,
  /** The latest runs of one deployment, whose records are kept. */
  keptRuns: 1000,
  /** How long the record of an older run is kept after its end. */
  keptRunMs: DAY,
  /** How soon a schedule notices a change whose request was cut short. */
  deploymentWriteMs: 30 * SECOND,

  // Triggers

  /** Triggers in one namespace that are not archived. */
  triggers: 100,
  /** A trigger's `instructions`. */
  triggerInstructionChars: 32_768,
  /** The default of `max_working_sessions`. */
  workingSessions: 10,
  /** The default of `max_daily_sessions`. */
  dailySessions: 50,
  /** The most that either can be. */
  triggerSessions: 2000,
  /** How long a trigger's old secret can be made to work after a rotation. */
  secretOverlapMs: 7 * DAY,
  /** Requests in a minute to one trigger's URL from one address, signed or not. */
  deliveriesPerMinute: 600,
  /** The body of such a request. */
  deliveryBodyBytes: MIB,
  /** The nesting of a webhook's JSON. A deeper one is taken as text. */
  deliveryDepth: 64,
  /** What a source stores of one delivery, until that is settled. */
  deliveryDataBytes: 128 * KIB,
  /** The event as it is quoted to the model. A longer one is cut. */
  deliveryQuoteBytes: 32 * KIB,
  /** A delivery's `summary`, and the title of its session. */
  deliverySummaryChars: 200,
  /** Deliveries of one thread that may wait. An approval is let in up to twice that. */
  threadDeliveries: 100,
  /** The same for all threads of one trigger. */
  waitingDeliveries: 1000,
  /** How long a delivery may wait before it fails. */
  deliveryWaitMs: 3 * DAY,
  /** How often a delivery that waits is looked at, if nothing tells its trigger sooner. */
  deliveryPollMs: 10 * MINUTE,
  /** The wait for a session to answer its trigger, before that tries again. */
  handoverMs: 30 * SECOND,
  /** How long a settled delivery is listed, and a repeat of it is recognised. */
  keptDeliveryMs: 7 * DAY,
  /** All the deliveries that one trigger has on record. */
  keptDeliveries: 20_000,
  /** The latest ignored deliveries of one trigger, whose records are kept. */
  ignoredDeliveries: 1000,
  /** How long after its last message a thread still leads to its session. */
  keptThreadMs: 90 * DAY,
  /** An answer, or the input of a call to approve, as it is handed to a source. */
  replyChars: 60_000,

  // Slack

  /** A trigger's `approvers`, and its `allowed_users`. */
  slackPeople: 200,
  /** The text of a message from Slack. A longer one is cut. */
  slackMessageChars: 16_000,
  /** The other messages of a thread that a new session is shown. */
  slackEarlierMessages: 15,
  /** The text of each of them. */
  slackEarlierChars: 2000,
  /** The pages of 200 messages that are read of one thread. */
  slackThreadPages: 10,
  /** The files that one message brings, and that one answer takes along. */
  slackFiles: 10,
  /** A file from Slack. */
  slackDownloadBytes: 50_000_000,
  /** A file to Slack, which is held in memory. */
  slackUploadBytes: 10_000_000,
  /** The transfer of either, and the wait for a file to show in its thread after a kill. */
  slackFileMs: MINUTE,
  /** A session's outputs, in the order of their paths, among which new files are looked for. */
  slackListedOutputs: 200,
  /** The rich text of one post, as JSON. A call that needs more cannot be approved in Slack. */
  slackPostBytes: 8000,
  /** The posts of one answer. The rest is in the console. */
  slackPosts: 5,

  // Deploying
  /** A tenant's name. Its Worker, its bucket and its host name add to it, and must each fit in 63. */
  tenantNameChars: 40,
  /** One setting of a tenant: Cloudflare's limit on a secret. */
  tenantSettingBytes: 5 * KIB,
  /** An admin key shorter than this gets a warning from `belay doctor`. */
  shortestAdvisedKeyChars: 24,
  /** One wrangler command, other than `deploy`. */
  wranglerCommandMs: 10 * MINUTE,
  /** `wrangler deploy`, which builds and pushes the image. */
  wranglerDeployMs: 60 * MINUTE,
  /** One request of `belay doctor`, or of the check after a deploy. */
  doctorRequestMs: 20 * SECOND,
  /** One check of `belay doctor --live`, by default. */
  doctorCheckMs: 5 * MINUTE,
  /** The same, with `--timeout`. */
  doctorLongestCheckMs: 60 * MINUTE,
  /** What its model call may use, in and out. */
  doctorModelTokens: 2048,

  // Storage

  /** Files in a workspace. */
  workspaceBytes: 8 * GIB,
  /** Files and folders in a workspace. */
  workspaceEntries: 1_000_000,
  /** Files in the home folder, and in /tmp. A checkpoint leaves out either that has more. */
  optionalRootBytes: 4 * GIB,
  /** The unit in which files are compared with what is stored. */
  blockBytes: 8 * KIB,
  /** Ranges of stored content that make up one file. At half as many, its next change stores it afresh. */
  fileExtents: 32_768,
  /** One upload. Cloudflare refuses larger request bodies on most plans. */
  uploadBytes: 100_000_000,
  /** One upload from start to end. The loop waits for it. */
  uploadMs: 10 * MINUTE,
  /** One import. It has as long as an upload, and Cloudflare limits its request as it does an upload's. */
  importBytes: 8 * GIB,
  /** One member of an import's tar, which is held in memory. */
  importMemberBytes: 24 * MIB,
  /** JSON values in one record of an import. */
  importValues: 100_000,
  /** The highest number of an imported entry. */
  importEntries: 10_000_000,
  /** The text that an imported thread has not compacted. */
  importHistoryBytes: 32 * MIB,
  /** Time between checkpoints while a process outlives its call. */
  backgroundCheckpointMs: 30 * SECOND,
  /** Damaged objects that the search for a whole checkpoint steps over, before it settles for an empty workspace. */
  damagedObjects: 100,
  /** Layers in one checkpoint. */
  checkpointLayers: 32,
  /** A value in one SQLite row. Production allows 2 MB a row, so a larger record is split. */
  rowBytes: 1_800_000,
  /** Log records between state snapshots, and so the most that a wake reads. */
  snapshotRecords: 256,
  /** The longest wait between tries of background work, such as an update of the session index. */
  outboxBackoffMs: 5 * MINUTE,
  /** An absolute path in a workspace, or a symlink's target. Linux takes no longer one. */
  pathBytes: 4095,
  /** One part of an uploaded path. Linux takes no longer one. */
  fileNameBytes: 255,
  /** Symlinks followed in one path. */
  symlinkHops: 40,
  /** A page of a folder's listing. */
  listingEntries: 1000,
  /** Paths that one page of a diff compares, changed or not. */
  diffPageEntries: 20_000,
  /** Paths that the list of changes names for one event. */
  changedPaths: 20,
  /** A page of a diff ends early once it has read this much of files. */
  diffPageBytes: 2 * MIB,
  /** A file for which a diff gives a patch. */
  patchFileBytes: 256 * KIB,
  /** Comparisons of two lines that one patch may take. A page of a diff ends early once it has made as many. */
  patchSteps: 2_000_000,
  /** Files and folders in one uploaded tar. */
  uploadEntries: 100_000,
  /** All paths and link targets in one uploaded tar. */
  uploadNamesBytes: 16 * MIB,
  /** The files of one uploaded tar, with each hard link counted as a copy. */
  uploadUnpackedBytes: 400_000_000,
  /** One extended header in an uploaded tar. */
  tarHeaderBytes: MIB,
  /** All paths and link targets in one pack, with their headers. */
  packNamesBytes: 512 * MIB,
  /** Deletions in one pack. */
  packDeletions: 4_000_000,
  /** A pack that waits in the session's database for a batched write to R2. */
  stagedPackBytes: 64 * KIB,
  /** All packs that wait in a session's database. */
  stagedBytes: 4 * MIB,

  // Files and resources

  /** Files in one page of a list. */
  pageFiles: 1000,
  /** The headers of one part of a form, or a field that is not a file. */
  formTextBytes: 8 * KIB,
  /** The least `expires_in_seconds` of a file. */
  shortestFileLifeMs: HOUR,
  /** The greatest `expires_in_seconds` of a file. */
  longestFileLifeMs: 90 * DAY,
  /** After this, the bytes of an upload that failed or was cut off are swept from R2. */
  draftFileMs: 30 * MINUTE,
  /** Files in a session's outputs folder that can be listed and downloaded. */
  outputFiles: 10_000,
  /** The latest turns whose artifacts OpenAI's API lists. */
  artifactTurns: 100,
  /** Images and documents that one request names by their ids. */
  inlinedFiles: 100,
  /** All of those files together. */
  inlinedFileBytes: 10 * MIB,
  /** Resources of one session. */
  sessionResources: 100,

  // Webhooks and retention

  /** A GitHub App's private key. */
  githubKeyChars: 8 * KIB,
  /** The repositories or people that a GitHub App or a trigger lists. */
  githubListItems: 200,
  /** A token of a GitHub App is replaced once it has less than this to live. */
  githubRenewalMs: 10 * MINUTE,
  /** The commits in a row whose failed checks a GitHub trigger passes on, until a person next writes to the agent. */
  githubFailedCommits: 3,
  /** The pages of 100 recent comments in which Belay looks for a reply that it may have posted. */
  githubCommentPages: 10,

  /** Webhooks in one namespace. */
  webhooks: 20,
  /** The requests that one session or schedule has out at once to webhooks that answer. The others share one more. */
  webhookRequests: 3,
  /** A webhook's address. */
  webhookUrlChars: 2048,
  /** The deliveries that are listed for one webhook. Older ones are forgotten. */
  webhookDeliveries: 1000,
  /** The reason for a failed delivery. */
  webhookErrorChars: 500,
  /** The wait for the answer of a webhook, and by default of a trace collector. */
  foreignAnswerMs: 10 * SECOND,
  /** The longest wait between tries of either. */
  foreignBackoffMs: HOUR,
  /** How long either is tried. The first try after that is the last. */
  foreignRetryMs: DAY,
  /** The most that `retention_days` and `BELAY_RETENTION_DAYS` can be. */
  retentionDays: 36_500,

  // Traces

  /** One message, input or result in a span, and one error's message. A longer one loses its middle. */
  traceTextChars: 4000,
  /** The parts of one reply, and the messages of one turn, that a span shows. */
  traceTurnMessages: 20,
  /** A piece of a trace, as it is streamed or sent to a collector. It ends with the first record that fills it. */
  traceBatchChars: 500_000,
  /** How long spans wait for others before they go to a collector. */
  traceDelayMs: 5 * SECOND,

  // The console

  /** How long the link that `belay dev` prints can sign a browser in, once. */
  signInLinkMs: HOUR,
  /** The console's wait for the answer to a request. */
  consoleRequestMs: MINUTE,
  /** The console's wait before it tries a write or a stream again. It grows with each further try. */
  consoleRetryMs: 500,
  /** How long an approval, or a button that has just acted or changed, ignores presses. */
  consoleArmingMs: 600,
  /** A longer message is shown as plain text, not as Markdown. */
  consoleMarkdownChars: 50_000,
  /** The cells of one message's tables. A message with more is shown as plain text. */
  consoleTableCells: 20_000,
  /** The nesting of one message's Markdown. A deeper one is shown as plain text. */
  consoleMarkdownDepth: 50,
  /** The address of a link in Markdown. A longer one is not linked. */
  consoleLinkChars: 4096,
  /** What is shown of a text file. */
  consoleFileBytes: 512 * KIB,
  /** An image or an HTML page that is shown. */
  consolePreviewBytes: 10 * MIB,
  /** The rows that are shown of a CSV file. */
  consoleSheetRows: 500,
  /** The columns that are shown of it. */
  consoleSheetColumns: 50,
  /** The rows of usage that the console shows, or saves as CSV. */
  consoleUsageRows: 5000,
  /** Agents, environments or vaults that a form offers. */
  consoleChoices: 1000,

  // The command line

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
  /** A text file that the command line merges line by line. */
  cliMergeBytes: 16 * MIB,
  /** Agents, and environments, among which the command line looks for its own. */
  cliSearchItems: 1000,
  /** How long the command line remembers what it wrote to a folder. */
  cliBaselineMs: 90 * DAY,
  /** Lines that reach `belay chat` this close together are one pasted message. */
  cliPasteMs: 30,
  /** How long `belay run` and `belay attach` wait for jobs after a turn, by default. */
  cliJobWaitMs: 10 * MINUTE,
  /** Lines of a tool result that the command line prints. */
  cliResultLines: 6,
  /** Changed files that the command line names, conflicts aside. */
  cliListedFiles: 40,
  /** How long the keyboard must be still, after a call is shown, before the command line takes an answer. */
  cliTypeAheadMs: 750,
  /** A file that `belay apply` reads, a skill's own files aside. */
  applyFileBytes: 8 * MIB,
  /** Files and folders that `belay apply` looks through. */
  applyWalkedFiles: 100_000,
  /** Resources on a server, archived ones too, that `belay apply` looks through. */
  applyResources: 50_000,
  /** The wait for another `belay apply` in the same folder to end. */
  applyTurnMs: 5 * MINUTE,
  /** Kills in one `belay drill`. */
  drillKills: 1000,
  /** The wait of `belay drill` for one step, with any kill and any start of a sandbox in it. */
  drillStepMs: 5 * MINUTE,
  /** Crashes of the local runtime in a row before `belay dev` gives up. */
  runtimeCrashes: 5,
  /** Crashes of the local runtime further apart than this are not in a row. */
  runtimeCrashMemoryMs: MINUTE,
  /** An orderly stop of `belay dev`. */
  devStopMs: 30 * SECOND,
  /** A command's wait for the server that it starts, which may first build the sandbox image. */
  onDemandStartMs: 30 * MINUTE,
  /** One question to the Docker engine. */
  dockerCommandMs: 20 * SECOND,
  /** Building or pulling an image. */
  dockerBuildMs: 30 * MINUTE,
} as const;
