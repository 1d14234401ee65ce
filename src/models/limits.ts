const KIB = 1024;
const MIB = 1024 * KIB;

export const MODEL_LIMITS = {
  /** One event of a provider's stream. The last one may repeat the whole reply. */
  modelEventBytes: 16 * MIB,
  /** What is read of a provider's error response. */
  modelErrorBytes: 64 * KIB,
  /** A provider's own words in the message of a failure. */
  modelErrorChars: 1000,
  /** A Workers AI reply, unless `BELAY_MODELS` says otherwise. Some of its models would stop at 256. */
  workersAiOutputTokens: 8192,
} as const;
