import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export const SITE_HOST = "site.test";

/** The world outside the sandbox. It emits `began`, `effect`, and `acknowledged` with the time of the write. */
export class Site extends EventEmitter {
  readonly acknowledged = new Set<string>();
  readonly effects: string[] = [];
  /** How long the next call is to pause. */
  pauseSeconds = 0;
  /** Counts the sandbox's reports, so it stands still during one checkpoint or one restore. */
  reports = 0;
  /** The last report said that a `belay-checkpoint` comes next. */
  saving = false;
  readonly #server = createServer((request, response) => {
    this.#answer(request).then(
      (body) => response.end(body),
      () => response.destroy(),
    );
  });

  /** Resolves to its origin. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  acknowledge(write: string): void {
    if (this.acknowledged.has(write)) return;
    this.acknowledged.add(write);
    this.emit("acknowledged", Number(write.split(" ")[1]) * 1000);
  }

  async #answer(request: IncomingMessage): Promise<string> {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://site");
    this.reports++;
    this.saving = Number(searchParams.get("left")) > 0;
    if (pathname === "/saved") this.acknowledge(searchParams.get("write") ?? "");
    if (pathname === "/effect") this.emit("effect", this.effects.push(await text(request)));
    if (pathname !== "/began") return "";
    const pause = this.pauseSeconds;
    this.pauseSeconds = 0;
    this.saving &&= pause === 0;
    this.emit("began", pause);
    return String(pause);
  }
}
