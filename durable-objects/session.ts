import { DurableObject } from "cloudflare:workers";
import { SESSION_MIGRATIONS } from "../migrations/session/index.ts";
import { noSuchSession, RequestError } from "../src/core/errors.ts";
import type { Env } from "../src/env.ts";
import { requireSameAdminKey } from "../src/features/keys/authenticate.ts";
import { receiveVisit, VISIT_HEADER } from "../src/features/previews/receive.ts";
import { assembleSession } from "../src/runtime/assemble.ts";
import { FEED_OPTIONS_HEADER, FeedOptions, type Requester } from "../src/runtime/feed.ts";
import { RUNTIME_METHODS } from "../src/runtime/methods.ts";
import type { SessionParts } from "../src/runtime/parts.ts";
import {
  type Answer,
  answerOf,
  type ClientObserver,
  ownClient,
  pack,
  type SessionEndpoint,
  unpack,
} from "../src/runtime/rpc.ts";
import { SessionHost } from "../src/runtime/session-host.ts";
import { kindOf } from "../src/session.ts";
import { parseObjectName } from "../src/store/namespace.ts";
import { migrate, objectDatabase, schemaVersion } from "../src/store/sqlite.ts";
import { nameOf, ObjectAlarm } from "./alarm.ts";
import { clock, cloudflarePlatform } from "./platform.ts";
import { RecentSends } from "./recent-sends.ts";
import { Watchers } from "./watchers.ts";

type Hosted = SessionParts & { watchers: Watchers; sends: RecentSends };

/** Hosts one session: its storage, its alarm and its sockets. */
export class Session extends DurableObject<Env> implements SessionEndpoint {
  readonly #alarm: ObjectAlarm = new ObjectAlarm(this.ctx, {
    label: "session_id",
    start: (alarmAt) => this.#host.start(alarmAt),
    ring: () => this.#host.background.ring(),
  });
  readonly #host: SessionHost<Hosted> = new SessionHost({
    alarm: this.#alarm,
    clock,
    isStored: () => schemaVersion(objectDatabase(this.ctx.storage)) > 0,
    start: () => this.#alarm.start(),
    open: (schedule) => this.#open(schedule),
    erase: (parts) => this.#erase(parts),
    restart: () => this.ctx.abort("The session's object starts afresh."),
  });

  get #kind(): ReturnType<typeof kindOf> {
    return kindOf(parseObjectName(nameOf(this.ctx)).id);
  }

  override alarm(info?: AlarmInvocationInfo): Promise<void> {
    return this.#alarm.ring(info);
  }

  invoke(name: string, args: unknown[], requester: Requester = {}): Promise<Answer<unknown>> {
    return answerOf(async () => {
      requireSameAdminKey(this.env, requester.adminKeyDigest);
      const { methods, isPublic } = this.#kind;
      const method = methods[name];
      if (!method && !isPublic) throw noSuchSession();
      if (!method) throw new RequestError("unavailable", `This build has no method named ${name}. Try again.`);
      return this.#host.serve(method.creates === true, async (parts) => {
        const { client = null, callId } = requester;
        const observer: ClientObserver = {
          sent: (send) => parts.sends.sent({ ...send, sender: client }),
          seen: (seq) => parts.sends.seen(client, seq),
        };
        // Emptying the list frees the packed copy of a large message while it is stored.
        return pack(await method.run({ ...parts, observer, callId }, ...(args.splice(0).map(unpack) as never[])));
      });
    });
  }

  crash(): Promise<void> {
    return this.#host.serve(false, async ({ log }) => {
      if (log.state.crashes.count > 0) {
        log.append([{ type: "session.steady" }]);
        await log.sync();
      }
      this.ctx.abort("A drill killed the session's object.");
    });
  }

  /** Opens a feed, or takes a visit to a preview. Only the Worker calls this, with a request of its own making. */
  override async fetch(request: Request): Promise<Response> {
    if (request.headers.has(VISIT_HEADER)) return receiveVisit(this.#host, this.env, request);
    const options = FeedOptions.parse(JSON.parse(request.headers.get(FEED_OPTIONS_HEADER) ?? ""));
    const opened = await answerOf(async () => {
      requireSameAdminKey(this.env, options.adminKeyDigest);
      if (!this.#kind.isPublic) throw noSuchSession();
      return this.#host.serve(false, ({ watchers }) => watchers.accept(options));
    });
    return "value" in opened ? opened.value : Response.json(opened);
  }

  override async webSocketMessage(socket: WebSocket, acknowledgedChars: string | ArrayBuffer): Promise<void> {
    await this.#alarm.start();
    this.#host.parts?.watchers.acknowledge(socket, Number(acknowledgedChars));
  }

  override webSocketClose(socket: WebSocket): void {
    this.#host.parts?.watchers.closed(socket);
  }

  override webSocketError(): void {}

  #open(schedule: () => void): Hosted {
    migrate(objectDatabase(this.ctx.storage), SESSION_MIGRATIONS, "this session");
    const platform = cloudflarePlatform(this.ctx, this.env, nameOf(this.ctx), ownClient(this, RUNTIME_METHODS));
    const parts = assembleSession(this.#kind.blueprint, platform, {
      preview: (thread, startSeq, piece) =>
        piece.type === "text"
          ? watchers.preview(thread, startSeq, piece.text)
          : watchers.announceReasoning(thread, startSeq),
      schedule,
    });
    const sends = new RecentSends(this.ctx.storage.kv);
    const watchers = new Watchers(this.ctx, parts.log, sends);
    parts.log.observe({ committed: (entries) => watchers.publish(entries) });
    return { ...parts, watchers, sends };
  }

  async #erase(parts: Hosted | null): Promise<void> {
    parts?.watchers.closeAll();
    await this.#alarm.disable();
    await this.ctx.storage.deleteAll();
  }
}
