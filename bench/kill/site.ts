import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Findings, Progress } from "./progress.ts";
import { serveRegistry } from "./registry.ts";

export const SITE_HOST = "site.test";
const REGISTRY = "/registry/";

/**
 * The world outside the sandbox. It emits `began`, `effect`, `acknowledged` with the time of the write, and `progress`
 * if that write covered new work of a background program.
 */
export class Site extends EventEmitter {
  readonly acknowledged = new Set<string>();
  readonly effects: string[] = [];
  readonly progress = new Progress();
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
    if (this.progress.acknowledge(write)) this.emit("progress");
  }

  async #answer(request: IncomingMessage): Promise<string | Buffer> {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://site");
    if (pathname.startsWith(REGISTRY)) {
      return serveRegistry(`http://${SITE_HOST}${REGISTRY}`, pathname.slice(REGISTRY.length));
    }
    this.reports++;
    this.saving = Number(searchParams.get("left")) > 0;
    if (pathname === "/saved") this.acknowledge(searchParams.get("write") ?? "");
    if (pathname === "/audited") this.progress.audit(JSON.parse(searchParams.get("findings") ?? "") as Findings);
    if (pathname === "/crashed") this.progress.crashed(searchParams.get("write") ?? "");
    if (pathname === "/effect") this.emit("effect", this.effects.push(await text(request)));
    if (pathname !== "/began") return "";
    const pause = this.pauseSeconds;
    this.pauseSeconds = 0;
    this.saving &&= pause === 0;
    this.emit("began", pause);
    return String(pause);
  }
}
