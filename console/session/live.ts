import { useEffect, useMemo } from "preact/hooks";
import { LIMITS } from "../../src/limits.ts";
import type { EventPage } from "../../src/protocol/events.ts";
import { explain, get, isFinal, sleep } from "../client/api.ts";
import { Store, useStore } from "../client/store.ts";
import { framesAfter } from "../client/stream.ts";
import { Transcript } from "./transcript.ts";

/** A session's events, each once and in order, over as many connections as that takes. */
export class LiveSession {
  readonly id: string;
  readonly transcript = new Transcript();
  readonly changes = new Store(0);
  /** The history has been read. Until then, an approval that seems open may have been answered long ago. */
  isCaughtUp = false;
  isCutOff = false;
  problem: string | null = null;
  #cursor = "start";
  #isPaintDue = false;

  constructor(id: string) {
    this.id = id;
  }

  async follow(stop: AbortSignal): Promise<void> {
    for (let failures = 1; !this.transcript.isOver; failures++) {
      try {
        const newest = this.isCaughtUp ? undefined : await this.#newestEvent();
        for await (const frames of framesAfter(this.id, this.#cursor, stop)) {
          if (stop.aborted) return;
          for (const frame of frames) {
            if (frame.cursor === null) this.transcript.preview(frame.event);
            else this.transcript.see(frame.event);
            this.#cursor = frame.cursor ?? this.#cursor;
          }
          failures = 1;
          this.isCutOff = false;
          this.isCaughtUp ||= newest === undefined || this.transcript.has(newest);
          this.#paint();
        }
      } catch (error) {
        if (isFinal(error)) this.problem = explain(error);
      }
      if (stop.aborted) return;
      this.isCutOff = !this.transcript.isOver;
      this.#paint();
      if (this.problem !== null) return;
      await sleep(Math.min(LIMITS.consoleRetryMs * failures, LIMITS.consoleLongestRetryMs));
    }
  }

  async #newestEvent(): Promise<string | undefined> {
    const params = { order: "desc", limit: 1, include: "belay", threads: "all" };
    return (await get<EventPage>(`/v1/sessions/${this.id}/events`, params)).data[0]?.id;
  }

  #paint(): void {
    if (this.#isPaintDue) return;
    this.#isPaintDue = true;
    requestAnimationFrame(() => {
      this.#isPaintDue = false;
      this.changes.set(this.changes.value + 1);
    });
  }
}

/** A hidden tab lets go of its stream, since a browser opens only six connections to a server on HTTP/1.1. */
export function useLiveSession(id: string): LiveSession {
  const live = useMemo(() => new LiveSession(id), [id]);
  useStore(live.changes);
  useEffect(() => {
    let following = new AbortController();
    const followIfVisible = (): void => {
      following.abort();
      following = new AbortController();
      if (!document.hidden) void live.follow(following.signal);
    };
    followIfVisible();
    document.addEventListener("visibilitychange", followIfVisible);
    return () => {
      following.abort();
      document.removeEventListener("visibilitychange", followIfVisible);
    };
  }, [live]);
  return live;
}
