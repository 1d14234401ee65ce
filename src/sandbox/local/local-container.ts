import { peekBody } from "../../util/peek.ts";
import type { SandboxContainer } from "../resident/machine.ts";
import { execLocally } from "./local-exec.ts";
import { NOT_RUNNING, type StartRequest } from "./wire.ts";

/** What the host and the guest say in words is a number or one sentence. */
const TEXT_BYTES = 4096;

/** A bubblewrap sandbox of the local host, in the shape of Cloudflare's `Container`. */
export class LocalContainer implements SandboxContainer {
  /** True until the host says otherwise, because a sandbox may have outlived the object. */
  running = true;
  readonly #host: Fetcher;
  readonly #url: string;
  #starts = 0;

  constructor(host: Fetcher, name: string) {
    this.#host = host;
    this.#url = `http://local-sandbox/sandboxes/${encodeURIComponent(name)}`;
  }

  async start(request: StartRequest): Promise<void> {
    await this.#send("", { method: "PUT", body: JSON.stringify(request) }).then(textOf);
    this.#starts++;
    this.running = true;
  }

  async destroy(): Promise<void> {
    this.running = false;
    await this.#send("", { method: "DELETE" }).then(textOf);
  }

  async setInactivityTimeout(durationMs: number): Promise<void> {
    await this.#send("/inactivity", { method: "PUT", body: JSON.stringify({ durationMs }) }).then(textOf);
  }

  getTcpPort(): ReturnType<SandboxContainer["getTcpPort"]> {
    return { fetch: (url, init) => this.#send(`/runner${new URL(url).pathname}`, init) };
  }

  exec(command: string[], options: ContainerExecOptions = {}): Promise<ExecProcess> {
    const send = (path: string, init?: RequestInit): Promise<Response> => this.#send(`/guest/execs${path}`, init);
    return execLocally({ send, ask: (path, init) => send(path, init).then(textOf) }, command, options);
  }

  async #send(path: string, init?: RequestInit): Promise<Response> {
    const starts = this.#starts;
    const response = await this.#host.fetch(this.#url + path, { ...init, redirect: "manual" });
    // A late answer about an earlier sandbox says nothing of this one.
    if (response.status === NOT_RUNNING && starts === this.#starts) this.running = false;
    if (!response.ok) throw new Error(await textOf(response));
    return response;
  }
}

async function textOf(response: Response): Promise<string> {
  return (await peekBody(response, TEXT_BYTES)).head.subarray(0, TEXT_BYTES).toString();
}
