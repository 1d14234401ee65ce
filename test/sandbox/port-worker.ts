// Exposes a real SandboxPort over HTTP: POST /SESSION/METHOD, with the arguments as JSON.
import { DurableObject, WorkerEntrypoint } from "cloudflare:workers";
import { SandboxLost, StepFailed } from "../../src/core/errors.ts";
import { createSandbox } from "../../src/sandbox/index.ts";

const CHUNK_BYTES = 100_000;

/** Stands in for stored packs. With `damaged`, it fails at the end, as a wrong checksum does. */
function storedPacks(bytes: Buffer, damaged: boolean) {
  let offset = 0;
  return new ReadableStream({
    pull(controller) {
      if (offset < bytes.length) controller.enqueue(new Uint8Array(bytes.subarray(offset, (offset += CHUNK_BYTES))));
      else if (damaged) controller.error(new StepFailed("The checkpoint is damaged.", { retryable: false }));
      else controller.close();
    },
  });
}

export class LocalGateway extends WorkerEntrypoint {
  fetch() {
    return new Response(null, { status: 403 });
  }
}

export class Session extends DurableObject {
  #port = createSandbox({
    container: this.ctx.container,
    local: this.env.LOCAL_SANDBOX,
    sessionId: `${this.ctx.id}`,
    storage: this.ctx.storage.kv,
    gateway: () => this.ctx.exports.LocalGateway({}),
    serve: (_, request) => this.ctx.exports.LocalGateway({}).fetch(request),
  });
  /** Runners stay in use after their sandbox has ended, as a slow step of the loop would use them. */
  #runners = new Map();

  #runner({ handle, spec }) {
    const runner = this.#runners.get(handle.generation) ?? this.#port.attach(handle, spec);
    if (!runner) throw new SandboxLost("attach gave null");
    this.#runners.set(handle.generation, runner);
    return runner;
  }

  #methods = {
    tiers: () => this.#port.tiers,
    start: ({ generation, spec }) => this.#port.start(generation, spec),
    attaches: ({ handle, spec }) => this.#port.attach(handle, spec) !== null,
    destroy: () => this.#port.destroy(),
    abort: () => this.ctx.abort(),
    killContainer: () => this.ctx.container.signal(9),
    run: (args) => {
      const signal = args.abortAfterMs ? AbortSignal.timeout(args.abortAfterMs) : undefined;
      return this.#runner(args).run(args.call, { offset: args.offset, waitMs: args.waitMs, signal });
    },
    cancel: (args) => this.#runner(args).cancel(args.id),
    jobs: (args) => this.#runner(args).jobs(args.ids, { waitMs: args.waitMs }),
    shutDown: (args) => this.#runner(args).shutDown(),
    pathsInUse: (args) => this.#runner(args).pathsInUse(),
    pack: async (args) => {
      const pack = await this.#runner(args).pack(args.step);
      if (!pack || args.unread) return pack && "unread";
      return Buffer.from(await new Response(pack).arrayBuffer()).toString("base64");
    },
    restore: (args) =>
      this.#runner(args).restore(args.step, storedPacks(Buffer.from(args.bytes, "base64"), args.damaged)),
  };

  async fetch(request: Request) {
    const method = this.#methods[new URL(request.url).pathname.split("/")[2]];
    try {
      return Response.json({ value: await method(await request.json()) });
    } catch (error) {
      const kind =
        error instanceof SandboxLost ? "SandboxLost" : error instanceof StepFailed ? "StepFailed" : error.name;
      return Response.json({ error: { kind, message: error.message, retryable: error.retryable } });
    }
  }
}

// wrangler.toml binds these, and workerd warns of a class that is missing.
export class RateLimiter extends DurableObject {}
export class Fleet extends DurableObject {}
export class Capacity extends DurableObject {}
export class Deployment extends DurableObject {}

export default {
  fetch(request: Request, env) {
    return env.SESSIONS.getByName(new URL(request.url).pathname.split("/")[1])
      .fetch(request)
      .catch((error) => Response.json({ error: { kind: "ObjectKilled", message: error.message } }));
  },
  scheduled() {},
};
