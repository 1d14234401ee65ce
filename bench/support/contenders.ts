// Each contender runs in a process of its own that stays up between rounds, with its storage in the temp folder.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { tether } from "../../bin/tether.js";
import { bundleWorker } from "../../cli/dev/bundle.ts";
import { loadWorkerConfig } from "../../cli/dev/config.ts";
import { projectPath } from "../../cli/dev/project.ts";
import { type Runtime, startRuntime } from "../../cli/dev/runtime.ts";
import { getJson, MeteredBelay } from "./metered-belay.ts";
import { lookupCall, Player } from "./player.ts";
import type { Held, Written } from "./workload.ts";

export interface Lap {
  ms: number;
  transcriptBytes: number;
  storedBytes: number;
  /** Null outside a Durable Object. */
  rows: number | null;
}

/** Runs one turn of `steps` tool steps in a new session. */
export type Contender = (steps: number) => Promise<Lap>;

export const bundleOf = (file: string): Promise<string> => bundleWorker({ main: projectPath(file), alias: {} });
export const hasPeers = (): boolean => existsSync(projectPath("bench/peers/node_modules"));

async function scratch(stack: AsyncDisposableStack): Promise<string> {
  return stack.use(await mkdtempDisposable(path.join(tmpdir(), "belay-bench-"))).path;
}

/** A workerd with Belay's compatibility date and flags. */
export async function startScript(contents: string, options = {}): Promise<Runtime> {
  const config = (await loadWorkerConfig()).options as { compatibilityDate?: string; compatibilityFlags?: string[] };
  const { compatibilityDate, compatibilityFlags } = config;
  const modules = [{ type: "ESModule" as const, path: projectPath("worker.js"), contents }];
  return startRuntime({
    port: 0,
    compatibilityDate,
    compatibilityFlags,
    modulesRoot: projectPath(),
    modules,
    ...options,
  });
}

/** Serves a Worker that has the routes of bench/workers/bare.ts, and gives its address. */
export async function startWorker(stack: AsyncDisposableStack, file: string, modelUrl = ""): Promise<string> {
  const runtime = await startScript(await bundleOf(file), {
    resourcePersistencePath: await scratch(stack),
    durableObjects: { CONTENDER: { className: "Contender", useSQLite: true } },
    bindings: { MODEL_URL: modelUrl },
  });
  return stack.use(runtime).url;
}

export async function inWorkerd(stack: AsyncDisposableStack, file: string): Promise<Contender> {
  const model = stack.use(await Player.start());
  const url = await startWorker(stack, file, model.baseUrl);
  const rows = async (): Promise<number> => (await getJson<Written>(`${url}/written`)).rows;
  return async (steps) => {
    const name = randomUUID();
    const before = await rows();
    const played = await model.play(steps, lookupCall, () => getJson(`${url}/turn/${name}`));
    const { databaseBytes } = await getJson<Held>(`${url}/held/${name}`);
    return { ...played, storedBytes: databaseBytes, rows: (await rows()) - before };
  };
}

export async function langGraph(stack: AsyncDisposableStack, channel: "default" | "delta"): Promise<Contender> {
  const model = stack.use(await Player.start());
  // With an empty environment, no setting of the user's turns tracing on.
  const child = fork(projectPath("bench/peers/langgraph.js"), [model.baseUrl, channel, await scratch(stack)], {
    env: {},
  });
  tether(child, "KILL");
  stack.defer(() => void child.kill());
  const died = once(child, "exit").then(() => [null]);
  const answer = async (): Promise<number> =>
    (await Promise.race([once(child, "message"), died]))[0] ?? assert.fail("LangGraph's process ended.");
  await answer();
  return async (steps) => {
    const stored = answer();
    const played = await model.play(steps, lookupCall, () => (child.send(randomUUID()), stored));
    return { ...played, storedBytes: await stored, rows: null };
  };
}

export async function belay(stack: AsyncDisposableStack): Promise<Contender> {
  const server = stack.use(await MeteredBelay.start("isolate"));
  return async (steps) => {
    const before = (await server.written()).rows;
    const id = await server.newSession();
    const played = await server.turn(id, steps);
    await server.expectResults(id, steps);
    return {
      ...played,
      storedBytes: (await server.held(id)).databaseBytes,
      rows: (await server.written()).rows - before,
    };
  };
}
