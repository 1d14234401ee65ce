import { describe, expect, it, onTestFinished, vi } from "vitest";
import { RequestLedger } from "../../src/core/commands/request-ledger.ts";
import { Checkpoints } from "../../src/core/loop/checkpoints.ts";
import { Gate } from "../../src/util/gate.ts";
import { MemoryD1 } from "../world/d1.ts";
import { simulate } from "./simulate.ts";

const { SIMULATION_SEED, SIMULATION_RUNS } = process.env;
const RUNS = Number(SIMULATION_RUNS ?? (SIMULATION_SEED ? 1 : 30));
const SEEDS = Array.from({ length: RUNS }, (_, run) => Number(SIMULATION_SEED ?? 1) + run);

/** Returns the types of all the events that were seen. */
async function simulateAll(kills?) {
  const types = new Set();
  for (const seed of SEEDS) {
    for (const { seen } of (await simulate(seed, kills)).hosts.values()) for (const { type } of seen) types.add(type);
  }
  return [...types];
}

it("keeps the promises under random faults", { timeout: RUNS * 20_000 }, async () => {
  const kills = new Map();
  const types = await simulateAll(kills);
  if (SIMULATION_SEED) return;
  expect(types).toEqual(
    expect.arrayContaining(["agent.thread_context_compacted", "agent.thread_message_received", "belay.sleeping"]),
  );
  const calls = "storage.sync model.call sandbox.start runner.run runner.pack runner.restore bucket.put d1.batch".split(
    " ",
  );
  const places = calls.flatMap((call) => [`before ${call}`, `after ${call}`]);
  // Any change to the code moves the kills of every seed, so more are played until each place has had one.
  for (let more = 1; more <= 3 * RUNS && !places.every((place) => kills.has(place)); more++) {
    await simulate(SEEDS.at(-1) + more, kills);
  }
  expect([...kills.keys()]).toEqual(expect.arrayContaining(places));
});

it("plays a seed the same way each time", async () => {
  const play = async () => {
    const { hosts, sent } = await simulate(SEEDS[0]);
    return [sent, [...hosts.values()].map(({ seen }) => seen.map((event) => `${event.type} ${event.processed_at}`))];
  };
  expect(await play()).toEqual(await play());
});

describe.skipIf(SIMULATION_SEED)("catches a guarantee that is broken on purpose", () => {
  function sabotage(kind, method: string, broken) {
    const original = kind.prototype[method];
    const spy = vi.spyOn(kind.prototype, method).mockImplementation(function (...args) {
      return broken(original.bind(this), ...args);
    });
    onTestFinished(() => spy.mockRestore());
  }

  it("a result that commits before its files", async () => {
    sabotage(Checkpoints, "take", (take, { commit, ...options } = {}) => {
      commit?.();
      return take(options);
    });
    await expect(simulateAll()).rejects.toThrow(/SEED=\d+\. Acknowledged files are lost/);
  });

  it("an unsafe request that leaves with no durable record", async () => {
    sabotage(RequestLedger, "admit", (admit, generation, request) => admit(generation, { ...request, safe: true }));
    await expect(simulateAll()).rejects.toThrow(
      /SEED=\d+\. (An outside effect was repeated|An unknown outcome does not list)/,
    );
  });

  it("a scan that does not pause the writers", async () => {
    sabotage(Gate, "close", async () => () => {});
    await expect(simulateAll()).rejects.toThrow(/SEED=\d+\. A checkpoint is not one instant/);
  });

  it("a fork that pins nothing", async () => {
    sabotage(MemoryD1, "batch", (batch, statements) =>
      batch(statements.filter(({ sql }) => !sql.includes("INTO pins"))),
    );
    await expect(simulateAll()).rejects.toThrow(/SEED=\d+\. Files cannot be read/);
  });
});
