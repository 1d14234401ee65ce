// Belay's own Worker with one trivial tool, a meter on each session's storage, and routes under /bench to read it.

import { Session as PlainSession } from "../../durable-objects/session.ts";
import { defineTool, z } from "../../exports/index.ts";
import { createWorker } from "../../exports/worker.ts";
import type { Env } from "../../src/env.ts";
import { LocalContainer } from "../../src/sandbox/local/local-container.ts";
import { type Held, lookUp, TOOL } from "../support/workload.ts";
import { heldBy, metered, written } from "./meter.ts";

export * from "../../src/worker.ts";

export class Session extends PlainSession {
  constructor(ctx: DurableObjectState, env: Env) {
    super(metered(ctx), env);
  }

  held(): Promise<Held> {
    return heldBy(this.ctx);
  }
}

/** The mean time of a `bash -c true` that goes to the session's sandbox past the loop, the log and the runner. */
async function bareExecMs(host: Fetcher, id: string, times: number): Promise<number> {
  const container = new LocalContainer(host, id);
  const start = performance.now();
  for (let count = 0; count < times; count++) {
    const child = await container.exec(["bash", "-c", "true"], { cwd: "/workspace", env: { PATH: "/usr/bin:/bin" } });
    const [code] = await Promise.all([
      child.exitCode,
      new Response(child.stdout).text(),
      new Response(child.stderr).text(),
    ]);
    if (code !== 0) throw new Error(`The bare exec ended with ${code}.`);
  }
  return (performance.now() - start) / times;
}

const lookup = defineTool({ ...TOOL, input: z.object({ number: z.number() }), run: ({ number }) => lookUp(number) });
const belay = createWorker({ tools: [lookup] });

export default {
  ...belay,
  async fetch(request, env, ctx) {
    if (!request.url.includes("/bench/")) return belay.fetch(request, env, ctx);
    const [, , route, id = "", times] = new URL(request.url).pathname.split("/");
    if (route === "written") return Response.json(written());
    if (route === "exec" && env.LOCAL_SANDBOX) {
      return Response.json(await bareExecMs(env.LOCAL_SANDBOX, id, Number(times)));
    }
    const sessions = env.SESSIONS as unknown as DurableObjectNamespace<Session>;
    return Response.json(await sessions.getByName(id).held());
  },
} satisfies ExportedHandler<Env>;
