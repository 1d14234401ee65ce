import { createHash } from "node:crypto";
import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../limits.ts";
import type { Outside } from "../../sandbox/egress/route.ts";
import { within } from "../../util/deadline.ts";
import { Uploads } from "../files/uploads.ts";
import { fetchVia } from "../github/api.ts";
import type { Inbox } from "./inbox.ts";
import type { TriggerPlatform, TriggerPorts } from "./ports.ts";
import { configured, type StoredTrigger } from "./rows.ts";
import type { SourceContext } from "./source.ts";

export type Context = SourceContext<Record<string, unknown>, Record<string, unknown>>;

function fetchThrough(outside: Outside): Context["fetch"] {
  const send = fetchVia(outside);
  return (url, init) => {
    if (init?.signal) return send(String(url), init);
    return within({ what: `A request to ${new URL(url).host}`, ms: LIMITS.foreignAnswerMs }, async (signal) => {
      const response = await send(String(url), { ...init, signal });
      return new Response(response.body && (await response.arrayBuffer()), response);
    });
  };
}

/** What a source may use while it works on one thread. */
export function contextOf(
  { store, keyring, files }: TriggerPorts,
  { id, clock, outside }: TriggerPlatform,
  inbox: Inbox,
  stored: StoredTrigger,
  thread: string,
): Context {
  const read = (): JsonObject => JSON.parse(inbox.thread(thread)?.notes ?? "{}") as JsonObject;
  return {
    ...configured(keyring(), stored, clock.now()),
    thread,
    sessionId: inbox.thread(thread)?.session_id ?? null,
    fetch: fetchThrough(outside),
    store,
    keyring,
    files,
    async upload(name, { filename, content }) {
      const uploads = new Uploads(store);
      const key = createHash("sha256").update(name).digest("hex");
      const request = { actor: { id, name: stored.trigger.name, isAdmin: false }, key, fingerprint: key, retries: 0 };
      const pending = await uploads.write({ name: "file", filename, contentType: undefined, content });
      return (await uploads.commit(pending, { expires_in_seconds: LIMITS.keptThreadMs / 1000 }, request)).id;
    },
    notes: {
      read,
      write(changes) {
        const row = inbox.thread(thread);
        if (row) inbox.changeThread(row, { notes: JSON.stringify({ ...read(), ...changes }) });
      },
    },
  };
}
