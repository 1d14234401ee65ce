import { randomUUID } from "node:crypto";
import { openAsBlob } from "node:fs";
import { rename, rm, stat, writeFile } from "node:fs/promises";
import { APIConnectionError } from "@anthropic-ai/sdk";
import { withStallTimeout } from "../../src/client/retry.ts";
import { showPath } from "../../src/client/text.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { sessionRoute } from "../client/workspace.ts";
import { BELAY } from "../output/invocation.ts";
import { type Replacements, replacementsOf } from "./choose.ts";
import type { Context } from "./context.ts";

type ImportOptions = Replacements & { vault?: string[] };

/** The last member's header and content, and the two empty blocks that end a tar. */
const TAIL_BYTES = 4 * 512;

/** A server that fails half way has answered 200 already. */
async function isWhole(file: string): Promise<boolean> {
  const tail = await (await openAsBlob(file)).slice(-TAIL_BYTES).text();
  return tail.startsWith("end.json\0");
}

export async function exportSession({ api, terminal }: Context, sessionId: string, given?: string): Promise<void> {
  const file = given ?? `${encodeURIComponent(sessionId)}.tar`;
  if (await stat(file).catch(() => null)) throw new Error(`${showPath(file)} exists. Name another file.`);
  const draft = `${file}.${randomUUID()}.partial`;
  const response = await api.call(() => api.sdk.get(sessionRoute(sessionId, "export")).asResponse());
  try {
    const body = withStallTimeout(response, api);
    await writeFile(draft, body, { mode: 0o600, flush: true }).catch((error: unknown) => {
      if (!(error instanceof APIConnectionError)) throw error;
    });
    if (!(await isWhole(draft))) throw new Error("The export broke off. If it does so again, see the server's log.");
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  terminal.value({ path: file, size_bytes: (await stat(file)).size });
  terminal.line(file);
}

export async function importSession(context: Context, file: string, options: ImportOptions): Promise<void> {
  const { api, terminal } = context;
  if (!(await stat(file).catch(() => null))?.isFile()) throw new Error(`${showPath(file)} is not a file.`);
  const query = { ...(await replacementsOf(context, options)), vault_ids: options.vault };
  const body = await openAsBlob(file);
  const session = await api.call((once) => {
    const headers = { ...once.headers, "content-type": "application/x-tar" };
    return api.sdk.post<Session>("/v1/belay/sessions/import", { query, headers, body, timeout: LIMITS.uploadMs });
  });
  terminal.value(session);
  terminal.line(session.id);
  terminal.note(`To go on: ${BELAY} chat ${session.id}`);
}
