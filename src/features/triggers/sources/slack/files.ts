// Files from Slack to a session, and a session's outputs to Slack.

import { isRefusal, RequestError } from "../../../../core/errors.ts";
import { LIMITS } from "../../../../limits.ts";
import { within } from "../../../../util/deadline.ts";
import type { FileMetadata } from "../../../files/schemas.ts";
import { type Attachment, RetryLater } from "../../source.ts";
import { call, tokenOf, unlessBusy, type Context } from "./api.ts";
import type { Thread } from "./schemas.ts";

const FILE_HOST = "files.slack.com";
/** Where a download may be sent on to. They get no token. */
const STORAGE_HOSTS = /^(files-origin\.slack\.com|slack-files\.com|[\w-]+\.slack-edge\.com)$/;
const NAME_CHARS = 100;

/** A file that is only linked from elsewhere has that site's address, which is never asked. */
function atSlack(address: string | null | undefined, isRedirect = false): URL {
  const url = URL.parse(address ?? "");
  if (url?.protocol === "https:" && (url.host === FILE_HOST || (isRedirect && STORAGE_HOSTS.test(url.host))))
    return url;
  throw new RequestError("invalid", "The file's address is not one of Slack's.");
}

function tooLarge(): RequestError {
  return new RequestError("too_large", `It has more than ${LIMITS.slackDownloadBytes} bytes.`);
}

async function* bounded(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of body) {
    if ((bytes += chunk.length) > LIMITS.slackDownloadBytes) throw tooLarge();
    yield chunk;
  }
}

async function open(url: URL, context: Context, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
  let response = await context.fetch(url, { headers: { authorization: `Bearer ${tokenOf(context)}` }, signal });
  const location = response.headers.get("location");
  if (location) {
    await response.body?.cancel();
    response = await context.fetch(atSlack(location, true), { signal });
  }
  if (unlessBusy(response, "a download").ok && response.body) return response.body;
  await response.body?.cancel();
  throw new RequestError("invalid", `Slack answered with the status ${response.status}.`);
}

async function attach(id: string, context: Context): Promise<Attachment> {
  type Info = { file: { name?: string; size?: number; url_private?: string } };
  const { file } = await call<Info>(context, "files.info", { file: id });
  if ((file.size ?? 0) > LIMITS.slackDownloadBytes) throw tooLarge();
  const url = atSlack(file.url_private);
  // Its end is kept, which has the extension.
  const filename = (file.name ?? "").slice(-NAME_CHARS).replaceAll(/[^\p{L}\p{N}.-]|^\.+/gu, "_") || "file";
  const file_id = await within({ what: "A download from Slack", ms: LIMITS.slackFileMs }, async (signal) =>
    context.upload(`slack ${id}`, { filename, content: bounded(await open(url, context, signal)) }),
  );
  return { file_id, mount_path: `${id}/${filename}` };
}

/** `missing` says why, for each file that cannot be had. */
export async function download(ids: string[], context: Context): Promise<{ files: Attachment[]; missing: string[] }> {
  const files: Attachment[] = [];
  const missing: string[] = [];
  for (const [index, id] of ids.entries()) {
    try {
      if (index >= LIMITS.slackFiles)
        throw new RequestError("too_large", `A message brings ${LIMITS.slackFiles} files.`);
      files.push(await attach(id, context));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      missing.push(`File ${index + 1}: ${error.message}`);
    }
  }
  return { files, missing };
}

/** What became of an output. `upload` is Slack's id for it. */
type Share = { reply: string; upload?: string; wasAwaited?: true; isDone?: true };
/** By the output's id, which changes with its content. */
type Shares = Record<string, Share>;

function sharesIn({ notes }: Context): Shares {
  return (notes.read().shares ?? {}) as Shares;
}

/** The outputs that no earlier reply has dealt with: those to post with this one, and how many others there are. */
export async function newOutputs(
  sessionId: string,
  reply: string,
  context: Context,
): Promise<{ files: FileMetadata[]; leftOut: number }> {
  const { data } = await context.files.list(sessionId, { limit: LIMITS.slackListedOutputs });
  const before = sharesIn(context);
  // Only those that still exist are remembered, which bounds the notes.
  const shares: Shares = Object.fromEntries(data.map(({ id }) => [id, before[id] ?? { reply }]));
  context.notes.write({ shares });
  const fresh = data.filter(({ id }) => shares[id]?.reply === reply);
  const fitting = fresh.filter(({ size_bytes }) => size_bytes > 0 && size_bytes <= LIMITS.slackUploadBytes);
  const files = fitting.slice(0, LIMITS.slackFiles);
  return { files, leftOut: fresh.length - files.length };
}

/** Until it is completed, an upload is seen by nobody, and Slack discards it. So this may be repeated. */
async function upload(file: FileMetadata, context: Context): Promise<string> {
  // Slack is told the length first, and a Worker would send a stream without one.
  const body = new Uint8Array(file.size_bytes);
  let length = 0;
  for await (const chunk of context.files.read(file)) {
    body.set(chunk, length);
    length += chunk.length;
  }
  type Slot = { upload_url: string; file_id: string };
  const slot = await call<Slot>(context, "files.getUploadURLExternal", { filename: file.filename, length });
  await within({ what: "An upload to Slack", ms: LIMITS.slackFileMs }, async (signal) => {
    const headers = { "content-type": "application/octet-stream" };
    const response = await context.fetch(atSlack(slot.upload_url), { method: "POST", headers, body, signal });
    await unlessBusy(response, "an upload").body?.cancel();
    if (!response.ok) throw new RequestError("invalid", `Slack answered an upload with the status ${response.status}.`);
  });
  return slot.file_id;
}

/**
 * Slack completes an upload only once. Its id is durable before that, so a try after a kill completes the same upload
 * and cannot make a second post. `shown` has the ids of the files that the thread is known to have.
 */
export async function share(file: FileMetadata, to: Thread, shown: Set<string>, context: Context): Promise<void> {
  const state = sharesIn(context)[file.id];
  if (!state || state.isDone) return;
  const note = (changes: Partial<Share>): void =>
    context.notes.write({ shares: { ...sharesIn(context), [file.id]: Object.assign(state, changes) } });
  if (state.upload && shown.has(state.upload)) return note({ isDone: true });
  if (state.upload && !state.wasAwaited) {
    note({ wasAwaited: true });
    throw new RetryLater(`Slack may still be scanning ${file.filename}.`, LIMITS.slackFileMs);
  }
  note({ upload: state.upload ?? (await upload(file, context)) });
  const files = [{ id: state.upload, title: file.filename }];
  await call(context, "files.completeUploadExternal", { files, channel_id: to.channel, thread_ts: to.thread_ts });
  note({ isDone: true });
}
