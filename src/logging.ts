/** What ties a line to its request and its session, and whatever else helps to find the cause. Never a secret. */
export interface LogFields {
  request_id?: string | undefined;
  session_id?: string | undefined;
  [name: string]: string | number | undefined;
}

function describe(error: unknown): LogFields {
  if (!(error instanceof Error)) return { error: String(error) };
  const cause = error.cause === undefined ? undefined : describe(error.cause).error;
  return { error: error.message, cause, stack: error.stack };
}

/** The one way into the Worker's log: a line of JSON, whose fields Cloudflare indexes. */
export function logLine(level: "warn" | "error", message: string, fields: LogFields, error?: unknown): void {
  const { stack, ...failure } = error === undefined ? {} : describe(error);
  // oxlint-disable-next-line no-console
  console[level](JSON.stringify({ level, message, ...fields, ...failure, ...(level === "error" && { stack }) }));
}
