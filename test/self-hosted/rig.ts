import { offerWork } from "../../src/features/self-hosted/queue.ts";
import { SELF_HOSTED } from "../../src/features/self-hosted/schemas.ts";
import { finish, sleep } from "../world/time.ts";
import { newSession, requestWith, type World } from "../world/world.ts";

export const ENVIRONMENT = "env_a";

export const selfHosted = (options = {}) => ({
  ...options,
  environment: { ...newSession().environment, backend: SELF_HOSTED },
});

export const resultFor = (call: string, text = "ran") => ({
  type: "user.tool_result",
  tool_use_id: call,
  content: [{ type: "text", text }],
});

/** One worker's stay with a session. It makes the calls that the routes make for it, again if the object dies. */
export function stay(host, workId: string, by = "token") {
  const address = { environmentId: ENVIRONMENT, workId };
  const admit = (reach: string, more = {}) =>
    host.insist("admitWorker", { workId: by === "token" ? workId : undefined, reach, id: host.id, by, ...more });
  return {
    workId,
    admit,
    view: () => host.insist("retrieveWork", address),
    ack: () => host.insist("acknowledgeWork", address),
    beat: (expected?: string, ttlMs?: number) => host.insist("renewWork", address, { expected, ttlMs, by }),
    stop: (isForced = true) => host.insist("stopWork", address, { isForced, isByWorker: true }),
    async send(...events) {
      await admit("results");
      return host.insist("send", events, requestWith());
    },
    /** The calls that the SDK's worker would run, were it new to the session. */
    async runnable() {
      await admit("calls");
      const { data } = await host.insist("listEvents", { limit: Infinity, order: "asc", includeBelay: false });
      await admit("calls");
      const about = (call) => data.filter((event) => event.tool_use_id === call.id);
      return data.filter(
        (call) =>
          call.type === "agent.tool_use" &&
          call.name === "bash" &&
          (call.evaluated_permission === "allow" || about(call).some(({ result }) => result === "allow")) &&
          !about(call).some(({ type }) => type.endsWith("tool_result")),
      );
    },
  };
}

export const poll = (world: World) => offerWork(world.store, ENVIRONMENT, 5000);

/** Polls until there is work, and takes its lease. */
export function nextWorker(world: World, { host }, { beats = true, by = "token" } = {}) {
  const take = async () => {
    for (let tries = 0; tries < 1000; tries++, await sleep(1000)) {
      const id = await poll(world);
      if (id === undefined) continue;
      const worker = stay(host, id, by);
      await worker.ack();
      if (beats) await worker.beat("NO_HEARTBEAT");
      return worker;
    }
    throw new Error("No work was queued.");
  };
  return finish(take());
}
