// What stands in for Cloudflare's static assets in `belay dev`, and the link that opens the console signed in.
import { createHash, randomBytes } from "node:crypto";
import path from "node:path";
import type { Request } from "miniflare";
import { LIMITS } from "../../src/limits.ts";
import { Response } from "./miniflare.ts";

const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const digestOf = (code: string): string => createHash("sha256").update(code).digest("hex");

/**
 * Terminal logs and browser history both keep links, so a link holds a short-lived, single-use code and not the key.
 */
export class SignInLinks {
  readonly #key: string;
  readonly #onStale: () => void;
  readonly #deadlines = new Map<string, number>();

  /** `onStale` is called once for each link that is opened too late or a second time. */
  constructor(key: string, onStale: () => void) {
    this.#key = key;
    this.#onStale = onStale;
  }

  issue(origin: string): string {
    const code = randomBytes(16).toString("base64url");
    this.#deadlines.set(digestOf(code), Date.now() + LIMITS.signInLinkMs);
    return `${origin}/#sign-in=${code}`;
  }

  /** The key, if the code is still good. */
  redeem(code: string): string | undefined {
    const digest = digestOf(code);
    const deadline = this.#deadlines.get(digest);
    if (deadline === undefined) return undefined;
    if (Date.now() < deadline) {
      this.#deadlines.set(digest, 0);
      return this.#key;
    }
    this.#deadlines.delete(digest);
    this.#onStale();
    return undefined;
  }
}

/** The console is built when it is first asked for, so a start does not wait for it. */
export function consoleBinding(links: SignInLinks | undefined): (request: Request) => Promise<Response> {
  let files: Promise<Map<string, string>> | undefined;
  const answer = (body: string | undefined, type = "text/plain"): Response =>
    new Response(body, {
      status: body === undefined ? 404 : 200,
      headers: { "content-type": type, "cache-control": "no-store" },
    });
  return async (request) => {
    const name = new URL(request.url).pathname.slice(1);
    if (name === "sign-in") return answer(links?.redeem(request.headers.get("x-belay-sign-in") ?? ""));
    files ??= import("../../console/build.ts").then(({ bundleConsole }) => bundleConsole());
    return answer((await files).get(name), MEDIA_TYPES[path.extname(name)]);
  };
}
